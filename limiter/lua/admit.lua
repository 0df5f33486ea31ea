#!lua
-- Token buckets, on Redis's clock. A request takes one token from every rule, or from none.
-- KEYS: two hashes for each rule. ARGV: each rule's scope, rate and burst; the number of requests; and, if
-- any rule is for buyers, each request's buyer tag.
-- Returns, for each refused request: its number, the scope of the rule that makes it wait longest, and that
-- wait in milliseconds.
--
-- A full bucket needs no record, and any bucket left alone for burst / rate is full. So each rule writes to
-- a young hash, which after a few such times replaces the old one; the old one matters only for the first.
-- Memory follows recent buyers, and a batch costs a few commands instead of a key with an expiry for each.
local call, pack, unpack_record, min = redis.call, struct.pack, struct.unpack, math.min
local LONGEST_PERIOD_MS = 366 * 24 * 3600 * 1000
local WHOLE_SALE, NO_RECORDS = {'all'}, {}

local time = call('TIME')
local now = time[1] * 1000 + time[2] / 1000
local rule_count = #KEYS / 2
local request_count, buyers = tonumber(ARGV[3 * rule_count + 1]), {unpack(ARGV, 3 * rule_count + 2)}

local function rotate(rule)
    local born = tonumber(call('HGET', rule.young, 'born'))
    if born and now - born < rule.period then return born end
    if born then
        call('UNLINK', rule.old)
        call('RENAME', rule.young, rule.old)
    end
    return math.floor(now)
end

-- `tokens` has the level of each bucket that is not known to be full.
local function load_rule(n)
    local rate, burst = ARGV[3 * n - 1] / 1000, tonumber(ARGV[3 * n])
    local rule = {young = KEYS[2 * n - 1], old = KEYS[2 * n], rate = rate, burst = burst, tokens = {},
                  scope = ARGV[3 * n - 2], is_shared = ARGV[3 * n - 2] == 'sale',
                  period = min(math.ceil(3 * burst / rate) + 1000, LONGEST_PERIOD_MS)}
    rule.born = rotate(rule)

    local subjects = rule.is_shared and WHOLE_SALE or buyers
    local young = call('HMGET', rule.young, unpack(subjects))
    local is_old_of_use = now - rule.born <= burst / rate + 1 and call('EXISTS', rule.old) == 1
    local old = is_old_of_use and call('HMGET', rule.old, unpack(subjects)) or NO_RECORDS
    for i = 1, #subjects do
        local record = young[i] or old[i]
        if record then
            local left, at = unpack_record('<dd', record)
            rule.tokens[subjects[i]] = min(burst, left + math.max(0, now - at) * rate)
        end
    end
    return rule
end

local function store_rule(rule)
    local fields, n, last_left, record = {'born', rule.born}, 2, nil, nil
    for subject, left in pairs(rule.tokens) do
        if left ~= last_left then last_left, record = left, pack('<dd', left, now) end -- Most are alike.
        fields[n + 1], fields[n + 2], n = subject, record, n + 2
    end
    call('HSET', rule.young, unpack(fields))
    call('PEXPIRE', rule.young, 3 * rule.period)
end

local rules, refusals = {}, {}
for n = 1, rule_count do rules[n] = load_rule(n) end

for i = 1, request_count do
    local buyer, longest, slowest = buyers[i], 0, nil
    for n = 1, rule_count do
        local rule = rules[n]
        local level = rule.tokens[rule.is_shared and 'all' or buyer]
        if level and level < 1 and (1 - level) / rule.rate > longest then
            longest, slowest = (1 - level) / rule.rate, rule.scope
        end
    end
    if slowest then
        local at = #refusals
        refusals[at + 1], refusals[at + 2], refusals[at + 3] = i, slowest, math.ceil(longest)
    else
        for n = 1, rule_count do
            local rule = rules[n]
            local tokens, subject = rule.tokens, rule.is_shared and 'all' or buyer
            tokens[subject] = (tokens[subject] or rule.burst) - 1
        end
    end
end

if #refusals < 3 * request_count then
    for n = 1, rule_count do store_rule(rules[n]) end
end
return refusals
