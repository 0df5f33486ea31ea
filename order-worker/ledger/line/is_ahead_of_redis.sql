    -- Bulk work on a sale pauses while the relay is some batches behind, so that no hold waits behind it.
    (SELECT coalesce(sum(octet_length(changes)), 0) > 500000 FROM outbox WHERE sink = redis_sink($1) AND sales.id = ANY (sales))
