-- `pg_restore --clean` of a version 1 dump leaves this version's tables behind, with rows of another time.
DROP TABLE IF EXISTS ledger_identity, heartbeat, held_sales, held_requests, events_topic, index_claim;

--#include migration_ahead.sql

-- The buyers whom the trigger has not counted. One statement sees both tables at one moment, so it needs no lock.
INSERT INTO buyer_counts
SELECT sale, 0, sum(buyers) FROM (
    SELECT sale, count(*) AS buyers FROM buyers GROUP BY sale
    UNION ALL
    SELECT sale, -buyers FROM buyer_counts
) AS counts GROUP BY sale;

-- Its one row names the incarnation of the database that was last verified against Redis and Kafka.
CREATE TABLE ledger_identity (
    is_the_one  boolean PRIMARY KEY DEFAULT true CHECK (is_the_one),
    verified_as text
);
INSERT INTO ledger_identity DEFAULT VALUES;

-- Its one row is written several times a second, while any worker can use the ledger.
CREATE TABLE heartbeat (
    is_the_one        boolean PRIMARY KEY DEFAULT true CHECK (is_the_one),
    alive_at          timestamptz NOT NULL, -- When payments could last be taken.
    expiry_resumes_at timestamptz,
    complete_at       timestamptz           -- The ledger has every change whose event is older. Null if unknown.
) WITH (fillfactor = 10);
INSERT INTO heartbeat (alive_at, complete_at)
SELECT least(now(), (SELECT min(pay_by) FROM orders WHERE status = 'pending_payment')),
       (SELECT least(max(updated_at), now()) - interval '10 seconds' FROM orders HAVING count(*) > 0);

-- Sales of which the ledger has lost changes. Nothing may change them until a replay.
CREATE TABLE held_sales (
    sale      text COLLATE "C" PRIMARY KEY,
    since     timestamptz NOT NULL DEFAULT now(),
    is_closed boolean NOT NULL DEFAULT false -- Redis has stopped selling it.
);

-- Requests that arrived for a held sale.
CREATE TABLE held_requests (
    sale    text COLLATE "C",
    id      bigint GENERATED ALWAYS AS IDENTITY,
    request bytea NOT NULL,
    PRIMARY KEY (sale, id)
);

-- Its one row describes seckill_events. Both offsets are sums over the topic's partitions.
CREATE TABLE events_topic (
    is_the_one boolean PRIMARY KEY DEFAULT true CHECK (is_the_one),
    end_offset bigint NOT NULL DEFAULT 0, -- The highest that has been seen.
    whole_from bigint NOT NULL DEFAULT 0  -- From here on the topic has all that a rebuild needs; -1 if nowhere.
);
INSERT INTO events_topic DEFAULT VALUES;

-- Its one row says when a worker last set out to build an index. See index_claim.sql.
CREATE TABLE index_claim (
    is_the_one boolean PRIMARY KEY DEFAULT true CHECK (is_the_one),
    claimed_at timestamptz NOT NULL DEFAULT '-infinity'
);
INSERT INTO index_claim DEFAULT VALUES;

-- Running workers wait from here to the commit, so no scan of orders may follow. They write these tables in this order,
-- and the next migration needs the first two.
LOCK orders, items, webhooks, outbox IN ACCESS EXCLUSIVE MODE;

-- Webhooks about money are urgent: they are sent before all others.
ALTER TABLE webhooks ADD is_urgent boolean NOT NULL DEFAULT false;
ALTER TABLE outbox ADD is_urgent boolean NOT NULL DEFAULT false;
