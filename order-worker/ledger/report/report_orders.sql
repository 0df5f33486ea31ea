-- The orders of the sale $1, whose ids run from $2 to $3, in each $4 seconds since 1970.
SELECT date_bin($4 * interval '1 second', created_at, 'epoch') AS bucket, count(*)
FROM orders WHERE id BETWEEN $2 AND $3 AND sale = $1 GROUP BY bucket
