-- Locks the first $2 waiting orders of the sale $1, among those of each item $3 that are for at most its free units $4
-- and have a place up to $5. Of each quantity it needs only as many as the units would serve.
SELECT
--#include ../orders/order_columns.sql
FROM orders WHERE id = ANY (ARRAY(
    SELECT front.id
    FROM unnest($3, $4, $5) AS item (sku, free, last_place), generate_series(1, CASE WHEN free > 0 THEN (
        SELECT quantity FROM orders WHERE status = 'waiting' AND sale = $1 AND sku = item.sku AND quantity <= free
        ORDER BY quantity DESC LIMIT 1
    ) END) AS size, LATERAL (
        SELECT id, place FROM orders
        WHERE status = 'waiting' AND sale = $1 AND sku = item.sku AND quantity = size AND place <= last_place
        ORDER BY place LIMIT least(free / size, $2)
    ) AS front
    ORDER BY front.place LIMIT $2
))
ORDER BY id FOR UPDATE
