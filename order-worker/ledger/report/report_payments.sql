-- The payments of the sale $1, whose ids run from $2 to $3, in each $5 seconds since 1970, and then the milliseconds that
-- buyers took to pay. The money follows order_paid_by, order_refunded_of and order_owed. A payment that the first release
-- stored has no `reason` or `refunded`.
WITH reported AS (
    -- Nearly all are the one payment of a plain order that is paid, and need not be read. If that was the order's first
    -- change, not even its time does. A free order is paid without one.
    SELECT CASE WHEN version = 2 THEN updated_at ELSE (payments -> 0 ->> 'at')::timestamptz END AS paid_at,
           place, created_at, updated_at, pay_by,
           amount AS received, 0::bigint AS refunded, 0::bigint AS owed, true AS has_bought
    FROM orders
    WHERE id BETWEEN $2 AND $3 AND sale = $1
        AND status = 'paid' AND amount > 0 AND details IS NULL AND jsonb_array_length(payments) = 1
    UNION ALL
    SELECT (payment ->> 'at')::timestamptz, place, created_at, updated_at, pay_by, received, refunded,
           CASE WHEN payment ->> 'status' = 'refund_due' THEN greatest(0, received - refunded) ELSE 0 END,
           payment ->> 'status' = 'accepted' OR status = 'refunded' AND coalesce(payment -> 'reason' = 'null', position = 1)
    FROM orders, jsonb_array_elements(payments) WITH ORDINALITY AS listed (payment, position), LATERAL (
        SELECT (payment -> 'refunded')::bigint,
               coalesce((payment ->> 'amount')::bigint, amount + CASE WHEN details IS NULL THEN 0 ELSE (
                   SELECT coalesce(sum((adjustment -> 'amount')::bigint), 0)::bigint
                   FROM jsonb_array_elements(details -> 'adjustments') AS adjustment
               ) END)
    ) AS stated (given_back, paid), LATERAL (
        SELECT CASE WHEN (payment -> 'awaited')::boolean THEN given_back ELSE paid END,
               coalesce(given_back, CASE WHEN payment ->> 'status' = 'refunded' THEN paid ELSE 0 END)
    ) AS money (received, refunded)
    WHERE id BETWEEN $2 AND $3 AND sale = $1 AND payments IS NOT NULL
        AND (status <> 'paid' OR amount = 0 OR details IS NOT NULL OR jsonb_array_length(payments) > 1)
), buckets AS MATERIALIZED (
    SELECT date_bin($5 * interval '1 second', paid_at, 'epoch') AS bucket, sum(received) AS received,
           sum(refunded) AS refunded, sum(owed) AS owed, count(*) FILTER (WHERE refunded > 0) AS refunds,
           array_agg(greatest(0, 1000 * date_part('epoch', paid_at -
--#include held_at.sql
           ))) FILTER (WHERE has_bought) AS took_ms
    FROM reported GROUP BY 1
), times AS MATERIALIZED (
    SELECT percentile_disc('{0.5, 0.9, 1}'::float8[]) WITHIN GROUP (ORDER BY ms) AS ms
    FROM (SELECT unnest(took_ms) FROM buckets) AS each_payment (ms)
)
SELECT bucket, coalesce(cardinality(took_ms), 0)::bigint, least(received, 2::numeric ^ 53 - 1)::bigint,
       least(refunded, 2::numeric ^ 53 - 1)::bigint, least(owed, 2::numeric ^ 53 - 1)::bigint, refunds,
       ms[1]::bigint, ms[2]::bigint, ms[3]::bigint
FROM buckets, times
