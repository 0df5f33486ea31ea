-- Locks the oldest $2 waiting orders of the sale $1 that have neither a ticket nor a place.
SELECT
--#include ../orders/order_columns.sql
FROM orders WHERE id = ANY (ARRAY(
    SELECT id FROM orders WHERE status = 'waiting' AND place IS NULL AND tier IS NULL AND sale = $1
    ORDER BY created_at LIMIT $2
))
ORDER BY id FOR UPDATE
