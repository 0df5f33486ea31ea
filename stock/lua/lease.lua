#!lua flags=allow-oom
-- A gateway's read of a shard. If the shard is closed, or has a sold-out item or a full line, Redis promises
-- to keep refusing for the length of the lease, and sends the winners that the gateway lacks. ARGV is an
-- `enum lease_argument`, and the reply an `enum lease_reply`.
--#include include/records.lua
--#include include/quotas.lua
--#import stock/lease.h
--#import stock/lease.c

local found = presence()
if found ~= @PRESENCE_READY@ then return {found} end
local now = now_ms()
local sale = load_sale(now)
local length = math.min(@STOCK_LEASE_MS@, sale.opens_at - now)

local same_epoch, known_version = sale.epoch == tonumber(ARGV[@KNOWN_EPOCH.at@]), ARGV[@KNOWN_VERSION.at@]
local has_document = known_version == '@NO_DOCUMENT@' or same_epoch and sale.version == tonumber(known_version)

-- An item in a quota can come back into stock through a change to another item, which store_items would not notice.
-- So the promise is noted on each sold-out item in advance. Returns whether there is any.
local function keep_sold_out(records)
    local items, sold_out = {}, {}
    for i = 1, #records, 2 do items[records[i]] = decode_item(records[i + 1]) end
    local quotas = load_quotas(sale.quotas, function(sku) return items[sku] or decode_item(nil) end)
    for sku, item in pairs(items) do
        if quotas.on_sale(sku) <= 0 then
            sold_out[sku], item.sold_out_until = item, math.max(item.sold_out_until, now + length)
        end
    end
    if next(sold_out) then store_items(sold_out, sale.leased_until) end
    return next(sold_out) ~= nil
end

-- The SKUs and records of the items that have changed since the gateway's last read, or nil if that is not known.
local function read_changed_items()
    local known, count = tonumber(ARGV[@KNOWN_ITEM_CHANGES.at@]), sale.item_changes
    if not (count and same_epoch and has_document) or sale.quotas then return nil end
    if known < 0 or known > count or count - known > @CHANGES_KEPT@ then return nil end
    local records, is_read = {}, {}
    for number = known, count - 1 do
        local is_whole_note, skus = pcall(cmsgpack.unpack, call('HGET', SALE, CHANGED .. number % @CHANGES_KEPT@))
        if not is_whole_note or type(skus) ~= 'table' or #skus == 0 then return nil end
        for _, sku in ipairs(skus) do
            if not is_read[sku] then
                local record = call('HGET', ITEMS, sku)
                if not record then return nil end
                is_read[sku], records[#records + 1], records[#records + 2] = true, sku, record
            end
        end
    end
    return records
end

local function has_refusing_item(records)
    for i = 2, #records, 2 do
        local @item_record.each(%)@, line_at = unpack_record('<@item_record.format@', records[i])
        if allotment <= unpaid + paid then return true end
        local item = line_at <= #records[i] and decode_item(records[i])
        if item and (item.was_sold_out or item.line.is_full == 1) then return true end
    end
    return false
end

local changed = read_changed_items()
local items = changed or call('HGETALL', ITEMS)
local items_refuse = sale.quotas and keep_sold_out(items) or changed and ARGV[@KNOWN_ITEMS_REFUSE.at@] == '1' or
    has_refusing_item(items)
local refuses = items_refuse or sale.state ~= @SALE_OPEN@
if refuses then call('HSET', SALE, 'leased_until', math.max(sale.leased_until, now + length)) end

local total, offset, tail = call('STRLEN', WINNERS), tonumber(ARGV[@KNOWN_WINNERS_BYTES.at@]), ''
if not same_epoch or offset > total then offset = 0 end
if (refuses or ARGV[@WANTS_WINNERS.at@] == '1') and offset < total then
    tail = call('GETRANGE', WINNERS, offset, offset + @MAX_TAIL_BYTES@ - 1)
end

return {[@REPLY_PRESENCE.at@] = found, [@REPLY_NOW.at@] = now, [@REPLY_LENGTH.at@] = length,
        [@REPLY_STATE.at@] = sale.state, [@REPLY_EPOCH.at@] = sale.epoch, [@REPLY_ITEMS.at@] = items,
        [@REPLY_ONLY_CHANGED.at@] = changed and 1 or 0, [@REPLY_ITEM_CHANGES.at@] = sale.item_changes or -1,
        [@REPLY_ITEMS_REFUSE.at@] = items_refuse and 1 or 0,
        [@REPLY_DOCUMENT.at@] = has_document and '' or call('HGET', SALE, 'document'),
        [@REPLY_WINNERS_TOTAL.at@] = total, [@REPLY_WINNERS_OFFSET.at@] = offset,
        [@REPLY_WINNERS_TAIL.at@] = tail}
