-- A sale's quotas. Like the gate, they have no counts of their own: all follows from the records of their items, which
-- are read as they are needed. record_read_counts in stock/record.c must come to the same results.
--
-- `definition` is the field `quotas` of SALE, and `item_of` gives a SKU's item, always as the same table.
local function load_quotas(definition, item_of)
    local NONE, by_sku = {}, {}
    for _, quota in ipairs(cjson.decode(definition)) do
        for _, sku in ipairs(quota.skus) do
            by_sku[sku] = by_sku[sku] or {}
            table.insert(by_sku[sku], quota)
        end
    end

    local function count(quota)
        quota.left, quota.unpaid = quota.stock, 0
        for _, sku in ipairs(quota.skus) do
            local item = item_of(sku)
            quota.left, quota.unpaid = quota.left - item.unpaid - item.paid, quota.unpaid + item.unpaid
        end
    end

    local function free_units(sku)
        local free = available(item_of(sku))
        for _, quota in ipairs(by_sku[sku] or NONE) do
            if not quota.left then count(quota) end
            if quota.left < free then free = quota.left end
        end
        return free
    end

    local function fits_line(sku)
        local line = item_of(sku).line
        return line and line.waiting > 0 and line.smallest <= free_units(sku)
    end

    -- A purchase cannot change this, because none can take units that the waiting order needs.
    local function is_kept_for_line(quota)
        if quota.is_kept == nil then
            quota.is_kept = false
            for _, sku in ipairs(quota.skus) do quota.is_kept = quota.is_kept or fits_line(sku) or false end
        end
        return quota.is_kept
    end

    local quotas = {}

    -- The units that a purchase may have: none while they fit an order that waits for this item, or for another
    -- in one of its quotas. If there are none, it also says whether some may return.
    function quotas.on_sale(sku)
        local item, free = item_of(sku), free_units(sku)
        local is_kept, may_return = fits_line(sku), item.unpaid > 0
        for _, quota in ipairs(by_sku[sku] or NONE) do
            is_kept = is_kept or is_kept_for_line(quota)
            may_return = may_return or available(item) > 0 and quota.left <= 0 and quota.unpaid > 0
        end
        if free <= 0 then return 0, may_return end
        return is_kept and 0 or free, true
    end

    -- Call after on_sale, and after changing the item's `unpaid` by these units.
    function quotas.note_taken(sku, units)
        for _, quota in ipairs(by_sku[sku] or NONE) do
            quota.left, quota.unpaid = quota.left - units, quota.unpaid + units
        end
    end

    function quotas.note_joined(sku)
        for _, quota in ipairs(by_sku[sku] or NONE) do quota.is_kept = nil end
    end

    return quotas
end
