-- For each item of the sale $1, the units that refunded orders have kept.
SELECT item, sum(kept)::bigint
FROM orders,
--#include ../orders/order_lines.sql
WHERE status = 'refunded' AND holds_units AND sale = $1 GROUP BY item
