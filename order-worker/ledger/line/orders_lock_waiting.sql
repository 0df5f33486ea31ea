-- Locks $2 waiting orders of the sale $1, those of each quantity from the back, in case the shop moves the end meanwhile.
-- See DB_WALK_AN_INDEX.
SELECT
--#include ../orders/order_columns.sql
FROM orders WHERE status = 'waiting' AND sale = $1
ORDER BY sku DESC, quantity DESC, place DESC LIMIT $2 FOR UPDATE SKIP LOCKED
