-- Up to $2 draws of the pool $1 that a worker can take on; whether each is archived, has yet to publish its list, and has
-- orders that wait. The last come first: after a replay, every old draw is listed and ranked again.
SELECT sale, step, closes_at, (parsed -> 'archived')::boolean, parsed -> 'draw' ->> 'state' = 'open',
       EXISTS (SELECT FROM items WHERE items.sale = draws.sale AND waiting > 0) AS has_line
FROM draws JOIN sales ON sales.id = draws.sale, LATERAL (SELECT document::jsonb) AS sale_document (parsed)
WHERE step <> 'placed' AND step <> 'closed' AND closes_at <= now() AND redis_pool = $1
    AND sale NOT IN (SELECT sale FROM held_sales)
    AND NOT (step = 'ranked' AND
--#include is_ahead_of_redis.sql
    )
ORDER BY has_line DESC, closes_at DESC LIMIT $2
