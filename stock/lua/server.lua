-- Names this run of this Redis. Whatever was written under another name may have lost its latest writes, in a
-- restart or a failover. Asking here, rather than at connect, also holds behind a proxy.
local function server_id()
    return string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
end

local function now_ms()
    local time = redis.call('TIME')
    return time[1] * 1000 + math.floor(time[2] / 1000)
end
