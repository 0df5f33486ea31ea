-- `pg_restore --clean` of an earlier dump leaves this version's tables behind, with rows of another time.
DROP TABLE IF EXISTS quotas;

LOCK orders, items IN ACCESS EXCLUSIVE MODE;

-- An order's `lines`, `adjustments`, `refunds` and `metadata`, as the API shows them. Null for a plain order (see
-- proto/order.h), so no stored order is rewritten. In an order of several lines, `sku` is that of the first.
ALTER TABLE orders ADD details jsonb;

ALTER TABLE items ADD is_in_quota boolean NOT NULL DEFAULT false;

CREATE TABLE quotas (
    sale  text COLLATE "C",
    id    text COLLATE "C",
    skus  text[] NOT NULL,
    stock bigint NOT NULL,
    taken bigint NOT NULL CHECK (taken >= 0), -- The held and paid units of its items.
    PRIMARY KEY (sale, id),
    CONSTRAINT within_quota CHECK (taken <= stock)
) WITH (fillfactor = 50);
