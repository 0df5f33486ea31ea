-- Adds the units $3 of each sale $1 and item $2 to the item's quotas. An UPDATE alone would lock its rows in any order.
WITH locked AS MATERIALIZED (
    SELECT sale, id, units
    FROM quotas, LATERAL (
        SELECT sum(units)::bigint FROM unnest($1, $2, $3) AS change (sale, sku, units)
        WHERE change.sale = quotas.sale AND change.sku = ANY (quotas.skus)
    ) AS summed (units)
    WHERE sale = ANY ($1) AND units <> 0
    ORDER BY sale, id FOR UPDATE OF quotas
)
UPDATE quotas SET taken = taken + locked.units FROM locked WHERE quotas.sale = locked.sale AND quotas.id = locked.id
