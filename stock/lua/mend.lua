#!lua flags=allow-oom
-- Finds and replaces damaged records while the shard sells: see stock/mend.h. ARGV: a verb, and its
-- arguments. Returns nil unless the shard is ready, and the caller holds the lock where a verb needs it.
--#include include/totals.lua
--#import stock/mend.h

local RECOUNT_MS = 60000 -- Frees the key of a worker that died.
local COUNTS = {'unpaid', 'paid', 'orders', 'versions', 'written'}
local verbs = {}

function verbs.report(tag)
    return call('HSET', SALE, 'damaged', tag)
end

-- The function that count_order needs, for a table of items to which it adds any that are missing.
local function finder_in(items)
    return function(sku)
        items[sku] = items[sku] or decode_item(nil)
        return items[sku]
    end
end

-- Returns the next cursor, and then each field of a page of ORDERS and its record. The record is empty if
-- read_order refuses it. With `unexplained`, the page is as it was when the recount began, and each readable
-- order is counted out of that table.
local function read_page(cursor, count, unexplained)
    local next_cursor, page = unpack(call('HSCAN', ORDERS, cursor, 'COUNT', count))
    local reply = {next_cursor}
    for i = 1, #page, 2 do
        local field, record = page[i], page[i + 1]
        local saved = unexplained and call('HGET', RECOUNT, field) -- Empty if the order is newer.
        if field ~= '' and saved ~= '' then
            local _, version, holding, quantity, sku, line, order_lines =
                read_order(saved and sub(saved, 2) or record)
            if unexplained and version then
                count_order(finder_in(unexplained), -1, version, holding, quantity, sku, line, order_lines)
            elseif unexplained then
                call('HINCRBY', RECOUNT, 'unreadable', 1)
            end
            reply[#reply + 1] = field
            reply[#reply + 1] = version and record or ''
        end
    end
    return reply
end

function verbs.scrub(count)
    local reply = read_page(string.match(call('HGET', SALE, 'scrub_cursor') or '', '^%d+$') or 0, count)
    call('HSET', SALE, 'scrub_cursor', reply[1])
    return reply
end

-- Returns the tag of the buyer who was last reported, or an empty string with nothing begun.
function verbs.begin(token)
    if not holds_lock(token) then return nil end
    local tag = call('HGET', SALE, 'damaged')
    if not tag then return {''} end
    call('UNLINK', RECOUNT)
    call('HSET', RECOUNT, 'unexplained', cmsgpack.pack(load_all_items()), 'unreadable', 0, 'reported', tag,
         'versions', sum_items().versions)
    call('PEXPIRE', RECOUNT, RECOUNT_MS)
    call('HSET', SALE, 'is_recounting', 1)
    return {tag}
end

local function load_unexplained(token)
    local packed = holds_lock(token) and call('HGET', RECOUNT, 'unexplained')
    return packed and cmsgpack.unpack(packed)
end

function verbs.recount(token, cursor, count)
    local unexplained = load_unexplained(token)
    if not unexplained then return nil end
    local reply = read_page(cursor, count, unexplained)
    call('HSET', RECOUNT, 'unexplained', cmsgpack.pack(unexplained))
    call('PEXPIRE', RECOUNT, RECOUNT_MS)
    return reply
end

-- Takes a buyer who has no order left out of WINNERS. The new epoch makes gateways read that key again.
local function remove_winner(tag)
    local winners = call('GET', WINNERS)
    local winner = sub(tag, @ORDER_ID_SALE_BYTES@ + 1, @ORDER_ID_SALE_BYTES@ + @WINNER_BYTES@)
    local at = 0
    repeat at = string.find(winners, winner, at + 1, true) until not at or at % @WINNER_BYTES@ == 1
    if not at then return end
    call('SET', WINNERS, sub(winners, 1, at - 1) .. sub(winners, at + @WINNER_BYTES@))
    call('HINCRBY', SALE, 'epoch', 1)
end

-- Deletes a buyer's records, and stores the newest state of each of their orders afresh. `is_readable` has
-- the buyer's fields that the recount met, and `entries` the ledger's orders.
local function rebuild_buyer(tag, is_readable, entries, item_of)
    -- Orders that are newer than the recount are at the head of the chain.
    local id = tag .. sub(call('HGET', BUYERS, tag) or NO_LINK, 1, @LINK_BYTES@)
    while #id == @ORDER_ID_BYTES@ and is_readable[id] == nil and call('HEXISTS', ORDERS, id) == 1 do
        is_readable[id] = true
        id = tag .. sub(call('HGET', ORDERS, id), @order_record.link.span@)
    end

    for field, is_kept in pairs(is_readable) do
        local record = call('HGET', ORDERS, field)
        local _, version, holding, quantity, sku, line, order_lines = read_order(record)
        if version then count_order(item_of, -1, version, holding, quantity, sku, line, order_lines) end
        if version and is_kept then entries[#entries + 1] = entry_of(field, record) end
        call('HDEL', ORDERS, field)
    end
    call('HDEL', BUYERS, tag)
    call('HDEL', SALE, ABANDONED .. tag)

    local by_id, orders = {}, {}
    for _, entry in ipairs(entries) do
        local @order_entry.each(%)@ = unpack_record('<@order_entry.format@c0', entry)
        if not by_id[link] or version >= by_id[link].version then
            by_id[link] = {@order_entry.each(% = %)@, packed = sub(entry, @order_entry.created_at.at@)}
        end
    end
    for _, order in pairs(by_id) do orders[#orders + 1] = order end
    table.sort(orders, function(a, b) return a.created_at < b.created_at end)

    local buyer = NO_LINK
    for i, order in ipairs(orders) do
        local holding, line, order_lines = split_holding(order.holding, order.packed)
        count_order(item_of, 1, order.version, holding, order.quantity, order.sku, line, order_lines)
        if i == 1 then
            call('HSET', ORDERS, tag, order.link .. order.packed)
        else
            call('HSET', ORDERS, tag .. order.link, sub(buyer, 1, @LINK_BYTES@) .. order.packed)
            if is_abandoned(order.packed, @packed_head.sku.at@, holding, line) then
                call('HINCRBY', SALE, ABANDONED .. tag, 1)
            end
            buyer = add_order_holdings(order.link .. sub(buyer, @LINK_BYTES@ + 1), 1, holding, order.quantity,
                                       order.sku, order_lines)
        end
    end
    if #orders > 1 then call('HSET', BUYERS, tag, buyer) end
    if #orders == 0 and is_readable[tag] == false then remove_winner(tag) end
end

local function subtract_line(item, excess)
    local line = item.line or decode_line(nil)
    for quantity, count in pairs(sizes_of(excess)) do count_waiting(line, quantity, -count) end
    item.line, line.unwritten, line.served = line, line.unwritten - excess.unwritten, line.served - excess.served
end

-- After the token and `may_forget` come pairs: an `enum mend_input`, and a field or an order entry. Returns
-- an `enum mend_result`.
function verbs.finish(token, may_forget)
    local unexplained = load_unexplained(token)
    if not unexplained then return nil end

    local reported = call('HGET', RECOUNT, 'reported')
    local is_readable, entries, is_in_ledger = {[reported] = {[reported] = true}}, {[reported] = {}}, {}
    for i = 4, #ARGV, 2 do
        local input, value = tonumber(ARGV[i]), ARGV[i + 1]
        local tag, id = sub(value, @order_entry.tag.span@), sub(value, 1, @ORDER_ID_BYTES@)
        if not entries[tag] then is_readable[tag], entries[tag] = {[tag] = true}, {} end
        if input == @MEND_LEDGER_ORDER@ then -- These come last. An order with no field of its own is the first.
            table.insert(entries[tag], value)
            is_in_ledger[is_readable[tag][id] == nil and tag or id] = true
        else
            is_readable[tag][value] = input == @MEND_READABLE_FIELD@
        end
    end
    for _, fields in pairs(is_readable) do
        for field, is_kept in pairs(fields) do
            if not (is_kept or is_in_ledger[field] or may_forget == '1') then return {@MEND_LEDGER_LACKS@} end
        end
    end

    -- apply.lua keeps `versions` up to date. An older release's script does not, and has spoilt the recount.
    if tonumber(call('HGET', RECOUNT, 'versions')) ~= sum_items().versions then return {@MEND_IMPOSSIBLE@} end

    -- What the readable records leave unexplained of the counts must belong to the unreadable ones.
    local items, unreadable = load_all_items(), tonumber(call('HGET', RECOUNT, 'unreadable'))
    call('UNLINK', RECOUNT)
    call('HDEL', SALE, 'is_recounting')
    for sku, excess in pairs(unexplained) do
        items[sku] = items[sku] or decode_item(nil)
        for _, count in ipairs(COUNTS) do items[sku][count] = items[sku][count] - excess[count] end
        if excess.line then subtract_line(items[sku], excess.line) end
        unreadable = unreadable - excess.orders
    end
    if unreadable ~= 0 then return {@MEND_IMPOSSIBLE@} end

    for tag in pairs(entries) do rebuild_buyer(tag, is_readable[tag], entries[tag], finder_in(items)) end
    store_items(items, tonumber(call('HGET', SALE, 'leased_until')) or 0)
    call('HDEL', SALE, 'damaged', 'log_owner') -- A version log that is running has missed these changes.
    return {@MEND_DONE@}
end

if presence() ~= @PRESENCE_READY@ then return nil end
return verbs[ARGV[1]](ARGV[2], ARGV[3], ARGV[4])
