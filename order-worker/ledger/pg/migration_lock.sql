-- Not the lock that the release of version 1 takes whenever it connects: that must go on while a migration reads.
SELECT pg_advisory_xact_lock(hashtext('seckill migrator'));

CREATE TABLE IF NOT EXISTS seckill_migrations (
    version    bigint PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);
