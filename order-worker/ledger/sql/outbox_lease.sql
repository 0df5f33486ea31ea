-- Leases up to $2 rows of the sink $1 for $3 milliseconds. Relays work side by side.
WITH free AS MATERIALIZED (
    SELECT id, octet_length(changes) AS bytes FROM outbox WHERE sink = $1 AND leased_until <= now()
    ORDER BY id LIMIT $2 FOR UPDATE SKIP LOCKED
),
--#include outbox_take.sql
