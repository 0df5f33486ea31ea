-- An item's line, as a table of the fields of `struct line_record`. It is the gate between the line and the
-- public: see `on_sale` in records.lua. Its `sizes` are kept packed until an order joins or leaves.

local function decode_line(record, at)
    local @line_record.each(%)@, sizes_at =
        unpack_record('<@line_record.format@', record or rep('\0', @line_record.size@), at or 1)
    return {@line_record.each(% = %)@, was_waiting = waiting,
            sizes = record and sub(record, sizes_at) or ''}
end

-- How many orders wait for each quantity.
local function sizes_of(line)
    if type(line.sizes) == 'string' then
        local packed = line.sizes
        line.sizes = {}
        for at = 1, #packed, @size_record.size@ do
            local @size_record.each(%)@ = unpack_record('<@size_record.format@', packed, at)
            line.sizes[quantity] = orders
        end
    end
    return line.sizes
end

-- Adds `count` waiting orders of this quantity, or takes them out if it is negative.
local function count_waiting(line, quantity, count)
    local sizes = sizes_of(line)
    if line.waiting == 0 or quantity < line.smallest then line.smallest = quantity end
    line.waiting, sizes[quantity] = line.waiting + count, (sizes[quantity] or 0) + count
end

-- A line that has room again stays full until the leases that show it so have run out.
local function encode_line(line, leased_until)
    local may_have_room = line.may_have_room or line.waiting < line.was_waiting
    if line.is_full == 1 and may_have_room then line.is_full, line.full_until = 0, leased_until end
    local sizes = line.sizes
    if type(sizes) == 'table' then
        local packed = {}
        line.smallest = 0
        for quantity, orders in pairs(sizes) do
            if orders > 0 then
                packed[#packed + 1] = pack('<@size_record.format@', @size_record.each(%)@)
                if line.smallest == 0 or quantity < line.smallest then line.smallest = quantity end
            end
        end
        sizes = table.concat(packed)
    end
    return pack('<@line_record.format@', @line_record.each(line.%)@) .. sizes
end
