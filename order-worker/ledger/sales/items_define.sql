WITH dropped AS (DELETE FROM items WHERE sale = $1 AND sku <> ALL ($2) AND versions + orders = 0),
     emptied AS (UPDATE items SET stock = 0 WHERE sale = $1 AND sku <> ALL ($2) AND versions + orders > 0)
INSERT INTO items (sale, sku, stock) SELECT $1, unnest($2), unnest($3)
ON CONFLICT (sale, sku) DO UPDATE SET stock = excluded.stock
