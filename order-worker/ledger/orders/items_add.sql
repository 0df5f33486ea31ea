-- An UPDATE alone would lock its rows in any order.
WITH locked AS MATERIALIZED (
    SELECT change.*
    FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
            AS change (sale, sku, held, paid, orders, rejected, versions, waiting, served, serving)
        JOIN items USING (sale, sku)
    ORDER BY items.sale, items.sku FOR UPDATE OF items
)
UPDATE items
SET held = items.held + locked.held, paid = items.paid + locked.paid, orders = items.orders + locked.orders,
    rejected = items.rejected + locked.rejected, versions = items.versions + locked.versions,
    waiting = items.waiting + locked.waiting, served = items.served + locked.served,
    serving = greatest(items.serving, locked.serving)
FROM locked WHERE items.sale = locked.sale AND items.sku = locked.sku
RETURNING items.is_in_quota
