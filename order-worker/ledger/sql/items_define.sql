WITH dropped AS (DELETE FROM items WHERE sale = $1 AND sku <> ALL ($2))
INSERT INTO items (sale, sku, stock) SELECT $1, unnest($2), unnest($3)
ON CONFLICT (sale, sku) DO UPDATE SET stock = excluded.stock
