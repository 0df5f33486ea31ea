#!lua flags=allow-oom
-- Stores a sale's definition if it is newer than the one here. It holds total stock and leaves the counts
-- alone, so doing this twice changes nothing.
-- ARGV: version, document, paused, starts_at, ends_at, limit, and then each item's SKU, stock and limit.
--#include records.lua

local now = now_ms()
local old = load_sale(now)
if old and old.version >= tonumber(ARGV[1]) then return 0 end

local items, stored = {}, call('HGETALL', ITEMS)
for i = 1, #stored, 2 do
    items[stored[i]] = decode_item(stored[i + 1])
    items[stored[i]].stock = nil -- Stays so for an item that the new definition drops.
end
for i = 7, #ARGV, 3 do
    local item = items[ARGV[i]] or decode_item(nil)
    item.stock, item.limit, items[ARGV[i]] = tonumber(ARGV[i + 1]), tonumber(ARGV[i + 2]), item
end
for sku, item in pairs(items) do
    if not item.stock and item.orders == 0 then
        call('HDEL', ITEMS, sku)
        items[sku] = nil
    end
    item.stock = item.stock or 0
end
store_items(items, old and old.leased_until or 0)

-- A sale that opens stays closed while a gateway may be calling it closed.
if old and old.state ~= OPEN then
    call('HSET', SALE, 'closed_as', old.state, 'closed_until', old.leased_until)
end
call('HSET', SALE, 'version', ARGV[1], 'document', ARGV[2], 'paused', ARGV[3], 'starts_at', ARGV[4],
     'ends_at', ARGV[5], 'limit', ARGV[6], 'epoch', old and old.epoch or now)
return 1
