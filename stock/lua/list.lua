#!lua flags=no-writes
-- A buyer's orders, latest first, each as its id and then packed. ARGV: the buyer's tag, the most to return.
--#include records.lua

if presence() ~= READY then return nil end

local found, most = {}, tonumber(ARGV[2])
local link = sub(call('HGET', BUYERS, ARGV[1]) or NO_LINK, 1, 8)
while link ~= NO_LINK and #found < most do
    local id = ARGV[1] .. link
    local record = call('HGET', ORDERS, id)
    if not record then break end
    found[#found + 1], link = id .. sub(record, 9), sub(record, 1, 8)
end
local first = #found < most and call('HGET', ORDERS, ARGV[1])
if first then found[#found + 1] = ARGV[1] .. first end
return found
