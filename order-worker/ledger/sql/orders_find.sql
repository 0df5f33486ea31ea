SELECT
--#include order_columns.sql
FROM orders WHERE id = $1
