-- Locks $2 waiting orders of the sale $1, in the order of the index. See DB_WALK_AN_INDEX.
SELECT
--#include ../orders/order_columns.sql
FROM orders WHERE status = 'waiting' AND sale = $1
ORDER BY sku, quantity, place LIMIT $2 FOR UPDATE SKIP LOCKED
