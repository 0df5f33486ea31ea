taken AS (
    UPDATE outbox SET leased_until = now() + $3 * interval '1 millisecond'
    WHERE sink = $1 AND id = ANY (ARRAY(SELECT id FROM free))
    RETURNING id, format, changes
)
SELECT * FROM taken ORDER BY id
