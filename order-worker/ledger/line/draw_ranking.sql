    -- Each entry of the sale $1, whose ids run from $2 to $3, with its rank in its item's line. $4 and $5 are HMAC's inner
    -- and outer key. One buyer's entries rank as their lines do in the list.
    SELECT ctid AS stored_at, id, sku, place, status = 'waiting' AS is_waiting, row_number() OVER (
        PARTITION BY sku
        ORDER BY tier, sha256($5 || sha256($4 || textsend(ticket))), quantity::text COLLATE "C", id
    ) AS rank
    FROM orders WHERE id BETWEEN $2 AND $3 AND sale = $1 AND ticket IS NOT NULL
