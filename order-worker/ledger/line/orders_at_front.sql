-- The first $2 waiting orders of the sale $1, in their turn, among those of each item $5 that are for at most its free
-- units $6 and have a place up to $7. Of each quantity it needs only as many as the units would serve.
--
-- Places count within an item. Between items that share a quota, a draw's entries come first and as draw_ranking.sql
-- has them, by HMAC's inner and outer key $3 and $4. The others follow by age, as far as their places allow.
WITH front AS (
    SELECT waiting.*, is_in_quota
    FROM unnest($5, $6, $7) AS item (sku, free, last_place) JOIN items ON items.sale = $1 AND items.sku = item.sku,
        generate_series(1, CASE WHEN free > 0 THEN (
            SELECT quantity FROM orders WHERE status = 'waiting' AND sale = $1 AND sku = item.sku AND quantity <= free
            ORDER BY quantity DESC LIMIT 1
        ) END) AS size, LATERAL (
            SELECT id, sku, place, quantity, tier, ticket, created_at FROM orders
            WHERE status = 'waiting' AND sale = $1 AND sku = item.sku AND quantity = size AND place <= last_place
            ORDER BY place LIMIT least(free / size, $2)
        ) AS waiting
), in_quota AS (
    SELECT id, place, row_number() OVER (
        ORDER BY tier NULLS LAST, sha256($4 || sha256($3 || textsend(ticket))),
            CASE WHEN tier IS NOT NULL THEN quantity::text END COLLATE "C", joined_at, sku, place
    ) AS position
    FROM (
        SELECT *, max(created_at) FILTER (WHERE tier IS NULL) OVER (PARTITION BY sku ORDER BY place) AS joined_at
        FROM front WHERE is_in_quota
    ) AS aged
), turns AS ( -- With `max_unpaid`, the orders in quotas take their turns by place too, as far as their order allows.
    SELECT id, max(place) OVER (ORDER BY position) AS turn, position FROM in_quota
    UNION ALL
    SELECT id, place, 0 FROM front WHERE NOT is_in_quota
)
SELECT id FROM turns ORDER BY turn, position LIMIT $2
