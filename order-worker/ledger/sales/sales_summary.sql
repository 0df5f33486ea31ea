-- The totals of the first $3 sales after $1 that belong in the Redis pool $4, or of $2 alone; and the span
-- of the rows that are on their way there. One statement, so all are of one moment.
SELECT id, shards, version, id IN (SELECT sale FROM held_sales), totals.*,
       (SELECT min(id) FROM outbox WHERE sink = redis_sink($4)),
       (SELECT max(id) FROM outbox WHERE sink = redis_sink($4))
FROM sales, LATERAL (
    SELECT sum(held)::bigint, sum(paid)::bigint, sum(versions)::bigint, sum(rejected)::bigint,
           sum(waiting)::bigint, sum(served)::bigint
    FROM items WHERE sale = sales.id
) AS totals
WHERE cached_at IS NOT NULL AND redis_pool = $4 AND id > $1 AND ($2 IS NULL OR id = $2)
ORDER BY id LIMIT $3
