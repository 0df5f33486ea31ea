-- The sales $1, each with its document unless its version is the one in $2. There, 0 is none.
SELECT sales.id, CASE WHEN known.version = 0 OR sales.version <> known.version THEN document END
FROM unnest($1, $2) AS known (id, version) JOIN sales USING (id)
ORDER BY sales.id
