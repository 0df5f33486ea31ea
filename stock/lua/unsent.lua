#!lua flags=no-writes
-- The oldest unsent entry, if it is older than ARGV[1] milliseconds: its id, its lane, and then those of its
-- orders that the ledger is not known to have, each as its id and then packed.
--#include records.lua

local QUEUED = '\0\0\0\0' -- As a version.

local entry = call('XRANGE', UNSENT, '-', now_ms() - ARGV[1], 'COUNT', 1)[1]
if not entry then return {} end

local reply, joined = {entry[1], tonumber(entry[2][6])}, entry[2][2]
for at = 1, #joined, 20 do
    local id = sub(joined, at, at + 19)
    local first, later = unpack(call('HMGET', ORDERS, sub(id, 1, 12), id))
    local record = first and is_first_order(first, id) and first or later
    if record and sub(record, 15, 18) == QUEUED then reply[#reply + 1] = id .. sub(record, 9) end
end
return reply
