-- A worker uses its connections several times a second.
SELECT count(*) FROM pg_stat_activity
WHERE datname = current_database() AND application_name = 'seckill' AND pid <> pg_backend_pid()
    AND state_change > now() - interval '5 seconds'
