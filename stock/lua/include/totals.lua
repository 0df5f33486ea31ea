-- What the workers' scripts share, and the gateways' need not load: whole shards, and their items' totals.
--#include records.lua

local function drop_sale()
    call('UNLINK', SALE, ITEMS, ORDERS, BUYERS, WINNERS, UNSENT, RECOUNT)
end

local function holds_lock(token)
    return call('GET', LOCK) == server_id() .. token
end

local function count_in_line(item, sign, version, holding, quantity, packed_line)
    local @packed_line.each(%)@ = unpack_record('<@packed_line.format@', packed_line)
    if holding ~= @HOLDING_WAITING@ and was_served == 0 then return end
    local line = item.line or decode_line(nil)
    item.line = line
    if holding == @HOLDING_WAITING@ then
        count_waiting(line, quantity, sign)
        if version == 0 and tier ~= @TIER_NONE@ then line.unwritten = line.unwritten + sign end
    else
        line.served, line.serving = line.served + sign * quantity, math.max(line.serving, sign * place)
    end
end

local function count_units(item, holding, units)
    if holding == @HOLDING_UNPAID@ then item.unpaid = item.unpaid + units end
    if holding == @HOLDING_PAID@ then item.paid = item.paid + units end
end

-- Adds an order to its items' counts (`sign` 1), or takes it out (-1). `item_of` gives a SKU's item, and the rest is
-- as from read_order. The order itself is counted in the item of its first line.
local function count_order(item_of, sign, version, holding, quantity, sku, packed_line, order_lines)
    local item = item_of(sku)
    if packed_line then count_in_line(item, sign, version, holding, quantity, packed_line) end
    if not order_lines then
        count_units(item, holding, sign * quantity)
    elseif holding ~= @HOLDING_NOTHING@ then
        for _, order_line in ipairs(order_lines) do
            count_units(item_of(order_line.sku), holding, sign * order_line.kept)
        end
    end
    if version > 0 then item.written = item.written + sign end
    item.orders, item.versions = item.orders + sign, item.versions + sign * version
end

local function load_all_items()
    local items, stored = {}, call('HGETALL', ITEMS)
    for i = 1, #stored, 2 do items[stored[i]] = decode_item(stored[i + 1]) end
    return items
end

local function sum_items()
    local sum, records = decode_item(nil), call('HVALS', ITEMS)
    sum.spare, sum.waiting, sum.unwritten, sum.served = 0, 0, 0, 0
    for i = 1, #records do
        local @item_record.each(%)@, line_at = unpack_record('<@item_record.format@', records[i])
        sum.stock, sum.unpaid, sum.paid = sum.stock + stock, sum.unpaid + unpaid, sum.paid + paid
        sum.orders, sum.versions, sum.written = sum.orders + orders, sum.versions + versions, sum.written + written
        if allotment > unpaid + paid then sum.spare = sum.spare + allotment - unpaid - paid end
        if line_at <= #records[i] then
            local line = decode_line(records[i], line_at)
            sum.waiting, sum.served = sum.waiting + line.waiting, sum.served + line.served
            sum.unwritten = sum.unwritten + line.unwritten
        end
    end
    return sum
end

-- The definition in one line. A copy is stored with the definition, so that damage to either shows.
local function terms(total_stock)
    local fields = call('HMGET', SALE, 'version', 'paused', 'starts_at', 'ends_at', 'limit', 'vip_starts_at',
                        'shards')
    for i = 1, #fields do fields[i] = fields[i] or '' end
    local quotas = call('HGET', SALE, 'quotas')
    if quotas then fields[#fields + 1] = redis.sha1hex(quotas) end
    local document_length = call('HSTRLEN', SALE, 'document')
    return table.concat(fields, ' ') .. string.format(' %d %d', document_length, total_stock)
end

-- When the oldest batch that Kafka may lack was reserved, or nil if there is none.
local function oldest_unsent_ms()
    local entry = call('XRANGE', UNSENT, '-', '+', 'COUNT', 1)[1]
    return entry and tonumber(entry[2][4])
end
