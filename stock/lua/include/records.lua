-- A shard's keys, and the reading and writing of its records. stock/stock.h says what each key holds, and
-- stock/record.h has the records' layouts. common/embed.cmake explains the names between at signs.
--#import proto/order_id.h
--#import proto/order.h
--#import proto/packed.h
--#import stock/stock.h
--#import stock/record.h
--#include server.lua

local SALE, ITEMS, ORDERS = KEYS[@KEY_SALE.at@], KEYS[@KEY_ITEMS.at@], KEYS[@KEY_ORDERS.at@]
local BUYERS, WINNERS, UNSENT = KEYS[@KEY_BUYERS.at@], KEYS[@KEY_WINNERS.at@], KEYS[@KEY_UNSENT.at@]
local LOCK, RECOUNT = KEYS[@KEY_LOCK.at@], KEYS[@KEY_RECOUNT.at@]

-- A local is faster than a global.
local call, pack, unpack_record, sub, rep = redis.call, struct.pack, struct.unpack, string.sub, string.rep
local pcall = pcall

local NO_LINK = '\0\0\0\0\0\0\0\0' -- Ends the chain of a buyer's later orders.
local ABANDONED = 'abandoned:'     -- Begins a buyer's field in SALE.
local CHANGED = 'changed:'         -- Begins a note of changed items there.

--#include line.lua

-- These five keys are created together and are never empty, so the loss of any one shows.
local function is_whole()
    return call('EXISTS', SALE, ITEMS, ORDERS, BUYERS, WINNERS) == 5
end

local function presence()
    if not is_whole() then
        return call('HEXISTS', SALE, 'archived') == 1 and @PRESENCE_ARCHIVED@ or @PRESENCE_ABSENT@
    end
    return call('HGET', SALE, 'ready') == server_id() and @PRESENCE_READY@ or @PRESENCE_CLOSED@
end

-- The sale's terms and its state at `now`, or nil if Redis has no definition.
local function load_sale(now)
    local f = call('HMGET', SALE, 'version', 'epoch', 'paused', 'starts_at', 'ends_at', 'limit',
                   'leased_until', 'closed_as', 'closed_until', 'vip_starts_at', 'shards', 'is_recounting',
                   'closes_at', 'line_opens_at', 'quotas', 'item_changes')
    if not f[1] then return nil end
    local starts_at, ends_at, vip_starts_at = tonumber(f[4]), tonumber(f[5]), tonumber(f[10])
    local state, opens_at = @SALE_OPEN@, math.huge
    if ends_at >= 0 and now >= ends_at then
        state = @SALE_ENDED@
    elseif f[3] == '1' then
        state = @SALE_PAUSED@
    elseif now < vip_starts_at then
        state, opens_at = @SALE_SCHEDULED@, vip_starts_at
    elseif now < starts_at then
        state, opens_at = @SALE_EARLY@, starts_at
    end
    return {version = tonumber(f[1]), epoch = tonumber(f[2]), state = state, opens_at = opens_at,
            limit = tonumber(f[6]), leased_until = tonumber(f[7]) or 0, shards = tonumber(f[11]),
            closed_as = tonumber(f[8]), closed_until = tonumber(f[9]) or 0, is_recounting = f[12],
            closes_at = tonumber(f[13]) or 0, line_opens_at = tonumber(f[14]) or 0, quotas = f[15],
            item_changes = tonumber(f[16])}
end

local function available(item)
    return item.allotment - item.unpaid - item.paid
end

-- The units that a purchase may have. While they fit a waiting order, they are the line's. For an item
-- in a quota, see quotas.lua.
local function on_sale(item)
    local left, line = item.allotment - item.unpaid - item.paid, item.line
    return line and line.waiting > 0 and line.smallest <= left and 0 or left
end

-- An item record as a table of its fields. With no record, all are 0.
local function decode_item(record)
    local @item_record.each(%)@ =
        unpack_record('<@item_record.format@', record or rep('\0', @item_record.size@))
    local line = record and #record > @item_record.size@ and decode_line(record, @item_record.size@ + 1)
    local item = {@item_record.each(% = %)@, line = line, was_sold_out = false}
    item.was_sold_out = on_sale(item) <= 0
    return item
end

