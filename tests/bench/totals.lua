-- What the benchmark's wrk scripts share: each counts its requests in `sent`, and ends by printing the totals.
sent = 0 -- Global, so that done() can read it from the thread.

local threads = {}

function setup(thread)
  threads[#threads + 1] = thread
  thread:set("thread_number", #threads)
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
