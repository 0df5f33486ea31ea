-- Makes the buyers of the sale $1 anew from its orders, whose ids run from $2 to $3. A tag is the first 96 bits
-- of an id, whose text has 5 to a digit.
INSERT INTO buyers (sale, tag, units)
SELECT $1, substr(varbit_send(bits), 5, 12), units
FROM (
    SELECT min(id) AS id, coalesce(sum(kept) FILTER (WHERE holds_units OR status = 'waiting'), 0) AS units
    FROM orders,
--#include ../orders/order_lines.sql
    WHERE id BETWEEN $2 AND $3 AND sale = $1 GROUP BY buyer
) AS buyer, LATERAL (
    SELECT bit_or((strpos('123456789abcdefghijklmnopqrstuv', substr(id, at + 1, 1))::bit(5)::bit(100) >> 5 * at))
    FROM generate_series(0, 19) AS at
) AS decoded (bits)
