COPY orders (
    id, sale, buyer, sku, quantity, amount, currency, created_at,
    status, holds_units, version, reason, updated_at, pay_by, payments, ticket, tier, place, given_up, details
) FROM STDIN (FORMAT binary)
