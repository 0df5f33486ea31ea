-- An UPDATE alone would lock its rows in any order.
WITH locked AS MATERIALIZED (
    SELECT change.*
    FROM unnest($1, $2, $3, $4, $5) AS change (sale, sku, held, paid, orders) JOIN items USING (sale, sku)
    ORDER BY items.sale, items.sku FOR UPDATE OF items
)
UPDATE items
SET held = items.held + locked.held, paid = items.paid + locked.paid, orders = items.orders + locked.orders
FROM locked WHERE items.sale = locked.sale AND items.sku = locked.sku
RETURNING true
