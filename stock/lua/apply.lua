#!lua flags=allow-oom
-- Makes Redis follow the ledger. ARGV: orders, whole. Where one is newer than the record here, it is stored,
-- what the old record held is released and what the new one holds is taken. Returns how many were newer.
--#include records.lua

local batch = load_batch()
local orders, buyers = batch.orders, batch.buyers
local applied, winners = 0, {}

-- Counts the order packed at `position` in (`sign` 1) or out (-1), for its item and its buyer, and returns
-- the buyer's new record. The old record is counted out by its own SKU and quantity: an id names a key and
-- not a purchase, so once Redis has lost a record, another purchase may have taken its place.
local function count(bytes, position, sign, buyer, latest)
    local _, _, holding, quantity, sku = read_order(bytes, position)
    local item = batch.items[sku] or load_items({sku})[sku]
    local units = holding == HOLDING_NOTHING and 0 or sign * quantity
    if holding == HOLDING_UNPAID then item.unpaid = item.unpaid + units end
    if holding == HOLDING_PAID then item.paid = item.paid + units end
    item.orders, batch.items[sku] = item.orders + sign, item
    local _, held, at = read_holdings(buyer, sku)
    return write_holdings(buyer, latest, sku, held + units, at)
end

for i = 1, #ARGV do
    local id, tag, order = batch.ids[i], batch.tags[i], ARGV[i]
    local old = orders[id] or batch.stored_orders[i]
    if not old or unpack_record('<I4', order, 27) > unpack_record('<I4', old, 15) then
        local buyer = buyers[tag] or batch.stored_buyers[i] or NO_LINK
        local latest = sub(buyer, 1, 8)
        if old then
            buyer = count(old, 9, -1, buyer, latest)
            orders[id] = sub(old, 1, 8) .. sub(order, 21)
        else
            if latest == NO_LINK then winners[#winners + 1] = short_hash(tag) end
            orders[id], latest = latest .. sub(order, 21), sub(id, 13)
        end
        buyers[tag], applied = count(order, 21, 1, buyer, latest), applied + 1
    end
end

if applied > 0 then store_batch(batch, winners, tonumber(call('HGET', SALE, 'leased_until')) or 0) end
return applied
