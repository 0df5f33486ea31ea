#!lua flags=allow-oom
-- Makes Redis follow the ledger. ARGV: order entries. An order that is newer than its record replaces the
-- record: the units of the old one are released, and those of the new one are taken.
--#include include/totals.lua
--#include include/batch.lua

if not is_whole() then return 0 end -- Whoever loads the sale will read these orders from the ledger.

local leased_until, cohort_until, log_length, is_recounting =
    unpack(call('HMGET', SALE, 'leased_until', 'cohort_until', 'log_length', 'is_recounting'))
local cohort_written = 0 -- stock/compare.h explains the cohort and the version log.
cohort_until, log_length = tonumber(cohort_until) or 0, tonumber(log_length)

-- For a buyer's later orders. Their first is always at hand, and needs no count.
local function count_abandoned(tag, change)
    if change ~= 0 then call('HINCRBY', SALE, ABANDONED .. tag, change) end
end

-- Returns false, with nothing changed, if a record that it needs is damaged.
local function apply_order(entry, tag, field)
    local @packed_head.each(%)@ = unpack_record('<@packed_head.format@c0', entry, @order_entry.created_at.at@)
    local line, order_lines
    if holding >= @PACKED_WITH_LINE@ then holding, line, order_lines = split_holding(holding, entry) end
    local abandoned = field and field ~= tag and is_abandoned(entry, @order_entry.sku.at@, holding, line) and 1 or 0
    local old = field and orders[field]
    local item = old and (items[sku] or find_item(sku))

    if not field then
        add_first_order(tag, sub(entry, @order_entry.link.at@))
    elseif not old then
        -- If the buyer's first record is damaged, it may be this very order's.
        local buyer = read_order(orders[tag], sku) and
            add_order_holdings(buyers[tag] or NO_LINK, 1, holding, quantity, sku, order_lines)
        if not buyer then return false end
        add_later_order(tag, field, sub(entry, @order_entry.created_at.at@), buyer)
        count_abandoned(tag, abandoned)
    else
        -- The old record is counted out by its own lines: an id names an idempotency key, so once
        -- Redis has lost a record, a different purchase may have taken its place.
        local old_created_at, old_version, old_holding, old_quantity, old_sku, old_line, old_lines =
            read_order(old, sku)
        if not old_version then return false end
        if version <= old_version then return true end

        if field == tag then
            put_order(tag, sub(entry, @order_entry.link.at@))
        else
            local buyer = buyers[tag] and
                add_order_holdings(buyers[tag], -1, old_holding, old_quantity, old_sku, old_lines)
            if not buyer then return false end
            put_order(field, sub(old, @order_record.link.span@) .. sub(entry, @order_entry.created_at.at@))
            put_buyer(tag, add_order_holdings(buyer, 1, holding, quantity, sku, order_lines))
            local was_abandoned = is_abandoned(old, @order_record.sku.at@, old_holding, old_line)
            count_abandoned(tag, abandoned - (was_abandoned and 1 or 0))
        end
        if old_version == 0 and old_created_at <= cohort_until then cohort_written = cohort_written + 1 end
        if item and holding == old_holding and quantity == old_quantity and sku == old_sku and
            not (line or old_line or order_lines or old_lines) then -- As for every queued order that is written.
            item.written = item.written + (old_version == 0 and 1 or 0)
            item.versions = item.versions + version - old_version
            return true
        end
        count_order(item_of, -1, old_version, old_holding, old_quantity, old_sku, old_line, old_lines)
    end
    count_order(item_of, 1, version, holding, quantity, sku, line, order_lines)
    return true
end

local function apply_batch()
    load_batch()
    for i = 1, #ARGV do
        local entry, tag = ARGV[i], tags[i]
        if not apply_order(entry, tag, fields[i] or orders[tag] and field_of(entry, tag)) then
            call('HSET', SALE, 'damaged', tag) -- mend.lua will take this buyer's orders from the ledger.
        end
    end
    if write_count == 0 then return end

    local versions = is_recounting and call('HEXISTS', RECOUNT, 'versions') == 1 and sum_items().versions
    store_batch(tonumber(leased_until) or 0, is_recounting)
    if versions then call('HINCRBY', RECOUNT, 'versions', sum_items().versions - versions) end
    if cohort_written > 0 then call('HINCRBY', SALE, 'cohort_left', -cohort_written) end
    if log_length and log_length < @MAX_LOG_LENGTH@ then
        local log = {}
        for i = 1, #ARGV do
            log[i] = sub(ARGV[i], 1, @ORDER_ID_BYTES@) .. sub(ARGV[i], @order_entry.version.span@)
        end
        call('HSET', SALE, 'log_length', log_length + 1, 'log:' .. log_length + 1, table.concat(log))
    end
end

-- An error means damage to the whole shard, such as an unreadable item. Failing would block the outbox of
-- every sale for ever, so the shard is dropped, and a worker loads it again.
if not pcall(apply_batch) then drop_sale() end
return 1
