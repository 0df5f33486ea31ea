UPDATE draws SET step = 'sealed', last_row = coalesce((SELECT max(id) FROM outbox WHERE sink IN (
    'events', redis_sink((SELECT redis_pool FROM sales WHERE id = $1))
)), 0)
WHERE sale = $1
