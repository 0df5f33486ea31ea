#!lua
-- Decides a batch of purchases in turn. One that it accepts gets its units, or joins its item's line.
-- ARGV: an order entry for each, which is waiting if the buyer is willing to, and whose `created_at` is how
-- long it has been delayed; then a `struct reserve_terms`. The reply is an `enum reserve_reply`. The build
-- replaces each name between at signs with its value in C: see common/embed.cmake.
--#include include/records.lua
--#include include/batch.lua
--#include include/quotas.lua
--#import proto/sale.h
--#import stock/reserve.h
--#import stock/reserve.c

local DOUBLE_CLICK_MS, DOUBLE_CLICK_DEPTH = 5000, 32
local WAITING = @HOLDING_WAITING@ + @PACKED_WITH_LINE@ -- The `holding` byte of a waiting order.
local CART = @HOLDING_UNPAID@ + @PACKED_WITH_DETAILS@ -- And of a purchase of several lines.
local @reserve_terms.each(%)@ = unpack_record('<@reserve_terms.format@', table.remove(ARGV))

local now = now_ms()
local sale = presence() == @PRESENCE_READY@ and load_sale(now)
if not sale or sale.shards ~= shards then return {now, '', rep('\@RESERVE_NOT_READY@', #ARGV)} end

local REFUSALS = {[@SALE_SCHEDULED@] = @RESERVE_NOT_STARTED@, [@SALE_PAUSED@] = @RESERVE_PAUSED@,
                  [@SALE_ENDED@] = @RESERVE_ENDED@,
                  [@SALE_EARLY@] = lane == @LANE_ORDINARY@ and @RESERVE_NOT_STARTED@}
local closed = now < sale.closed_until and REFUSALS[sale.closed_as] or REFUSALS[sale.state]

local quotas = sale.quotas and load_quotas(sale.quotas, item_of)
local has_line = max_waiting > 0 and now >= sale.line_opens_at
local is_draw_open = now < sale.closes_at
local tier = not is_draw_open and @TIER_NONE@ or lane == @LANE_VIP@ and @TIER_VIP@ or @TIER_ORDINARY@

local reply, outcomes, stamp = {now, '', '', tier}, {}, pack('<@packed_head.created_at.format@', now)
local accepted, accepted_count, has_noted = {}, 0, false -- A refusal may be noted on its item.

local function is_keyless(id)
    return string.byte(id, @ORDER_ID_BYTES@) % 2 == 1
end

-- The damaged record may be of this very purchase, so no other answer is certain. A worker will mend it.
local function refuse_damaged(buyer_tag)
    call('HSET', SALE, 'damaged', buyer_tag)
    return @RESERVE_UNKNOWN@
end

-- Whether an order's lines, if its record has them, are those of a cart, in any order.
local function has_lines_of(cart, order_lines)
    if not order_lines or #order_lines ~= #cart then return false end
    for _, wanted in ipairs(cart) do
        if select(2, units_of(@HOLDING_UNPAID@, 0, nil, order_lines, wanted.sku)) ~= wanted.kept then return false end
    end
    return true
end

-- A keyless purchase repeats a recent keyless order for the same units. Returns nil if there is none.
local function check_double_click(buyer_tag, sku, quantity, cart, came_at)
    local link = sub(buyers[buyer_tag] or NO_LINK, 1, @LINK_BYTES@)
    for _ = 1, DOUBLE_CLICK_DEPTH do
        local is_first = link == NO_LINK
        local id = buyer_tag .. (is_first and sub(orders[buyer_tag], @order_record.link.span@) or link)
        local record = is_first and orders[buyer_tag] or orders[id] or call('HGET', ORDERS, id)
        local created_at, _, _, its_quantity, its_sku, _, its_lines = read_order(record, sku)
        if not created_at then return refuse_damaged(buyer_tag) end
        if came_at - created_at >= DOUBLE_CLICK_MS then return nil end
        local is_single = not its_lines or #its_lines == 1
        local is_same = is_single and not cart and its_sku == sku and its_quantity == quantity
        if is_keyless(id) and (is_same or cart and has_lines_of(cart, its_lines)) then
            reply[#reply + 1] = entry_of(id, record)
            return @RESERVE_REPEATED@
        end
        if is_first then return nil end
        link = sub(record, @order_record.link.span@)
    end
end

-- Notes on the item what this shard lacks, so that a worker can bring units from other shards. The smallest
-- purchase is remembered between its buyer's attempts, or larger ones that never fit could hide it.
local function note_shortage(item, quantity)
    local REMEMBER_MS = 120
    if quantity > item.stock then return end
    if item.least_wanted == 0 or quantity <= item.least_wanted or now - item.wanted_at > REMEMBER_MS then
        item.least_wanted, item.wanted_at = quantity, now
    end
    item.wanted_now = (item.wanted_now or 0) + quantity
    item.wanted, has_noted = item.wanted_now, true
end

local function take_units(item, sku, quantity)
    local left, may_return
    if quotas then left, may_return = quotas.on_sale(sku) else left = on_sale(item) end
    if shards > 1 and (left < quantity or now < item.sold_out_until) then
        note_shortage(item, quantity)
        return @RESERVE_SHARD_IS_SHORT@
    end
    if left <= 0 then
        if not quotas then may_return = item.unpaid > 0 or available(item) > 0 end
        return may_return and @RESERVE_SOLD_OUT_FOR_NOW@ or @RESERVE_SOLD_OUT@
    end
    if now < item.sold_out_until then return @RESERVE_SOLD_OUT_FOR_NOW@ end
    if left < quantity then return @RESERVE_TOO_FEW_LEFT@ end

    item.unpaid = item.unpaid + quantity
    if quotas then quotas.note_taken(sku, quantity) end
    if shards > 1 and quantity >= item.least_wanted then item.wanted, item.least_wanted = 0, 0 end
    return @RESERVE_ACCEPTED@
end

-- The units that a buyer holds or waits for, in the sale and of one item. Nil if a record is damaged.
local function units_of_buyer(buyer_tag, sku)
    if not orders[buyer_tag] then return 0, 0 end
    local later, later_of_item = read_holdings(buyers[buyer_tag] or NO_LINK, sku)
    local _, _, holding, quantity, its_sku, _, order_lines = read_order(orders[buyer_tag], sku ~= '' and sku)
    if not later or not holding then return nil end
    local first, first_of_item = units_of(holding, quantity, its_sku, order_lines, sku)
    return later + first, later_of_item + first_of_item
end

local function refuse_line(number, outcome)
    reply[#reply + 1] = number - 1
    return outcome
end

-- Takes the units of all the lines, or of none. `held` is what the buyer has in the sale.
local function take_cart(cart, buyer_tag, held)
    if is_draw_open then return @RESERVE_CART_IN_DRAW@ end
    if sale.limit > 0 and held + units_of(@HOLDING_UNPAID@, 0, nil, cart) > sale.limit then
        return @RESERVE_SALE_LIMIT@
    end
    for i, order_line in ipairs(cart) do
        local sku, item = order_line.sku, item_of(order_line.sku)
        if item.limit > 0 and select(2, units_of_buyer(buyer_tag, sku)) + order_line.kept > item.limit then
            return refuse_line(i, @RESERVE_ITEM_LIMIT@)
        end
        local outcome = take_units(item, sku, 0) -- Only an item that is sold out refuses this.
        if outcome ~= @RESERVE_ACCEPTED@ then return refuse_line(i, outcome) end
    end
    for i, order_line in ipairs(cart) do
        if take_units(items[order_line.sku], order_line.sku, order_line.kept) ~= @RESERVE_ACCEPTED@ then
            for j = 1, i - 1 do
                local sku, units = cart[j].sku, cart[j].kept
                items[sku].unpaid = items[sku].unpaid - units
                if quotas then quotas.note_taken(sku, -units) end
            end
            return refuse_line(i, @RESERVE_TOO_FEW_LEFT@)
        end
    end
    return @RESERVE_ACCEPTED@
end

local function join_line(item, sku, quantity)
    if quantity > @ORDER_MAX_WAITING_QUANTITY@ then return @RESERVE_TOO_LARGE_TO_WAIT@ end
    local line = item.line or decode_line(nil)
    item.line = line
    if line.waiting >= max_waiting then
        has_noted, line.is_full = has_noted or line.is_full == 0, 1
        return @RESERVE_LINE_FULL@
    end
    if line.is_full == 1 then has_noted, line.may_have_room = true, true end
    if line.is_full == 1 or now < line.full_until then return @RESERVE_LINE_FULL@ end

    count_waiting(line, quantity, 1)
    if quotas then quotas.note_joined(sku) end
    if not is_draw_open then return @RESERVE_JOINED_LINE@ end
    line.unwritten = line.unwritten + 1
    return @RESERVE_ENTERED_DRAW@
end

-- What follows `created_at` in the record of a purchase that waits, or was willing to.
local function repack(entry, is_willing, is_waiting)
    local middle = sub(entry, @order_entry.quantity.at@, is_willing and -@packed_line.size@ - 1 or -1)
    if not is_waiting then return '\0\0\0\0\@HOLDING_UNPAID@' .. middle end
    return pack('<@packed_head.version.format@Bc0@packed_line.format@', 0, WAITING, middle, 0, tier, 0, 0)
end

-- `buyer_tag` is how the buyer's order ids begin, and `field` is this order's field in ORDERS, if known yet.
-- Making a string costs as much as the rest of a decision, so a new buyer's path makes as few as it can.
local function decide(entry, buyer_tag, field)
    local asked, quantity, sku = unpack_record('<B@packed_head.quantity.format@@packed_head.sku.format@c0',
                                               entry, @order_entry.holding.at@)
    local first, held, held_of_item, abandoned = orders[buyer_tag], 0, 0, 0
    local cart = asked == CART and read_order_lines(entry, #entry) or nil

    -- A buyer who has an order may be repeating a purchase, and already holds units.
    if first then
        field = field or field_of(entry, buyer_tag)
        local same = orders[field]
        local _, _, holding, _, _, line = read_order(same or first, sku ~= '' and sku)
        if not holding then return refuse_damaged(buyer_tag) end
        if same then
            reply[#reply + 1] = entry_of(field, same)
            return @RESERVE_REPEATED@
        end
        if is_keyless(field) then
            local waited = unpack_record('<@packed_head.created_at.format@', entry,
                                         @order_entry.created_at.at@)
            local outcome = check_double_click(buyer_tag, sku, quantity, cart, now - waited)
            if outcome then return outcome end
        end

        held, held_of_item = units_of_buyer(buyer_tag, sku)
        if not held then return refuse_damaged(buyer_tag) end
        if max_abandoned > 0 then
            abandoned = buyers[buyer_tag] and tonumber(call('HGET', SALE, ABANDONED .. buyer_tag)) or 0
            if is_abandoned(first, @order_record.sku.at@, holding, line) then abandoned = abandoned + 1 end
        end
    end

    if sku == '' then return @RESERVE_NO_REPEAT@ end -- An empty SKU asks only for an earlier order.
    if closed then return closed end
    if max_abandoned > 0 and abandoned >= max_abandoned then return @RESERVE_TOO_MANY_ABANDONED@ end
    local item, outcome = items[sku] or item_of(sku), nil
    if cart then
        outcome = take_cart(cart, buyer_tag, held)
    else
        if sale.limit > 0 and held + quantity > sale.limit then return @RESERVE_SALE_LIMIT@ end
        if item.limit > 0 and held_of_item + quantity > item.limit then return @RESERVE_ITEM_LIMIT@ end
        outcome = not is_draw_open and take_units(item, sku, quantity)
    end

    local is_willing, is_waiting = asked == WAITING, outcome ~= @RESERVE_ACCEPTED@
    if is_waiting then
        if outcome and not (is_willing and has_line) then return outcome end
        outcome = join_line(item, sku, quantity)
        if outcome ~= @RESERVE_JOINED_LINE@ and outcome ~= @RESERVE_ENTERED_DRAW@ then return outcome end
    end

    item.orders, accepted_count = item.orders + 1, accepted_count + 1
    accepted[accepted_count] = entry
    -- All that follows `created_at`.
    local rest = (is_willing or is_waiting) and repack(entry, is_willing, is_waiting) or
        sub(entry, @order_entry.version.at@)
    if first then
        local buyer = add_order_holdings(buyers[buyer_tag] or NO_LINK, 1, @HOLDING_UNPAID@, quantity, sku, cart)
        add_later_order(buyer_tag, field, stamp .. rest, buyer)
    else
        add_first_order(buyer_tag, sub(entry, @order_entry.link.span@) .. stamp .. rest)
    end
    return outcome
end

-- A shorter way to what `decide` does for nearly all of a rush: a new buyer, and one line of an item that has the units
-- and no line. Returns nil, with nothing changed, for any other purchase.
local function accept_plain(entry, buyer_tag)
    local asked, quantity, sku = unpack_record('<B@packed_head.quantity.format@@packed_head.sku.format@c0',
                                               entry, @order_entry.holding.at@)
    if asked ~= @HOLDING_UNPAID@ or sku == '' then return nil end
    local item = items[sku] or item_of(sku)
    if item.line or now < item.sold_out_until then return nil end
    local unpaid = item.unpaid + quantity
    if unpaid + item.paid > item.allotment then return nil end
    if quantity > 1 and (sale.limit > 0 and quantity > sale.limit or item.limit > 0 and quantity > item.limit) then
        return nil
    end
    item.unpaid, item.orders, accepted_count = unpaid, item.orders + 1, accepted_count + 1
    accepted[accepted_count] = entry
    add_first_order(buyer_tag, sub(entry, @order_entry.link.span@) .. stamp .. sub(entry, @order_entry.version.at@))
    return @RESERVE_ACCEPTED@
end

load_batch()
local is_plain = shards == 1 and not (closed or quotas or is_draw_open)
for i = 1, #ARGV do
    local entry, tag = ARGV[i], tags[i]
    outcomes[i] = is_plain and not orders[tag] and accept_plain(entry, tag) or decide(entry, tag, fields[i])
end

if accepted_count > 0 then
    store_batch(sale.leased_until, sale.is_recounting)
    local ids = pack(rep('c@ORDER_ID_BYTES@', accepted_count), unpack(accepted))
    reply[@REPLY_UNSENT_ID.at@] = call('XADD', UNSENT, '*', 'orders', ids, 'at', now, 'lane', lane)
elseif has_noted then
    store_items(items, sale.leased_until)
end
reply[@REPLY_OUTCOMES.at@] = string.char(unpack(outcomes))
return reply
