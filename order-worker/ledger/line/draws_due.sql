-- Up to $2 draws of the pool $1 that a worker can take on; whether each is archived; and whether it has yet to publish its
-- list. The longest overdue come first.
SELECT sale, step, closes_at, (document::jsonb -> 'archived')::boolean, step IN ('open', 'sealed')
FROM draws JOIN sales ON sales.id = draws.sale
WHERE step <> 'placed' AND step <> 'closed' AND closes_at <= now() AND redis_pool = $1
    AND sale NOT IN (SELECT sale FROM held_sales)
ORDER BY closes_at LIMIT $2
