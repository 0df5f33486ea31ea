-- Up to $1 that are due, and with $3 urgent. They are due again in $2 milliseconds, in case this worker dies.
WITH leased AS (
    UPDATE webhooks SET due_at = now() + $2 * interval '1 millisecond', attempts = attempts + 1
    WHERE id = ANY (ARRAY(
        SELECT id FROM webhooks WHERE due_at <= now() AND (is_urgent OR NOT $3)
        ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED
    ))
    RETURNING id, event_id, body
)
SELECT * FROM leased ORDER BY id
