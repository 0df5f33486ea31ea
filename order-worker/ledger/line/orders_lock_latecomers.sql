-- Locks the oldest $2 waiting orders of the sale $1 that have neither a ticket nor a place. Whoever has locked one may be
-- waiting for this transaction's lock on the draw.
SELECT
--#include ../orders/order_columns.sql
FROM orders WHERE status = 'waiting' AND place IS NULL AND tier IS NULL AND sale = $1
ORDER BY created_at LIMIT $2 FOR UPDATE SKIP LOCKED
