-- Whether the list is stored, and whether the orders give another: than the stored one, or else than one of $5 lines.
WITH list AS (
--#include draw_list.sql
), stored AS (
    SELECT part, lines FROM draw_lists WHERE sale = $1
)
SELECT step <> 'sealed', CASE
    WHEN step <> 'sealed'
        THEN EXISTS (SELECT FROM list FULL JOIN stored USING (part) WHERE list.lines IS DISTINCT FROM stored.lines)
    ELSE $5 <> (SELECT count(ticket) FROM orders WHERE id BETWEEN $2 AND $3 AND sale = $1)
END
FROM draws WHERE sale = $1
