-- For wrk scripts: returns a function that builds a purchase request from a buyer's token and, optionally, a
-- target with a `sku`, or several with commas, and a `path`. The request is valid only until the next call, which is enough because
-- wrk copies it at once.
--
-- LuaJIT interns every string by a hash of a few of its bytes. Requests that differ only in the token
-- can all collide, and then making 100,000 of them takes minutes. So a target has one string for each length
-- of token, and the token is written into it.
local ffi = require "ffi"

local only_item = {}

local function body_for(skus)
  if not skus then return '{"quantity":1}' end
  local lines, count = skus:gsub("[^,]+", '{"sku":"%0","quantity":1}')
  return count == 1 and lines or '{"lines":[' .. lines .. "]}"
end

local function new_template(token_length, target)
  local blank = string.rep("?", token_length)
  local text = wrk.format("POST", target.path, {
    ["Authorization"] = "Bearer " .. blank,
    ["Content-Type"] = "application/json",
    ["Idempotency-Key"] = "first", -- Keys are scoped to the buyer.
  }, body_for(target.sku))
  return { text = text, token = ffi.cast("char *", text) + text:find(blank, 1, true) - 1 }
end

return function(token, target)
  target = target or only_item
  local template = target[#token] or new_template(#token, target)
  target[#token] = template
  ffi.copy(template.token, token, #token)
  return template.text
end
