-- The orders of the sale $1, whose ids run from $2 to $3. Nearly every payment is the only one of a plain order that it
-- bought, and so only its time is sent: not even that if it was the order's first change. A free order needs none.
DECLARE reported NO SCROLL CURSOR FOR
SELECT sku, quantity, amount, created_at, status, holds_units, updated_at, pay_by, place,
       CASE WHEN is_plainly_paid AND version > 2 THEN (payments -> 0 ->> 'at')::timestamptz END,
       CASE WHEN NOT is_plainly_paid THEN payments::text END, details::text
FROM orders, LATERAL (
    SELECT status = 'paid' AND amount > 0 AND details IS NULL AND jsonb_array_length(payments) = 1
) AS shape (is_plainly_paid)
WHERE id BETWEEN $2 AND $3 AND sale = $1
