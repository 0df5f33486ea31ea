-- The sale and its number of buyers, and then each item's counts. One statement, so all are of one moment.
SELECT false AS is_item, document, (
--#include buyers_count.sql
), NULL, NULL, NULL FROM sales WHERE id = $1
UNION ALL
SELECT true, sku, held, paid, waiting, serving FROM items WHERE sale = $1
ORDER BY is_item
