    -- For each row of `orders`, its lines: the item, the units that have not been restocked, and whether it is the first.
    LATERAL (
        SELECT orders.sku, orders.quantity, true WHERE orders.details IS NULL
        UNION ALL
        SELECT (line ->> 'sku') COLLATE "C", (line ->> 'quantity')::bigint - (line ->> 'restocked')::bigint, position = 1
        FROM jsonb_array_elements(orders.details -> 'lines') WITH ORDINALITY AS listed (line, position)
        WHERE orders.details IS NOT NULL
    ) AS order_line (item, kept, is_first)
