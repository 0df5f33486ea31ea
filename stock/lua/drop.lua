#!lua flags=allow-oom
-- Removes a sale. With a version in ARGV[1], only if it is ready, at that version, and has nothing unpaid.
--#include records.lua

local function is_settled()
    return presence() == READY and call('HGET', SALE, 'version') == ARGV[1] and sum_items().unpaid == 0
end

if ARGV[1] and not is_settled() then return nil end
drop_sale()
return 1
