-- A restored sale belongs in Redis unless it is archived ($2), or settled and long over.
UPDATE sales SET cached_at = CASE
    WHEN $2 THEN NULL
    WHEN ends_at < now() - interval '1 hour'
        AND NOT EXISTS (SELECT FROM items WHERE sale = $1 AND (held > 0 OR waiting > 0)) THEN NULL
    ELSE date_trunc('milliseconds', now())
END
WHERE id = $1
