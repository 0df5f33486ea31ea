-- The quotas of the sale $1 whose rows do not follow from its document and its items. All are of one moment.
WITH defined AS (
    SELECT quota.id, quota.stock, ARRAY(SELECT jsonb_array_elements_text(quota.skus)) AS skus
    FROM sales, jsonb_to_recordset(document::jsonb -> 'quotas') AS quota (id text, stock bigint, skus jsonb)
    WHERE sales.id = $1
)
SELECT id FROM defined FULL JOIN (SELECT * FROM quotas WHERE sale = $1) AS stored USING (id)
WHERE (stored.stock = defined.stock AND stored.skus @> defined.skus AND stored.skus <@ defined.skus AND taken = (
    SELECT sum(held + paid) FROM items
    WHERE sale = $1 AND sku = ANY (defined.skus) HAVING bool_and(is_in_quota)
)) IS NOT TRUE
