#!lua flags=allow-oom
-- The totals of a sale's outcomes, kept in SALE so that they leave Redis with the sale.
-- ARGV: 'add', and each outcome's name and count. Or 'read' and names, which returns the time and the totals.
--#include include/server.lua

local call, SALE, FIELD = redis.call, KEYS[1], 'outcome:'

if ARGV[1] == 'add' then
    if call('HEXISTS', SALE, 'version') == 0 then return 0 end
    for i = 2, #ARGV, 2 do call('HINCRBY', SALE, FIELD .. ARGV[i], ARGV[i + 1]) end
    return 1
end

local reply = {now_ms()}
for i = 2, #ARGV do reply[i] = tonumber(call('HGET', SALE, FIELD .. ARGV[i])) or 0 end
return reply
