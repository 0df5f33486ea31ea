    -- Whether the free units of a row of `items`, within its quotas, fit the smallest order that waits for it. min() may
    -- read them all.
    items.waiting > 0 AND least(items.stock - items.held - items.paid, (
        SELECT min(stock - taken) FROM quotas WHERE items.is_in_quota AND sale = items.sale AND items.sku = ANY (skus)
    )) >= (
        SELECT quantity FROM orders WHERE status = 'waiting' AND sale = items.sale AND sku = items.sku
        ORDER BY quantity LIMIT 1
    )
