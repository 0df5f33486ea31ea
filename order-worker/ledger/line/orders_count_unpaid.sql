-- How many orders of the sale $1 await payment, up to $2. The order keeps the search to the index of deadlines.
SELECT count(*) FROM (
    SELECT FROM orders WHERE status = 'pending_payment' AND sale = $1 ORDER BY pay_by LIMIT $2
) AS unpaid
