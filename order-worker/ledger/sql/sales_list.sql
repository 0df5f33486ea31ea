-- The first $2 ids after $1. With $3, only of sales that belong in Redis.
SELECT id, cached_at IS NOT NULL FROM sales WHERE id > $1 AND (NOT $3 OR cached_at IS NOT NULL)
ORDER BY id LIMIT $2
