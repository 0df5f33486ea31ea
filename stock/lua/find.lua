#!lua flags=no-writes
-- ARGV: fields of ORDERS. A missing record means something only while the sale is ready.
--#include records.lua

if presence() ~= READY then return nil end
return call('HMGET', ORDERS, unpack(ARGV))
