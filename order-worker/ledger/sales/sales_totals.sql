-- The sale and its buyers' units; and then each item's counts beside its orders' sums. All are of one moment.
WITH summed AS (
--#include order_sums.sql
)
SELECT false AS is_item, document, (
    SELECT sum(units)::bigint FROM
--#include buyers_of_sale.sql
), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
FROM sales WHERE id = $1
UNION ALL
SELECT true, sku, stock, counted.held, counted.paid, counted.versions, counted.waiting, counted.served,
       summed.held, summed.paid, summed.versions, summed.waiting, summed.served, waited_for
FROM (SELECT * FROM items WHERE sale = $1) AS counted FULL JOIN summed USING (sku)
ORDER BY is_item
