-- Whether $3 units are enough for the smallest waiting order of the sale $1 and item $2. min() may read them all.
SELECT quantity <= $3 FROM orders WHERE status = 'waiting' AND sale = $1 AND sku = $2 ORDER BY quantity LIMIT 1
