-- Writers queue behind a request for a strong lock, even before it is granted. So this makes sure, without holding them
-- up, that such locks are to be had soon.

-- Writers pass this lock. Waiting for it makes autovacuum give way, after `deadlock_timeout`.
SET LOCAL lock_timeout = '5s';
LOCK orders, buyers, items, webhooks, outbox IN SHARE UPDATE EXCLUSIVE MODE;

-- Under the usual `deadlock_timeout`, so that it is the migration that gives way in a deadlock.
SET LOCAL lock_timeout = '500ms';

-- A transaction that outlasts that, as a backup does, would only make writers wait for nothing.
DO $$
DECLARE
    give_up_at timestamptz := clock_timestamp() + current_setting('lock_timeout')::interval;
    users text[];
BEGIN
    LOOP
        users := ARRAY(
            SELECT virtualtransaction FROM pg_locks
            WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
                AND relation = ANY ('{orders,buyers,items,webhooks,outbox}'::regclass[])
                AND granted AND pid <> pg_backend_pid() AND (users IS NULL OR virtualtransaction = ANY (users))
        );
        EXIT WHEN users = '{}';
        IF clock_timestamp() > give_up_at THEN
            RAISE 'the schema cannot be migrated until a long transaction, such as a backup, has ended';
        END IF;
        PERFORM pg_sleep(0.02);
    END LOOP;
END $$;
