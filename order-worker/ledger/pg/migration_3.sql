-- `pg_restore --clean` of an earlier dump leaves this version's tables behind, with rows of another time.
DROP TABLE IF EXISTS lines, draws, draw_lists, draw_places;

LOCK orders, items IN ACCESS EXCLUSIVE MODE;

ALTER TABLE orders
    ADD ticket   text COLLATE "C", -- The orders that have a ticket and a tier are their draw's list.
    ADD tier     bigint,
    ADD place    bigint,
    ADD given_up boolean NOT NULL DEFAULT false; -- Its buyer cancelled the hold, which counts as abandoning it.

ALTER TABLE items
    ADD waiting bigint NOT NULL DEFAULT 0 CHECK (waiting >= 0), -- Orders.
    ADD served  bigint NOT NULL DEFAULT 0,                      -- Units in all the orders whose turn has come.
    ADD serving bigint NOT NULL DEFAULT 0;                      -- The highest place among those.
CREATE INDEX items_with_line ON items (sale) WHERE waiting > 0;

-- A row stays locked until the orders that took places from it are committed, so places appear in their order.
CREATE TABLE lines (
    sale       text COLLATE "C",
    sku        text COLLATE "C",
    last_place bigint NOT NULL,
    PRIMARY KEY (sale, sku)
) WITH (fillfactor = 50);

-- How far the work on each draw has come. What it has published is in the sale's document.
CREATE TABLE draws (
    sale      text COLLATE "C" PRIMARY KEY,
    closes_at timestamptz NOT NULL,
    step      text NOT NULL,
    last_row  bigint NOT NULL DEFAULT 0 -- The newest row of the outbox when the list was sealed.
);
CREATE INDEX draws_under_way ON draws (closes_at) WHERE step <> 'placed';

-- A draw's list is its parts, in order.
CREATE TABLE draw_lists (
    sale  text COLLATE "C",
    part  bigint,
    lines text NOT NULL,
    PRIMARY KEY (sale, part)
);
ALTER TABLE draw_lists ALTER lines SET STORAGE EXTERNAL; -- Hashes do not compress.

-- The places that a draw has ranked, and that its orders have yet to be given.
CREATE TABLE draw_places (
    sale        text COLLATE "C",
    batch       bigint, -- Negative for places that are within the item's stock.
    sku         text COLLATE "C",
    first_place bigint NOT NULL,
    size        bigint NOT NULL,
    ids         text[] NOT NULL,
    places      bigint[] NOT NULL,
    PRIMARY KEY (sale, batch, sku)
);
CREATE INDEX draw_places_by_item ON draw_places (sale, sku, first_place);
ALTER TABLE draw_places ALTER ids SET STORAGE EXTERNAL, ALTER places SET STORAGE EXTERNAL;
