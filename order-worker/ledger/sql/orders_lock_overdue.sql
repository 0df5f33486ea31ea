SELECT
--#include order_columns.sql
FROM orders WHERE status = 'pending_payment' AND pay_by <= now()
ORDER BY pay_by LIMIT $1 FOR UPDATE SKIP LOCKED
