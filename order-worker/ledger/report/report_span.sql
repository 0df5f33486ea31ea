-- When the sale $1, whose ids run from $2 to $3, had its first order, and its last order or timely payment.
SELECT min(created_at), max(CASE WHEN status IN ('paid', 'refunded') THEN least(updated_at, pay_by) ELSE created_at END)
FROM orders WHERE id BETWEEN $2 AND $3 AND sale = $1
