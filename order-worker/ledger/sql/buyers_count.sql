SELECT count(*) FROM
--#include buyers_of_sale.sql
