#!lua
-- Admits a batch of one lane's purchases, on Redis's clock. Each takes a place in every meter, or in none.
-- KEYS: two hashes for each meter. ARGV: how many purchases, and their lane; each meter (see limiter.c); and
-- then, for each scope that needs them, each purchase's subject.
-- Returns four numbers for each purchase that may not go on now: its own; the scope that makes it wait longest,
-- or DELAYED if it has a turn in a leaky bucket; the wait in ms; and for how long its like are sure to lose.
--#include algorithms.lua
--#include records.lua
--#include reserved.lua

local METER_ARGUMENTS, DELAYED, LONGEST_REST_MS = 7, -1, 50

local time = call('TIME')
local now = time[1] * 1000 + time[2] / 1000
local count, is_vip = tonumber(ARGV[1]), ARGV[2] == '1'

-- `rooms` has the subjects that are not known to have every place, and `left` those that have now taken some.
local function load_meter(n)
    local scope, name, size, span, reserved, vip_rate, first = unpack(ARGV, 3 + (n - 1) * METER_ARGUMENTS,
                                                                      2 + n * METER_ARGUMENTS)
    local meter = {young = KEYS[2 * n - 1], old = KEYS[2 * n], scope = tonumber(scope), algorithm = ALGORITHMS[name],
                   size = tonumber(size), span = tonumber(span), reserved = tonumber(reserved),
                   vip_rate = tonumber(vip_rate), rooms = {}, left = {},
                   subjects = first == '0' and {} or {unpack(ARGV, tonumber(first), first + count - 1)}}
    meter.records = load_records(meter, first == '0' and {WHOLE_SALE, CLAIM} or meter.subjects, now)
    if meter.reserved > 0 then load_claim(meter, now) end
    meter.records[CLAIM] = nil
    for subject, record in pairs(meter.records) do
        meter.rooms[subject] = meter.algorithm.room(meter, record, now)
    end
    for subject in pairs(meter.shut_out) do meter.rooms[subject] = 0 end
    return meter
end

local function store_meter(meter)
    local fields, n, last_room, last_before, after = {}, 0, nil, nil, nil
    for subject, room in pairs(meter.left) do
        local before = meter.records[subject]
        if room ~= last_room or before ~= last_before then -- Most are alike.
            last_room, last_before, after = room, before, meter.algorithm.note(meter, before, now, room)
        end
        fields[n + 1], fields[n + 2], n = subject, after, n + 2
    end
    if meter.claim then fields[n + 1], fields[n + 2] = CLAIM, bucket.note(nil, nil, now, meter.claim) end
    store_records(meter, fields)
end

-- A fast bucket's wait is too short to spare Redis anything. But nothing is lost by staying away while it fills,
-- so long as it does not overflow.
local function rest_after(meter, wait)
    if meter.algorithm ~= bucket and meter.algorithm ~= leaky then return wait end
    return max(wait, min(LONGEST_REST_MS, (meter.size - meter.reserved - 1) / 2 * meter.span / meter.size))
end

local meters, meter_count = {}, #KEYS / 2
for n = 1, meter_count do meters[n] = load_meter(n) end

local function find_longest_wait(i)
    local longest, slowest = 0, nil
    for n = 1, meter_count do
        local meter, wait = meters[n], 0
        local subject = meter.subjects[i] or WHOLE_SALE
        local room = meter.left[subject] or meter.rooms[subject]
        if meter.claim then
            wait = wait_with_claim(meter, is_vip, now, room or meter.size)
        elseif room and room < 1 then
            wait = meter.shut_out[subject] or meter.algorithm.wait(meter, meter.records[subject], now, room)
        end
        if wait > longest then longest, slowest = wait, meter end
    end
    return longest, slowest
end

-- Returns the delay.
local function take_places(i)
    local delay = 0
    for n = 1, meter_count do
        local meter = meters[n]
        local subject = meter.subjects[i] or WHOLE_SALE
        local room = meter.left[subject] or meter.rooms[subject] or meter.size
        meter.left[subject] = room - 1
        if is_vip and meter.claim and meter.claim >= 1 then meter.claim = meter.claim - 1 end
        if meter.algorithm == leaky then delay = max(delay, (meter.size - room) * meter.span / meter.size) end
    end
    return delay
end

local held, at, has_admitted = {}, 0, false
for i = 1, count do
    local wait, slowest = find_longest_wait(i)
    if slowest then
        held[at + 1], held[at + 2], held[at + 3] = i, slowest.scope, ceil(wait)
        held[at + 4], at = ceil(rest_after(slowest, wait)), at + 4
    else
        local delay = take_places(i)
        if delay >= 1 then held[at + 1], held[at + 2], held[at + 3], held[at + 4], at = i, DELAYED, delay, 0, at + 4 end
        has_admitted = true
    end
end

for n = 1, meter_count do
    if has_admitted then store_meter(meters[n]) end
    keep_records(meters[n])
end
return held
