-- Makes the sale's items anew from its orders, and from the SKUs $5 with the stocks $6. If the orders hold
-- more, an item's stock is raised to that, and is returned.
WITH summed AS (
--#include ../sales/order_sums.sql
), defined (sku, stock) AS (
    SELECT unnest($5) COLLATE "C", unnest($6)
), made AS (
    INSERT INTO items (sale, sku, stock, held, paid, orders, rejected, versions, waiting, served, serving)
    SELECT $1, sku, greatest(stock, held + paid), coalesce(held, 0), coalesce(paid, 0), coalesce(orders, 0),
           coalesce(rejected, 0), coalesce(versions, 0), coalesce(waiting, 0), coalesce(served, 0), coalesce(serving, 0)
    FROM defined FULL JOIN summed USING (sku)
    RETURNING sku, stock
)
SELECT sku FROM made LEFT JOIN defined USING (sku) WHERE made.stock > coalesce(defined.stock, 0)
