#!lua
-- Token buckets, on Redis's clock. A request takes one token from every rule, or from none.
-- KEYS: two hashes for each rule. ARGV: each rule's scope, rate and burst, and then one buyer tag a request.
-- Returns, for each refused request: its number, the number of the rule that makes it wait longest, and that
-- wait in milliseconds.
--
-- A full bucket needs no record, and any bucket left alone for burst / rate is full. So each rule writes to
-- a young hash, which after that time replaces the old one. Memory follows recent buyers, and a batch costs
-- a few commands instead of a key with an expiry for each.
local call, pack, unpack_record, min = redis.call, struct.pack, struct.unpack, math.min
local LONGEST_PERIOD_MS = 366 * 24 * 3600 * 1000

local time = call('TIME')
local now = time[1] * 1000 + time[2] / 1000
local rule_count = #KEYS / 2
local buyers = {unpack(ARGV, 3 * rule_count + 1)}

local function rotate(rule)
    local born = tonumber(call('HGET', rule.young, 'born'))
    if born and now - born < rule.period then return born end
    if born then
        call('UNLINK', rule.old)
        call('RENAME', rule.young, rule.old)
    end
    return math.floor(now)
end

local function load_rule(n)
    local rate, burst = ARGV[3 * n - 1] / 1000, tonumber(ARGV[3 * n])
    local rule = {young = KEYS[2 * n - 1], old = KEYS[2 * n], rate = rate, spent = {}, tokens = {},
                  shared = ARGV[3 * n - 2] == 'sale' and 'all',
                  period = min(math.ceil(burst / rate) + 1000, LONGEST_PERIOD_MS)}
    rule.born = rotate(rule)

    local subjects, tokens = rule.shared and {rule.shared} or buyers, rule.tokens
    local young, old = call('HMGET', rule.young, unpack(subjects)), call('HMGET', rule.old, unpack(subjects))
    for i = 1, #subjects do
        local record, level = young[i] or old[i], burst
        if record then
            local left, at = unpack_record('<dd', record)
            level = min(burst, left + math.max(0, now - at) * rate)
        end
        tokens[subjects[i]] = level
    end
    return rule
end

local function store_rule(rule)
    local fields, n, records = {'born', rule.born}, 2, {}
    for subject, left in pairs(rule.spent) do
        records[left] = records[left] or pack('<dd', left, now) -- Most buyers are new, and so alike.
        fields[n + 1], fields[n + 2], n = subject, records[left], n + 2
    end
    if n == 2 then return end
    call('HSET', rule.young, unpack(fields))
    call('PEXPIRE', rule.young, 3 * rule.period)
end

local rules, refusals = {}, {}
for n = 1, rule_count do rules[n] = load_rule(n) end

for i = 1, #buyers do
    local buyer, longest, slowest = buyers[i], 0, nil
    for n = 1, rule_count do
        local rule = rules[n]
        local wait = (1 - rule.tokens[rule.shared or buyer]) / rule.rate
        if wait > longest then longest, slowest = wait, n end
    end
    if slowest then
        local at = #refusals
        refusals[at + 1], refusals[at + 2], refusals[at + 3] = i, slowest, math.ceil(longest)
    else
        for n = 1, rule_count do
            local rule = rules[n]
            local subject = rule.shared or buyer
            local left = rule.tokens[subject] - 1
            rule.tokens[subject], rule.spent[subject] = left, left
        end
    end
end

for n = 1, rule_count do store_rule(rules[n]) end
return refusals
