#!lua flags=no-writes
-- A sale's presence and, if it is there, its totals: see summary.c. With any ARGV[1], its items too.
--#include records.lua

local found = presence()
if found ~= READY and found ~= CLOSED then return {found, call('EXISTS', LOCK)} end

local version, epoch, stock, rejected = unpack(call('HMGET', SALE, 'version', 'epoch', 'stock', 'rejected'))
local is_readable, sum = pcall(sum_items)
if not is_readable then sum = decode_item(nil) end
local is_sound = is_readable and sum.stock == tonumber(stock) and sum.orders == call('HLEN', ORDERS) - 1

local unsent = call('XRANGE', UNSENT, '-', '+', 'COUNT', 1)[1]
local sent_before = unsent and tonumber(string.match(unsent[1], '%d+')) or now_ms()
return {found, call('EXISTS', LOCK), tonumber(version) or 0, tonumber(epoch) or 0, is_sound and 1 or 0,
        tonumber(rejected) or 0, sum.unpaid, sum.paid, sum.orders, sum.versions, unsent and 1 or 0,
        sent_before, ARGV[1] and call('HGETALL', ITEMS) or {}}
