-- Returns a row if changes from before the seal of the draw $1 have yet to reach its Redis pool $2, or Kafka if $3.
SELECT true FROM outbox
WHERE id <= (SELECT last_row FROM draws WHERE sale = $1)
    AND (sink = redis_sink($2) AND $1 = ANY (sales) OR sink = 'events' AND $3)
LIMIT 1
