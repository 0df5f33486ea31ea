-- Makes the quotas of the sale $1 from a row for each of their items: the id $2, the stock $3 and the SKU $4. If the
-- items hold more, a quota's stock is raised to that, and is returned.
WITH marked AS (
    UPDATE items SET is_in_quota = true WHERE sale = $1 AND sku = ANY ($4) RETURNING sku, held + paid AS taken
), defined AS (
    SELECT id, stock, array_agg(sku) AS skus, sum(taken)::bigint AS taken
    FROM unnest($2, $3, $4) AS member (id, stock, sku) JOIN marked USING (sku) GROUP BY id, stock
), made AS (
    INSERT INTO quotas SELECT $1, id, skus, greatest(stock, taken), taken FROM defined
)
SELECT id FROM defined WHERE taken > stock
