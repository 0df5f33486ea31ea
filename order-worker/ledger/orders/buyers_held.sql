-- For each buyer's span of ids, the units held or waited for, in the sale and of one item.
SELECT held.*
FROM unnest($1, $2, $3, $4) WITH ORDINALITY AS asked (first, last, sale, sku, position), LATERAL (
    SELECT sum(kept)::bigint, (sum(kept) FILTER (WHERE item = asked.sku))::bigint
    FROM orders,
--#include order_lines.sql
    WHERE id BETWEEN asked.first AND asked.last AND sale = asked.sale AND (holds_units OR status = 'waiting')
) AS held
ORDER BY asked.position
