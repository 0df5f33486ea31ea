#!lua flags=allow-oom
-- Stores a sale's definition, or halts, closes or removes the sale. ARGV is an `enum define_argument`. A definition
-- has total stock and leaves the counts alone, so storing it twice changes nothing.
--#include include/totals.lua
--#import stock/apply.c

local TOMBSTONE_MS = 3600 * 1000 -- After that, the ledger is asked again.
local NEVER = 2 ^ 46 -- As a time.

local mode, version = ARGV[@DEFINE_MODE.at@], ARGV[@DEFINE_VERSION.at@]

if mode == 'close' then
    call('DEL', LOCK) -- So that a repair that is under way cannot open the sale.
    return call('HDEL', SALE, 'ready')
end

if mode == 'halt' then
    if not is_whole() or call('HGET', SALE, 'paused') == '1' then return 0 end
    call('HSET', SALE, 'paused', '1', 'halted_by', ARGV[#ARGV])
    return call('HSET', SALE, 'terms', terms(sum_items().stock))
end

if mode == 'drop_settled' then
    if presence() ~= @PRESENCE_READY@ or call('HGET', SALE, 'version') ~= version then return nil end
    local sum = sum_items()
    if sum.unpaid > 0 or sum.waiting > 0 then return nil end
end
if mode == 'drop' or mode == 'drop_settled' then
    drop_sale()
    return 1
end

if mode == 'archive' then
    drop_sale()
    call('HSET', SALE, 'archived', 1)
    return call('PEXPIRE', SALE, TOMBSTONE_MS)
end

if mode == 'create' or not is_whole() then
    if mode == 'update' or not holds_lock(ARGV[@DEFINE_TOKEN.at@]) then return 0 end
    if mode == 'load' and presence() == @PRESENCE_ARCHIVED@ then return 0 end
    drop_sale()
    call('HSET', ORDERS, '', '')
    call('HSET', BUYERS, '', '')
    call('SET', WINNERS, '')
end

local now = now_ms()
local old = load_sale(now)
if old and old.version >= tonumber(version) then return 0 end

-- A shard cannot know its part of a lowered stock, so it gives up its allotment, and a move refills it.
local function set_stock(item, stock)
    if ARGV[@DEFINE_SHARDS.at@] == '1' then
        item.allotment = stock
    elseif stock < item.stock then
        item.allotment = 0
    end
    item.stock = stock
end

local items, total_stock = load_all_items(), 0
local quotas = ARGV[@DEFINE_QUOTAS.at@]
local has_new_quotas = old and (old.quotas or '') ~= quotas
for i = @DEFINE_ITEMS.at@, #ARGV, 3 do
    local sku, stock, limit = unpack(ARGV, i, i + 2)
    local item = items[sku] or decode_item(nil)
    set_stock(item, tonumber(stock))
    item.limit, item.is_defined, items[sku] = tonumber(limit), true, item
    if item.line then item.line.may_have_room = true end -- `max_waiting` may have been raised.
    if has_new_quotas and item.was_sold_out then item.sold_out_until = old.leased_until end -- They may open its gate.
    total_stock = total_stock + item.stock
end
for sku, item in pairs(items) do
    if not item.is_defined then set_stock(item, 0) end
    if not item.is_defined and item.orders == 0 and item.unpaid + item.paid == 0 then
        call('HDEL', ITEMS, sku)
        items[sku] = nil
    end
end
if #ARGV - @DEFINE_ITEMS@ > 3 * @FEW_ITEMS@ then call('HSETNX', SALE, 'item_changes', 0) end
store_items(items, old and old.leased_until or 0)

-- A sale that opens stays closed until the leases that show it closed have run out.
if old and old.state ~= @SALE_OPEN@ then
    local was_stricter = old.state == @SALE_EARLY@ and now < old.closed_until
    local closed_as = was_stricter and old.closed_as or old.state
    call('HSET', SALE, 'closed_as', closed_as, 'closed_until', old.leased_until)
end
-- Likewise, nobody joins a new line while a lease may still tell those who would wait that it is sold out.
if ARGV[@DEFINE_HAS_LINE.at@] == '0' then
    call('HSET', SALE, 'line_opens_at', NEVER)
elseif old and old.line_opens_at == NEVER then
    call('HSET', SALE, 'line_opens_at', old.leased_until)
end
call('HSET', SALE, 'version', version, 'epoch', old and old.epoch or now,
     'document', ARGV[@DEFINE_DOCUMENT.at@], 'paused', ARGV[@DEFINE_PAUSED.at@],
     'starts_at', ARGV[@DEFINE_STARTS_AT.at@], 'ends_at', ARGV[@DEFINE_ENDS_AT.at@],
     'vip_starts_at', ARGV[@DEFINE_VIP_STARTS_AT.at@], 'limit', ARGV[@DEFINE_LIMIT.at@],
     'shards', ARGV[@DEFINE_SHARDS.at@], 'closes_at', ARGV[@DEFINE_CLOSES_AT.at@])
if quotas == '' then call('HDEL', SALE, 'quotas') else call('HSET', SALE, 'quotas', quotas) end
if ARGV[@DEFINE_PAUSED.at@] == '1' then call('HDEL', SALE, 'halted_by') end
if call('HEXISTS', SALE, 'halted_by') == 1 then call('HSET', SALE, 'paused', '1') end
call('HDEL', SALE, 'mover') -- Stops a move that was planned for the old stock.
call('HSET', SALE, 'terms', terms(total_stock))
return 1
