-- Each item of the sale $1, whose ids run from $2 to $3, in which an order waits ahead of a served one that is no smaller.
WITH sizes AS (
    SELECT sku, quantity, min(place) FILTER (WHERE status = 'waiting') AS first_waiting,
           max(place) FILTER (WHERE pay_by IS NOT NULL) AS last_served
    FROM orders
    WHERE id BETWEEN $2 AND $3 AND sale = $1 AND place IS NOT NULL AND EXISTS (SELECT FROM lines WHERE sale = $1)
    GROUP BY sku, quantity
)
SELECT DISTINCT ON (sku) sku, waiting.first_waiting, served.last_served
FROM sizes AS waiting JOIN sizes AS served USING (sku)
WHERE waiting.quantity <= served.quantity AND waiting.first_waiting < served.last_served
