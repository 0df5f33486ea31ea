taken AS (
    UPDATE outbox SET leased_until = now() + $3 * interval '1 millisecond', attempts = attempts + 1
    WHERE sink = $1 AND id = ANY (ARRAY(SELECT id FROM free))
    RETURNING id, attempts, format, changes
)
SELECT * FROM taken ORDER BY id
