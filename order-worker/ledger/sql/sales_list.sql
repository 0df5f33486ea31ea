-- The first $2 ids after $1. With $3, only of sales that may still have purchases under way.
SELECT id FROM sales
WHERE id > $1 AND (NOT $3 OR ends_at IS NULL OR ends_at > now() - interval '1 hour')
ORDER BY id LIMIT $2
