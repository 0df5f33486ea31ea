-- The first of the indexes $1 that cannot be used, counted from 0, and whether a build has begun it.
SELECT position - 1, indexrelid IS NOT NULL
FROM unnest($1) WITH ORDINALITY AS wanted (name, position) LEFT JOIN pg_index ON indexrelid = to_regclass(name)
WHERE indisvalid IS NOT TRUE ORDER BY position LIMIT 1
