-- How each item's held and paid units rose and fell since $5, and when the last of them was taken. Each step of time is
-- 2% longer than the one before, which bounds their number however long the sale lasts.
WITH holds AS (
    SELECT item, floor(50 * ln(1 + 1000 * date_part('epoch', held_at - $5))) AS taken_in,
           CASE WHEN restocked > 0 OR status IN ('expired', 'cancelled') THEN
               floor(50 * ln(1 + 1000 * date_part('epoch', greatest(held_at, CASE
                   WHEN restocked > 0 THEN updated_at ELSE least(updated_at, pay_by) END) - $5)))
           END AS returned_in,
           sum(units) AS taken, max(held_at) AS last_at,
           sum(CASE WHEN status IN ('expired', 'cancelled') THEN units ELSE restocked END) AS returned
    FROM
--#include report_lines.sql
    , LATERAL (SELECT
--#include held_at.sql
    ) AS hold (held_at)
    WHERE pay_by IS NOT NULL GROUP BY 1, 2, 3
)
SELECT step::bigint, item, sum(units)::bigint, max(at)
FROM holds, LATERAL (VALUES (taken_in, taken, last_at), (returned_in, -returned, NULL)) AS change (step, units, at)
WHERE units <> 0 GROUP BY step, item ORDER BY step
