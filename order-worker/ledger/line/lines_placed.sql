-- For each item of the sale $1, the place up to which every order has been given its own. Items that share a quota take
-- turns, so they wait until a draw has given out all its places.
SELECT sku, coalesce((SELECT min(first_place) - 1 FROM draw_places WHERE sale = $1 AND sku = lines.sku), last_place)
FROM lines JOIN items USING (sale, sku)
WHERE sale = $1 AND NOT EXISTS (
    SELECT FROM draws WHERE sale = $1 AND step <> 'placed' AND (step <> 'ranked' OR is_in_quota)
)
