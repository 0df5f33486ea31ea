WITH gone AS (DELETE FROM items WHERE sale = $1)
DELETE FROM
--#include buyers_of_sale.sql
