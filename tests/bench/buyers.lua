-- wrk script: one purchase per line of the token file given after "--", wrapping at its end.
-- There is no response(): with one, wrk copies every reply into Lua and becomes the bottleneck.
local here = debug.getinfo(1, "S").source:match("^@(.-)[^/]*$")
local purchase = dofile(here .. "../../deploy/local/demo/purchase.lua")

local tokens = {}
sent = 0 -- Global, so that done() can read it from the thread.

function init(args)
  for token in io.lines(args[1]) do
    tokens[#tokens + 1] = token
  end
end

function request()
  sent = sent + 1
  return purchase(tokens[(sent - 1) % #tokens + 1])
end

local threads = {}

function setup(thread)
  threads[#threads + 1] = thread
end

-- The last line of the output is JSON.
function done(summary, latency)
  local errors, all_sent = summary.errors, 0
  for _, thread in ipairs(threads) do
    all_sent = all_sent + thread:get("sent")
  end
  print(string.format(
    '{"sent":%d,"replies":%d,"refusals":%d,"failures":%d,'
      .. '"reply_bytes":%d,"duration_us":%d,"p50_us":%d,"p99_us":%d}',
    all_sent, summary.requests, errors.status, errors.connect + errors.read + errors.write + errors.timeout,
    summary.bytes, summary.duration, latency:percentile(50), latency:percentile(99)))
end
