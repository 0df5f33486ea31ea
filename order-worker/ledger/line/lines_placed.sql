-- For each item of the sale $1, the place up to which every order has been given its own.
SELECT sku, coalesce((SELECT min(first_place) - 1 FROM draw_places WHERE sale = $1 AND sku = lines.sku), last_place)
FROM lines WHERE sale = $1 AND NOT EXISTS (SELECT FROM draws WHERE sale = $1 AND step NOT IN ('ranked', 'placed'))
