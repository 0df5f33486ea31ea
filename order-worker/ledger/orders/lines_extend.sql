-- Adds $3 places to the line of each item $2 of the sale $1, locking them in the order given. Returns the last of each.
WITH extended AS (
    INSERT INTO lines SELECT $1, unnest($2), unnest($3)
    ON CONFLICT (sale, sku) DO UPDATE SET last_place = lines.last_place + excluded.last_place
    RETURNING sku, last_place
)
SELECT last_place FROM extended ORDER BY sku
