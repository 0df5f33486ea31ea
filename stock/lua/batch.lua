-- The records that a batch of orders touches, read and written in a few commands. Each argument is an order
-- id and a packed order. The tables hold what exists, including what the batch has changed so far.
local tags, orders, buyers, items = {}, {}, {}, {}
local order_writes, buyer_writes, winners = {}, {}, {}
local write_count, winner_count = 0, 0 -- The length operator searches.

local function load_fields(key, fields, into)
    local records = call('HMGET', key, unpack(fields))
    for i = 1, #fields do
        if records[i] then into[fields[i]] = records[i] end
    end
end

local function has_later_orders()
    for i = 1, #ARGV do
        local first = orders[tags[i]]
        if first and not is_first_order(first, ARGV[i]) then return true end
    end
end

local function load_batch()
    for i = 1, #ARGV do tags[i] = sub(ARGV[i], 1, 12) end
    load_fields(ORDERS, tags, orders)
    if not has_later_orders() then return end

    local ids = {}
    for i = 1, #ARGV do ids[i] = sub(ARGV[i], 1, 20) end
    load_fields(ORDERS, ids, orders)
    load_fields(BUYERS, tags, buyers)
end

local function load_item(sku)
    items[sku] = decode_item(call('HGET', ITEMS, sku))
    return items[sku]
end

local function put_order(field, record)
    write_count = write_count + 2
    orders[field], order_writes[write_count - 1], order_writes[write_count] = record, field, record
end

local function put_buyer(tag, record)
    local n = #buyer_writes
    buyers[tag], buyer_writes[n + 1], buyer_writes[n + 2] = record, tag, record
end

local function add_first_order(tag, record)
    put_order(tag, record)
    winner_count = winner_count + 1
    winners[winner_count] = unpack_record('<I4', tag, 4)
end

-- Makes it the buyer's latest.
local function add_later_order(tag, id, packed, sku, units)
    local buyer = buyers[tag] or NO_LINK
    put_order(id, sub(buyer, 1, 8) .. packed)
    put_buyer(tag, add_holding(sub(id, 13) .. sub(buyer, 9), sku, units))
end

local function store_batch(leased_until)
    call('HSET', ORDERS, unpack(order_writes))
    if #buyer_writes > 0 then call('HSET', BUYERS, unpack(buyer_writes)) end
    if winner_count > 0 then call('APPEND', WINNERS, pack('<' .. rep('I4', winner_count), unpack(winners))) end
    store_items(items, leased_until)
end
