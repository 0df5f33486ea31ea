-- Whether free units fit an order that waits for one of the items $2 of the sale $1, or for another in their quotas.
SELECT true FROM items
WHERE sale = $1 AND (sku = ANY ($2) OR EXISTS (SELECT FROM quotas WHERE sale = $1 AND skus && $2 AND items.sku = ANY (skus))) AND
--#include line_fits_item.sql
LIMIT 1