-- An item that comes back into stock stays sold out until the leases that show it so have run out.
local function store_items(items, leased_until)
    local fields = {}
    for sku, item in pairs(items) do
        local line = item.line and encode_line(item.line, leased_until) or ''
        if item.was_sold_out and on_sale(item) > 0 then item.sold_out_until = leased_until end
        fields[#fields + 1] = sku
        fields[#fields + 1] = pack('<@item_record.format@', @item_record.each(item.%)@) .. line
    end
    call('HSET', ITEMS, unpack(fields))

    local changes = tonumber(call('HGET', SALE, 'item_changes'))
    if not changes then return end
    local skus = {}
    for i = 1, #fields <= 2 * @FEW_ITEMS@ and #fields / 2 or 0 do skus[i] = fields[2 * i - 1] end
    call('HSET', SALE, 'item_changes', changes + 1, CHANGED .. changes % @CHANGES_KEPT@, cmsgpack.pack(skus))
end

-- The lines of a packed order whose details end at `last`: each with its `sku`, and the units that it has `kept`.
local function read_order_lines(packed, last)
    local order_lines, past = {}, last - @LINES_LENGTH_BYTES@ + 1
    local at = past - unpack_record('<I@LINES_LENGTH_BYTES@', packed, past)
    repeat
        local @packed_order_line.each(%)@, after = unpack_record('<@packed_order_line.format@c0', packed, at)
        order_lines[#order_lines + 1], at = {sku = sku, kept = kept}, after
    until at >= past
    return order_lines
end

-- Takes a packed order's `holding` byte. Returns the holding, and then the packed line and the order's own lines,
-- each only if the format has them.
local function split_holding(holding, packed)
    if holding < @PACKED_WITH_LINE@ then return holding end
    local line, last = nil, #packed
    if holding % @PACKED_WITH_DETAILS@ >= @PACKED_WITH_LINE@ then
        holding, line, last = holding - @PACKED_WITH_LINE@, sub(packed, -@packed_line.size@), last - @packed_line.size@
    end
    if holding < @PACKED_WITH_DETAILS@ then return holding, line end
    return holding - @PACKED_WITH_DETAILS@, line, read_order_lines(packed, last)
end

-- Whether a readable record or entry counts toward `max_abandoned`. `sku_at` is where its SKU's length is.
local function is_abandoned(packed, sku_at, holding, line)
    if holding ~= @HOLDING_NOTHING@ then return false end
    if line and string.byte(line, @packed_line.is_given_up.at@) == 1 then return true end
    local fits, _, _, _, _, status = pcall(unpack_record, '<Bc0c@AMOUNT_BYTES@c3Bc0B', packed, sku_at)
    return fits and status == @PACKED_EXPIRED@
end

local is_item = {} -- By SKU, once Redis has been asked.

local function has_item(sku)
    if is_item[sku] == nil then is_item[sku] = call('HEXISTS', ITEMS, sku) == 1 end
    return is_item[sku]
end

-- What the scripts need of an order record, or nil if the record is damaged: too short, of another format,
-- or for an item that the shard lacks. C checks the rest. `known_sku` saves asking Redis about that item.
local function read_order(record, known_sku)
    local fits, @packed_head.each(%)@ =
        pcall(unpack_record, '<@packed_head.format@c0', record, @order_record.created_at.at@)
    if not fits then return nil end
    local line, order_lines
    if holding >= @PACKED_WITH_LINE@ then fits, holding, line, order_lines = pcall(split_holding, holding, record) end
    if not fits or holding >= (line and @HOLDING_COUNT@ or @HOLDING_WAITING@) then return nil end
    if sku ~= known_sku and not has_item(sku) then return nil end
    for i = 1, order_lines and holding ~= @HOLDING_NOTHING@ and #order_lines or 0 do
        if not has_item(order_lines[i].sku) then return nil end
    end
    return created_at, version, holding, quantity, sku, line, order_lines
end

-- The units that an order holds or waits for: of all items, and of the item `wanted`.
local function units_of(holding, quantity, sku, order_lines, wanted)
    if holding == @HOLDING_NOTHING@ then return 0, 0 end
    if not order_lines then return quantity, sku == wanted and quantity or 0 end
    local total, of_item = 0, 0
    for _, order_line in ipairs(order_lines) do
        total = total + order_line.kept
        if order_line.sku == wanted then of_item = order_line.kept end
    end
    return total, of_item
end

-- The order entry for the record under this field of ORDERS.
local function entry_of(field, record)
    return field .. (#field == @BUYER_TAG_BYTES@ and record or sub(record, @order_record.created_at.at@))
end

-- The units in a buyer record: of all items, of one item, and where that item's count is if it has one. Nil
-- if the record is damaged.
local function read_holdings(buyer, sku)
    local total, of_item, at, position = 0, 0, nil, @LINK_BYTES@ + 1
    while position <= #buyer do
        local fits, held_sku, units, after = pcall(unpack_record, '<Bc0I@COUNT_BYTES@', buyer, position)
        if not fits then return nil end
        if held_sku == sku then of_item, at = units, after - @COUNT_BYTES@ end
        total, position = total + units, after
    end
    if position == #buyer + 1 then return total, of_item, at end
end

-- The buyer record with `units` more of an item, or nil if the record is damaged.
local function add_holding(buyer, sku, units)
    local _, held, at = read_holdings(buyer, sku)
    if not held or held + units < 0 then return nil end
    if not at then return buyer .. pack('<Bc0I@COUNT_BYTES@', #sku, sku, units) end
    return sub(buyer, 1, at - 1) .. pack('<I@COUNT_BYTES@', held + units) .. sub(buyer, at + @COUNT_BYTES@)
end

-- The buyer record with an order's units added (`sign` 1) or taken out (-1), or nil if the record is damaged.
local function add_order_holdings(buyer, sign, holding, quantity, sku, order_lines)
    if holding == @HOLDING_NOTHING@ then return add_holding(buyer, sku, 0) end
    if not order_lines then return add_holding(buyer, sku, sign * quantity) end
    for _, order_line in ipairs(order_lines) do
        buyer = buyer and add_holding(buyer, order_line.sku, sign * order_line.kept)
    end
    return buyer
end
