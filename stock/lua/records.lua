-- What Redis keeps of a sale, and how. Every script gets the same keys (see keys.c).
local SALE = KEYS[1]    -- Hash: the definition, its version, and the state of the leases.
local ITEMS = KEYS[2]   -- Hash: SKU -> item record.
local ORDERS = KEYS[3]  -- Hash: order id -> link to the buyer's previous order, then proto/packed.h.
local BUYERS = KEYS[4]  -- Hash: buyer tag -> link to the latest order, then units held by SKU.
local WINNERS = KEYS[5] -- String: four bytes of each buyer's tag, in order of their first orders.
local UNSENT = KEYS[6]  -- Stream: the ids of each batch that Kafka may not have yet.

-- A local is faster than a global.
local call, pack, unpack_record, sub = redis.call, struct.pack, struct.unpack, string.sub

-- An order id is a buyer tag of 12 bytes and a link of 8. The links chain a buyer's orders together, so
-- a buyer's record stays small however many there are.
local NO_LINK = '\0\0\0\0\0\0\0\0'
local HOLDING_NOTHING, HOLDING_UNPAID, HOLDING_PAID = 0, 1, 2
local OPEN, SCHEDULED, PAUSED, ENDED = 0, 1, 2, 3

local function now_ms()
    local time = call('TIME')
    return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- The sale as it stands at `now`, or nil if it is not here.
local function load_sale(now)
    local f = call('HMGET', SALE, 'version', 'epoch', 'paused', 'starts_at', 'ends_at', 'limit',
                   'leased_until', 'closed_as', 'closed_until')
    if not f[1] then return nil end
    local starts_at, ends_at = tonumber(f[4]), tonumber(f[5])
    local state = OPEN
    if ends_at >= 0 and now >= ends_at then
        state = ENDED
    elseif f[3] == '1' then
        state = PAUSED
    elseif now < starts_at then
        state = SCHEDULED
    end
    return {version = tonumber(f[1]), epoch = tonumber(f[2]), state = state, starts_at = starts_at,
            limit = tonumber(f[6]), leased_until = tonumber(f[7]) or 0,
            closed_as = tonumber(f[8]), closed_until = tonumber(f[9]) or 0}
end

local ITEM_FORMAT = '<I6I6I6I6I6I6'

local function available(item)
    return item.stock - item.unpaid - item.paid
end

-- `orders` counts records in any state. Nothing is reserved before `sold_out_until`.
local function decode_item(record)
    local stock, limit, unpaid, paid, orders, sold_out_until = 0, 0, 0, 0, 0, 0
    if record then stock, limit, unpaid, paid, orders, sold_out_until = unpack_record(ITEM_FORMAT, record) end
    return {stock = stock, limit = limit, unpaid = unpaid, paid = paid, orders = orders,
            sold_out_until = sold_out_until, was_sold_out = stock <= unpaid + paid}
end

-- The items with these SKUs, by SKU.
local function load_items(skus)
    local items, records = {}, call('HMGET', ITEMS, unpack(skus))
    for i = 1, #skus do items[skus[i]] = decode_item(records[i]) end
    return items
end

-- An item that comes back into stock stays closed while a gateway may be calling it sold out.
local function store_items(items, leased_until)
    local fields = {}
    for sku, item in pairs(items) do
        if item.was_sold_out and available(item) > 0 then item.sold_out_until = leased_until end
        fields[#fields + 1] = sku
        fields[#fields + 1] = pack(ITEM_FORMAT, item.stock, item.limit, item.unpaid, item.paid, item.orders,
                                   item.sold_out_until)
    end
    call('HSET', ITEMS, unpack(fields))
end

-- created_at, version, holding, quantity and SKU of the packed order that starts at `position`.
local function read_order(bytes, position)
    return unpack_record('<I6I4BI4Bc0', bytes, position)
end

-- The units that a buyer holds in the sale and of one item, and where that item's count is, if anywhere.
local function read_holdings(buyer, sku)
    local total, of_item, at, position = 0, 0, nil, 9
    while position <= #buyer do
        local held_sku, units
        held_sku, units, position = unpack_record('<Bc0I6', buyer, position)
        total = total + units
        if held_sku == sku then of_item, at = units, position - 6 end
    end
    return total, of_item, at
end

-- The buyer's record with a new latest order, and with `units` of the item whose count is `at`.
local function write_holdings(buyer, link, sku, units, at)
    if at then return link .. sub(buyer, 9, at - 1) .. pack('<I6', units) .. sub(buyer, at + 6) end
    if #buyer == 8 then return pack('<c8Bc0I6', link, #sku, sku, units) end
    return link .. sub(buyer, 9) .. pack('<Bc0I6', #sku, sku, units)
end

-- Reads all that a batch touches, in three commands. Each argument is an order id and a packed order.
-- What the batch changes goes into `orders` and `buyers`, which later orders of the batch must see.
local function load_batch()
    local ids, tags, skus, quantities, distinct, seen = {}, {}, {}, {}, {}, {}
    for i = 1, #ARGV do
        local quantity, sku = unpack_record('<I4Bc0', ARGV[i], 32)
        ids[i], tags[i], skus[i], quantities[i] = sub(ARGV[i], 1, 20), sub(ARGV[i], 1, 12), sku, quantity
        if not seen[sku] then seen[sku], distinct[#distinct + 1] = true, sku end
    end
    return {ids = ids, tags = tags, skus = skus, quantities = quantities, items = load_items(distinct),
            stored_orders = call('HMGET', ORDERS, unpack(ids)),
            stored_buyers = call('HMGET', BUYERS, unpack(tags)),
            orders = {}, buyers = {}}
end

local function store_hash(key, changes)
    local fields, n = {}, 0
    for field, value in pairs(changes) do fields[n + 1], fields[n + 2], n = field, value, n + 2 end
    call('HSET', key, unpack(fields))
end

-- `winners` has the short hashes of the buyers that are new.
local function store_batch(batch, winners, leased_until)
    store_hash(ORDERS, batch.orders)
    store_hash(BUYERS, batch.buyers)
    store_items(batch.items, leased_until)
    if #winners > 0 then call('APPEND', WINNERS, table.concat(winners)) end
end

local function short_hash(tag)
    return sub(tag, 4, 7)
end
