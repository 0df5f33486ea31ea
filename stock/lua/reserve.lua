#!lua
-- Decides a batch of purchases, each in turn. ARGV: queued orders, still without their time.
-- Returns the time, the id of the unsent entry, one letter for each purchase (see reserve.c), and then the
-- id and packed order of each repeat.
--#include records.lua

local DOUBLE_CLICK_MS, DOUBLE_CLICK_DEPTH = 5000, 32
local CLOSED = {[SCHEDULED] = 'n', [PAUSED] = 'p', [ENDED] = 'e'}

local now = now_ms()
local sale = load_sale(now)
if not sale then return {now, '', string.rep('?', #ARGV)} end
local closed = CLOSED[now < sale.closed_until and sale.closed_as or sale.state]
local batch = load_batch()

local function is_keyless(id)
    return string.byte(id, 20) % 2 == 1
end

-- The same keyless purchase among the buyer's latest orders.
local function find_double_click(tag, link, sku, quantity)
    for _ = 1, DOUBLE_CLICK_DEPTH do
        if link == NO_LINK then return nil end
        local id = tag .. link
        local record = batch.orders[id] or call('HGET', ORDERS, id)
        if not record then return nil end
        local created_at, _, _, its_quantity, its_sku = read_order(record, 9)
        if now - created_at >= DOUBLE_CLICK_MS then return nil end
        if is_keyless(id) and its_sku == sku and its_quantity == quantity then return id, record end
        link = sub(record, 1, 8)
    end
end

local function refusal(item, quantity, held, held_of_item)
    if closed then return closed end
    if sale.limit > 0 and held + quantity > sale.limit then return 'l' end
    if item.limit > 0 and held_of_item + quantity > item.limit then return 'i' end
    if now < item.sold_out_until then return 'm' end
    local left = available(item)
    if left <= 0 then return item.unpaid > 0 and 'm' or 's' end
    if left < quantity then return 'f' end
end

local reply, outcomes, accepted, winners = {now, '', ''}, {}, {}, {}
local stamp = pack('<I6', now)
local ids, tags, skus, quantities = batch.ids, batch.tags, batch.skus, batch.quantities
local orders, buyers = batch.orders, batch.buyers

for i = 1, #ARGV do
    local id, tag, sku, quantity = ids[i], tags[i], skus[i], quantities[i]
    local buyer = buyers[tag] or batch.stored_buyers[i] or NO_LINK
    local latest = sub(buyer, 1, 8)
    local known_id, known = id, orders[id] or batch.stored_orders[i]
    if not known and latest ~= NO_LINK and is_keyless(id) then
        known_id, known = find_double_click(tag, latest, sku, quantity)
    end

    if known then
        outcomes[i] = 'r'
        reply[#reply + 1] = known_id .. sub(known, 9)
    else
        local item = batch.items[sku]
        local held, held_of_item, at = read_holdings(buyer, sku)
        local refused = refusal(item, quantity, held, held_of_item)
        outcomes[i] = refused or 'a'
        if not refused then
            item.unpaid, item.orders = item.unpaid + quantity, item.orders + 1
            orders[id] = latest .. stamp .. sub(ARGV[i], 27)
            buyers[tag] = write_holdings(buyer, sub(id, 13), sku, held_of_item + quantity, at)
            accepted[#accepted + 1] = id
            if latest == NO_LINK then winners[#winners + 1] = short_hash(tag) end
        end
    end
end

if #accepted > 0 then
    store_batch(batch, winners, sale.leased_until)
    reply[2] = call('XADD', UNSENT, '*', 'orders', table.concat(accepted))
end
reply[3] = table.concat(outcomes)
return reply
