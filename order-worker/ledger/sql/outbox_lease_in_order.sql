-- Leases the oldest $2 rows of the sink $1 for $3 milliseconds, unless another relay has any of them.
WITH oldest AS MATERIALIZED (
    SELECT id, leased_until FROM outbox WHERE sink = $1 ORDER BY id LIMIT $2
), free AS (
    SELECT id FROM oldest WHERE NOT EXISTS (SELECT FROM oldest WHERE leased_until > now())
),
--#include outbox_take.sql
