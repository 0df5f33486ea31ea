-- The usual order at its fastest: one prepared statement, so the stock row is not locked for a round trip.
\set buyer random(1, 1000000000)
WITH taken AS (
    UPDATE baseline.stock SET remaining = remaining - 1 WHERE id = 1 AND remaining > 0 RETURNING id
)
INSERT INTO baseline.orders (buyer, item, created_at) SELECT :buyer, id, now() FROM taken;
