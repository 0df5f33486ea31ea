-- Where a meter's records are. One that is left alone for a span says nothing any more. So they are written to
-- a young hash, which after a few spans replaces the old one; the old one matters only for the first. Memory
-- follows the subjects that were admitted lately, and a batch costs a few commands instead of a key with an
-- expiry for each.
local call = redis.call
local LONGEST_PERIOD_MS = 366 * 24 * 3600 * 1000
local MOST_RECORDS = 4000000 -- In one hash.

local function rotate(meter, now)
    meter.period = math.min(math.ceil(3 * meter.span) + 1000, LONGEST_PERIOD_MS)
    local born = tonumber(call('HGET', meter.young, 'born'))
    if born and now - born < meter.period then return born end
    if born then
        call('UNLINK', meter.old)
        call('RENAME', meter.young, meter.old)
    end
    return math.floor(now)
end

-- The records of these subjects, by subject. Those that would not fit get a wait in `meter.shut_out`.
local function load_records(meter, subjects, now)
    meter.born, meter.shut_out = rotate(meter, now), {}
    local records, young = {}, call('HMGET', meter.young, unpack(subjects))
    meter.is_old_of_use = now - meter.born <= meter.span + 1 and call('EXISTS', meter.old) == 1
    local old = meter.is_old_of_use and call('HMGET', meter.old, unpack(subjects)) or {}
    local is_full = call('HLEN', meter.young) > MOST_RECORDS
    for i = 1, #subjects do
        local record = young[i] or old[i]
        if record then records[subjects[i]] = record end
        if is_full and not young[i] then meter.shut_out[subjects[i]] = meter.born + meter.period - now end
    end
    return records
end

-- `fields` has subjects and records in turn.
local function store_records(meter, fields)
    call('HSET', meter.young, 'born', meter.born, unpack(fields))
end

-- After a refusal too: the rule may have been given a longer span since they were written.
local function keep_records(meter)
    call('PEXPIRE', meter.young, 3 * meter.period)
    if meter.is_old_of_use then call('PEXPIRE', meter.old, meter.period) end
end
