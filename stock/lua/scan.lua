#!lua flags=no-writes
-- Some of a sale's orders. ARGV: a cursor, and about how many. Returns the next cursor, and then each order's
-- id and one letter: 'b' if its buyer's record does not fit it.
--#include records.lua

local LONGEST_WALK = 1000

-- A buyer's record is checked against all their later orders when the latest of those comes by.
local function fits_buyer(id)
    local tag = sub(id, 1, 12)
    local buyer = call('HGET', BUYERS, tag)
    if not buyer or sub(buyer, 1, 8) ~= sub(id, 13) then return buyer end

    local units, link = read_holdings(buyer, ''), sub(id, 13)
    for _ = 1, LONGEST_WALK do
        local record = call('HGET', ORDERS, tag .. link)
        local _, _, holding, quantity = read_order(record, 9)
        if holding ~= HOLDING_NOTHING then units = units - quantity end
        link = sub(record, 1, 8)
        if link == NO_LINK then return units == 0 end
    end
    return true
end

if presence() ~= READY then return nil end

local cursor, fields = unpack(call('HSCAN', ORDERS, ARGV[1], 'COUNT', ARGV[2]))
local reply = {cursor}
for i = 1, #fields, 2 do
    local field = fields[i]
    if #field == 12 then
        reply[#reply + 1] = sub(field .. fields[i + 1] .. NO_LINK, 1, 20) .. '-'
    elseif #field == 20 then
        local is_readable, fits = pcall(fits_buyer, field)
        reply[#reply + 1] = field .. (is_readable and fits and '-' or 'b')
    end
end
return reply
