    id, sale, buyer, sku, quantity, amount, currency, created_at,
    status, holds_units, version, reason, updated_at, pay_by, payments::text, tier + 1, place, given_up,
    details::text
