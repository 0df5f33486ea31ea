    -- The list of the sale $1, whose orders' ids run from $2 to $3, in parts of $4 lines.
    SELECT part, string_agg(line, '' ORDER BY line) AS lines
    FROM (
        SELECT line, (row_number() OVER (ORDER BY line) - 1) / $4 AS part
        FROM orders, LATERAL (SELECT (tier || ' ' || ticket || ' ' || quantity || ' ' || sku || E'\n') COLLATE "C") AS entry (line)
        WHERE id BETWEEN $2 AND $3 AND sale = $1 AND ticket IS NOT NULL
    ) AS numbered
    GROUP BY part
