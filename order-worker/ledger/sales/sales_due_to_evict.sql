-- Up to $2 settled sales of the pool $3 that ended, and were last loaded, $1 seconds ago. The salt adds up to
-- a tenth, so that sales which end together do not leave together.
-- One that cannot leave yet must not hide the rest.
SELECT id, shards, version, cached_at FROM sales
WHERE cached_at IS NOT NULL AND ends_at IS NOT NULL AND redis_pool = $3
    AND greatest(ends_at, cached_at) + $1 * (1 + get_byte(salt, 15) / 2550.0) * interval '1 second' < now()
    AND NOT EXISTS (SELECT FROM items WHERE sale = sales.id AND (held > 0 OR waiting > 0))
    AND NOT EXISTS (SELECT FROM draws WHERE sale = sales.id AND step IN ('open', 'sealed'))
    AND id NOT IN (SELECT sale FROM held_sales)
ORDER BY random() LIMIT $2
