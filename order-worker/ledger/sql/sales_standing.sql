-- The totals of the first $3 sales after $1 that belong in Redis, or of $2 alone; and the span of the rows
-- that are on their way to Redis. One statement, so all are of one moment.
SELECT id, version, totals.*,
       (SELECT min(id) FROM outbox WHERE sink = 'redis'), (SELECT max(id) FROM outbox WHERE sink = 'redis')
FROM sales, LATERAL (
    SELECT sum(held)::bigint, sum(paid)::bigint, sum(versions)::bigint, sum(rejected)::bigint
    FROM items WHERE sale = sales.id
) AS totals
WHERE cached_at IS NOT NULL AND id > $1 AND ($2 IS NULL OR id = $2)
ORDER BY id LIMIT $3
