-- Stores the places that waiting entries have yet to be given, in batches of $6 that are counted from the item's stock,
-- and leaves the places after the draw's for latecomers. Those who may be served soon come in the order of their places.
-- The rest come as they lie in the table, so that each of its pages is read and written once.
WITH ranking AS MATERIALIZED (
--#include draw_ranking.sql
), reserved AS (
    INSERT INTO lines SELECT $1, sku, max(rank) FROM ranking GROUP BY sku
    ON CONFLICT (sale, sku) DO UPDATE SET last_place = greatest(lines.last_place, excluded.last_place)
), unplaced AS (
    SELECT id, sku, rank,
           row_number() OVER (PARTITION BY sku ORDER BY least(rank, 2 * stock + $6), stored_at) - 1 - stock AS past_stock
    FROM ranking, LATERAL ( -- With stale statistics, a join would scan the items for every entry.
        SELECT ((SELECT jsonb_object_agg(sku, stock) FROM items WHERE sale = $1) ->> ranking.sku)::bigint
    ) AS item (stock)
    WHERE is_waiting AND place IS NULL
)
INSERT INTO draw_places
SELECT $1, floor(past_stock::float8 / $6) AS batch, sku, min(rank), count(*), array_agg(id), array_agg(rank)
FROM unplaced GROUP BY sku, batch
