#!lua flags=no-writes
-- What workers read of a shard in bulk. ARGV: a verb, and its arguments.
--#include include/records.lua

local LONGEST_CHAIN = 1000 -- Of a buyer's later orders, beyond which the audit does not follow.
local verbs = {}

function verbs.sale()
    return {presence(), call('HGET', SALE, 'document') or ''}
end

-- Returns the next cursor, and then order entries: with a time of 0 of the orders that came from the ledger,
-- and otherwise of those still queued and no younger. For a damaged record it returns the field alone.
function verbs.orders(cursor, count, queued_until)
    local next_cursor, page = unpack(call('HSCAN', ORDERS, cursor, 'COUNT', count))
    local reply, wants_queued = {next_cursor}, queued_until ~= '0'
    for i = 1, #page, 2 do
        local field, record = page[i], page[i + 1]
        -- A shard that has lost its items still has orders to restore, so read_order cannot be the judge.
        local fits, @order_record.each(%)@ = pcall(unpack_record, '<@order_record.format@c0', record)
        if not fits or not read_order(record) and is_whole() then
            if field ~= '' then reply[#reply + 1] = field end
        elseif wants_queued == (version == 0) and (version > 0 or created_at <= tonumber(queued_until)) then
            reply[#reply + 1] = entry_of(field, record)
        end
    end
    return reply
end

-- The oldest unsent batch, if it is at least `age_ms` old: its id, its lane, and then the entries of those of
-- its orders that are still queued.
function verbs.unsent(age_ms)
    local batch = call('XRANGE', UNSENT, '-', now_ms() - age_ms, 'COUNT', 1)[1]
    if not batch then return {} end
    local _, ids, _, _, _, lane = unpack(batch[2])
    local reply = {batch[1], tonumber(lane)}
    for at = 1, #ids, @ORDER_ID_BYTES@ do
        local id = sub(ids, at, at + @ORDER_ID_BYTES@ - 1)
        local first, later = unpack(call('HMGET', ORDERS, sub(id, @order_entry.tag.span@), id))
        local is_first = first and sub(first, @order_record.link.span@) == sub(id, @order_entry.link.span@)
        local record = is_first and first or later
        local _, version = read_order(record)
        if version == 0 then reply[#reply + 1] = entry_of(id, record) end
    end
    return reply
end

-- Whether a later order's buyer has a record that agrees. The units are added up once, for the latest order.
local function fits_buyer(id)
    local tag, link = sub(id, @order_entry.tag.span@), sub(id, @order_entry.link.span@)
    local buyer = call('HGET', BUYERS, tag)
    local units = buyer and read_holdings(buyer)
    if not units or sub(buyer, 1, @LINK_BYTES@) ~= link then return units end
    for _ = 1, LONGEST_CHAIN do
        local record = call('HGET', ORDERS, tag .. link)
        local _, _, holding, quantity, sku, _, order_lines = read_order(record)
        if not holding then return record end -- A damaged order is reported by itself.
        units = units - units_of(holding, quantity, sku, order_lines)
        link = sub(record, @order_record.link.span@)
        if link == NO_LINK then return units == 0 end
    end
    return true
end

-- For the audit. Returns the next cursor, and then each order's id and whether its buyer's record agrees.
function verbs.ids(cursor, count)
    if presence() ~= @PRESENCE_READY@ then return nil end
    local next_cursor, page = unpack(call('HSCAN', ORDERS, cursor, 'COUNT', count))
    local reply = {next_cursor}
    for i = 1, #page, 2 do
        local field, is_first = page[i], #page[i] == @BUYER_TAG_BYTES@
        if is_first or #field == @ORDER_ID_BYTES@ then
            reply[#reply + 1] = sub(field .. page[i + 1] .. NO_LINK, 1, @ORDER_ID_BYTES@)
            reply[#reply + 1] = (is_first or fits_buyer(field)) and 1 or 0
        end
    end
    return reply
end

return verbs[ARGV[1]](unpack(ARGV, 2))
