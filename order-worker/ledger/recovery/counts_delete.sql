WITH items_gone AS (DELETE FROM items WHERE sale = $1),
     lines_gone AS (DELETE FROM lines WHERE sale = $1),
     counts_gone AS (DELETE FROM buyer_counts WHERE sale = $1)
DELETE FROM
--#include ../sales/buyers_of_sale.sql
