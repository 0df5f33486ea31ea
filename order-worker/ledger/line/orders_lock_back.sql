-- Locks $2 waiting orders of the sale $1, from the back: if the shop moves the end, those who are left keep their turn.
SELECT
--#include ../orders/order_columns.sql
FROM orders WHERE status = 'waiting' AND sale = $1
ORDER BY sku DESC, quantity DESC, place DESC LIMIT $2 FOR UPDATE SKIP LOCKED
