INSERT INTO orders (id, sale, buyer, sku, quantity, amount, currency, created_at,
                    status, holds_units, version, reason, updated_at, pay_by, payments)
SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8),
       unnest($9), unnest($10), unnest($11), unnest($12), unnest($13), unnest($14), unnest($15)::jsonb
