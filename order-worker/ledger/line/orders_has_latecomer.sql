SELECT true FROM orders WHERE status = 'waiting' AND place IS NULL AND tier IS NULL AND sale = $1
ORDER BY created_at LIMIT 1
