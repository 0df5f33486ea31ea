-- wrk script: one purchase for each token in a file, wrapping at its end.
--
--   wrk -t2 -c256 -d10s -s buyers.lua https://HOST/v1/sales/SALE/orders -- tokens=FILE threads=2
--
--   tokens=FILE    A buyer's token on each line
--   threads=N      As -t, so that each thread has buyers of its own. The default is 1
--   targets=FILE   Lines of a SKU and perhaps another sale's path, used in turn. The default is the URL's only item.
--                  Several SKUs with commas between them are one order
--   wait=true      Each buyer joins the waiting list if the item is sold out. The default is false
--
-- There is no response(): with one, wrk copies every reply into Lua and becomes the bottleneck.
local here = debug.getinfo(1, "S").source:match("^@(.-)[^/]*$")
local purchase = dofile(here .. "../../deploy/local/demo/purchase.lua")
dofile(here .. "totals.lua")

local tokens, targets = {}, {}

local function stop(problem)
  io.stderr:write("buyers.lua: ", problem, "\n")
  os.exit(2)
end

-- The first two words of each line that has any.
local function read_words(path)
  local file, problem = io.open(path)
  if not file then stop(problem) end
  return coroutine.wrap(function()
    for line in file:lines() do
      local first, second = line:gsub("^\239\187\191", ""):match("(%S+)%s*(%S*)")
      if first then coroutine.yield(first, second ~= "" and second or nil) end
    end
    file:close()
  end)
end

local function read_options(args)
  local options = { tokens = false, targets = false, threads = "1", wait = "false" }
  for _, argument in ipairs(args) do
    local name, value = argument:match("^(%a+)=(.+)$")
    if options[name] == nil then
      stop("`" .. argument .. "` is not tokens=FILE, threads=N, targets=FILE or wait=true")
    end
    options[name] = value
  end
  if not options.tokens then stop("tokens=FILE is required, after --") end
  if (tonumber(options.threads) or 0) < thread_number then stop("threads=N must be the same as wrk's -t") end
  if options.wait ~= "true" and options.wait ~= "false" then stop("wait= must be true or false") end
  return options
end

-- purchase.lua makes its requests with wrk.format, so this adds the member to each body.
local function ask_to_wait()
  local format = wrk.format
  wrk.format = function(method, path, headers, body)
    return format(method, path, headers, body and body:sub(1, -2) .. ',"wait":true}')
  end
end

function init(args)
  local options, count = read_options(args), 0
  for token in read_words(options.tokens) do
    if count % options.threads + 1 == thread_number then tokens[#tokens + 1] = token end
    count = count + 1
  end
  if #tokens == 0 then stop(options.tokens .. " has too few tokens") end
  if options.wait == "true" then ask_to_wait() end
  if not options.targets then return end
  local known = {}
  for sku, path in read_words(options.targets) do
    local name = sku .. (path or "")
    known[name] = known[name] or { sku = sku, path = path }
    targets[#targets + 1] = known[name]
  end
end

function request()
  sent = sent + 1
  return purchase(tokens[(sent - 1) % #tokens + 1], #targets > 0 and targets[(sent - 1) % #targets + 1])
end
