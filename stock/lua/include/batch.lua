-- Reads and writes, in a few commands, the records that a batch touches. Each of ARGV is an order entry.
local tags, fields = {}, {}              -- By position in ARGV. Only a buyer who had an order has a field.
local orders, buyers, items = {}, {}, {} -- The records that exist, as the batch has left them so far.
local order_writes, buyer_writes, winners = {}, {}, {}
local write_count, winner_count = 0, 0   -- Counted, because the length operator searches.

local function load_fields(key, names, into)
    local records = call('HMGET', key, unpack(names))
    for i = 1, #names do
        if records[i] then into[names[i]] = records[i] end
    end
end

-- The field of ORDERS for an order whose buyer has a first order.
local function field_of(entry, tag)
    if sub(orders[tag], @order_record.link.span@) == sub(entry, @order_entry.link.span@) then return tag end
    return sub(entry, 1, @ORDER_ID_BYTES@)
end

local function load_batch()
    for i = 1, #ARGV do tags[i] = sub(ARGV[i], @order_entry.tag.span@) end
    load_fields(ORDERS, tags, orders)

    local later_ids, later_tags, later_count = {}, {}, 0
    for i = 1, #ARGV do
        local tag = tags[i]
        if orders[tag] then
            fields[i] = field_of(ARGV[i], tag)
            if fields[i] ~= tag then
                later_count = later_count + 1
                later_ids[later_count], later_tags[later_count] = fields[i], tag
            end
        end
    end
    if later_count == 0 then return end
    load_fields(ORDERS, later_ids, orders)
    load_fields(BUYERS, later_tags, buyers)
end

-- Reads an item from Redis. Nil if the shard lacks it.
local function find_item(sku)
    local record = call('HGET', ITEMS, sku)
    is_item[sku], items[sku] = record ~= false, record and decode_item(record) or nil
    return items[sku]
end

local function item_of(sku)
    if not (items[sku] or find_item(sku)) then
        items[sku], is_item[sku] = decode_item(nil), true -- store_batch creates it.
    end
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
    winners[winner_count] = unpack_record('<I@WINNER_BYTES@', tag, @ORDER_ID_SALE_BYTES@ + 1)
end

-- Puts the order at the head of the buyer's chain. `buyer` is their record, with the order's units added.
local function add_later_order(tag, id, packed, buyer)
    put_order(id, sub(buyer, 1, @LINK_BYTES@) .. packed)
    put_buyer(tag, sub(id, @order_entry.link.at@) .. sub(buyer, @LINK_BYTES@ + 1))
end

local function store_batch(leased_until, is_recounting)
    -- A recount reads the records as they were when it began, so save each before it first changes.
    if is_recounting and call('EXISTS', RECOUNT) == 1 then
        for i = 1, write_count, 2 do
            local before = call('HGET', ORDERS, order_writes[i])
            call('HSETNX', RECOUNT, order_writes[i], before and '=' .. before or '')
        end
    end
    call('HSET', ORDERS, unpack(order_writes))
    if #buyer_writes > 0 then call('HSET', BUYERS, unpack(buyer_writes)) end
    if winner_count > 0 then
        call('APPEND', WINNERS, pack('<' .. rep('I@WINNER_BYTES@', winner_count), unpack(winners)))
    end
    store_items(items, leased_until)
end
