SELECT
--#include order_columns.sql
FROM orders WHERE id = ANY ($1) ORDER BY id
