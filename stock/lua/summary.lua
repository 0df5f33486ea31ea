-- A shard's presence and, if it is there, its totals, as an `enum summary_reply`. If ARGV[1] is 'items', the reply has
-- the item records too. If it is 'glance', the totals may be those that an earlier glance kept.
--
-- The script declares no flags, so it runs even while Redis refuses writes. Only the keeping then fails.
--#include include/totals.lua
--#import stock/summary.c

local found = presence()
local reply = {[@REPLY_PRESENCE.at@] = found, [@REPLY_IS_LOCKED.at@] = call('EXISTS', LOCK)}
if found ~= @PRESENCE_READY@ and found ~= @PRESENCE_CLOSED@ then return reply end

local version, epoch, rejected, damaged, stored_terms, halted_by, item_changes, kept = unpack(
    call('HMGET', SALE, 'version', 'epoch', 'rejected', 'damaged', 'terms', 'halted_by', 'item_changes', 'totals'))
local now, may_keep = now_ms(), ARGV[1] == 'glance' and item_changes

-- Each winner has a first order, and each buyer with a record in BUYERS has at least one more.
local function fits_records(sum)
    local winners, buyers = call('STRLEN', WINNERS) / @WINNER_BYTES@, call('HLEN', BUYERS) - 1
    return stored_terms == terms(sum.stock) and
        sum.orders == call('HLEN', ORDERS) - 1 and sum.unwritten <= sum.orders - sum.written and
        winners + buyers <= sum.orders and (buyers > 0 or winners == sum.orders)
end

local function recall_sum()
    local sum = cmsgpack.unpack(kept)
    assert(sum.item_changes == item_changes and math.abs(now - sum.at) < @TRUST_CHANGES_MS@ and fits_records(sum))
    return sum
end

local is_sound, is_readable, sum = false, true, nil
if may_keep and kept then is_sound, sum = pcall(recall_sum) end
if not is_sound then
    is_readable, sum = pcall(sum_items)
    if not is_readable then sum = decode_item(nil) end
    is_sound = is_readable and fits_records(sum)
    if is_sound and may_keep then
        sum.item_changes, sum.at = item_changes, now
        redis.pcall('HSET', SALE, 'totals', cmsgpack.pack(sum))
    end
end

reply[@REPLY_VERSION.at@], reply[@REPLY_EPOCH.at@] = tonumber(version) or 0, tonumber(epoch) or 0
reply[@REPLY_IS_SOUND.at@] = is_sound and 1 or 0
reply[@REPLY_HAS_DAMAGE.at@] = damaged and is_readable and 1 or 0
reply[@REPLY_SENT_BEFORE.at@] = oldest_unsent_ms() or now
reply[@REPLY_STOCK.at@], reply[@REPLY_SPARE.at@] = sum.stock, sum.spare or 0
reply[@REPLY_UNPAID.at@], reply[@REPLY_PAID.at@] = sum.unpaid, sum.paid
reply[@REPLY_ORDERS.at@], reply[@REPLY_VERSIONS.at@] = sum.orders, sum.versions
reply[@REPLY_QUEUED.at@], reply[@REPLY_REJECTED.at@] = sum.orders - sum.written, tonumber(rejected) or 0
reply[@REPLY_WAITING.at@], reply[@REPLY_SERVED.at@] = sum.waiting or 0, sum.served or 0
reply[@REPLY_UNWRITTEN.at@] = sum.unwritten or 0
reply[@REPLY_NOW.at@], reply[@REPLY_HALTED_BY.at@] = now, halted_by or ''
reply[@REPLY_ITEMS.at@] = ARGV[1] == 'items' and call('HGETALL', ITEMS) or {}
return reply
