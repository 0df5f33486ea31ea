-- Locks the oldest $2 waiting orders of the sale $1 that have neither a ticket nor a place. Whoever has locked one may be
-- waiting for this transaction's lock on the draw. So that one is skipped, and with it all that are younger.
WITH oldest AS MATERIALIZED (
    SELECT id, created_at FROM orders WHERE status = 'waiting' AND place IS NULL AND tier IS NULL AND sale = $1
    ORDER BY created_at LIMIT $2
), locked AS MATERIALIZED (
    SELECT * FROM orders WHERE id = ANY (ARRAY(SELECT id FROM oldest)) FOR UPDATE SKIP LOCKED
)
SELECT
--#include ../orders/order_columns.sql
FROM locked WHERE status = 'waiting' AND place IS NULL
    AND created_at <= coalesce((SELECT min(created_at) FROM oldest WHERE id NOT IN (SELECT id FROM locked)), 'infinity')
