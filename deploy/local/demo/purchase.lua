-- For wrk scripts: returns a function that makes the purchase of the buyer with a given token. What it
-- returns is valid until the next call, which is enough, as wrk copies it at once.
--
-- LuaJIT interns every string by a hash of a few of its bytes. Requests that differ only in the token
-- can all collide, and then making 100,000 of them takes minutes. So there is one string for each length
-- of token, and the token is written into it.
local ffi = require "ffi"

local templates = {}

local function new_template(token_length)
  local blank = string.rep("?", token_length)
  local text = wrk.format("POST", nil, {
    ["Authorization"] = "Bearer " .. blank,
    ["Content-Type"] = "application/json",
    ["Idempotency-Key"] = "first", -- Keys are scoped to the buyer.
  }, '{"quantity":1}')
  return { text = text, token = ffi.cast("char *", text) + text:find(blank, 1, true) - 1 }
end

return function(token)
  local template = templates[#token] or new_template(#token)
  templates[#token] = template
  ffi.copy(template.token, token, #token)
  return template.text
end
