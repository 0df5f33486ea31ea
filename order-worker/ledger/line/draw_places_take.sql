-- Takes the next places of the sale $1, winners first: whole batches, until they add up to $2.
WITH next AS (
    SELECT batch, sku, sum(size) OVER (ORDER BY batch, sku) - size AS size_before
    FROM (SELECT batch, sku, size FROM draw_places WHERE sale = $1 ORDER BY batch, sku LIMIT $2) AS first
), taken AS (
    DELETE FROM draw_places WHERE sale = $1 AND (batch, sku) IN (SELECT batch, sku FROM next WHERE size_before < $2)
    RETURNING ids, places
)
SELECT id, place FROM taken, unnest(ids, places) AS placed (id, place) ORDER BY id COLLATE "C"
