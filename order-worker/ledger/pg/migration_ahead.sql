-- The part of migration 2 that is committed ahead of it, so that it can count the buyers while more are written. The
-- schema is still version 1, and the release that wrote it works on.
DO $ahead$ BEGIN
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'buyers'::regclass AND tgname = 'count_new_buyers') THEN
        RETURN;
    END IF;
    DROP TABLE IF EXISTS buyer_counts; -- `pg_restore --clean` of a version 1 dump leaves it behind.

    -- A sale's rows add up to its number of buyers. Each connection adds to a row of its own, so that no writer
    -- waits for another.
    CREATE TABLE buyer_counts (
        sale    text COLLATE "C",
        backend integer,
        buyers  bigint NOT NULL,
        PRIMARY KEY (sale, backend)
    ) WITH (fillfactor = 50);

    CREATE OR REPLACE FUNCTION count_new_buyers() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
    BEGIN
        INSERT INTO buyer_counts SELECT sale, pg_backend_pid(), count(*) FROM new_buyers GROUP BY sale
        ON CONFLICT (sale, backend) DO UPDATE SET buyers = buyer_counts.buyers + excluded.buyers;
        RETURN NULL;
    END $$;

    CREATE TRIGGER count_new_buyers AFTER INSERT ON buyers REFERENCING NEW TABLE AS new_buyers
        FOR EACH STATEMENT EXECUTE FUNCTION count_new_buyers();
END $ahead$;
