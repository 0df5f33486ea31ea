-- wrk script: the same request from each buyer in a file. An @ in the path stands for the request's number.
--
--   wrk -t1 -c256 -d10s -s requests.lua http://HOST/PATH -- FILE METHOD [BODY]
--
-- Requests are written in place, for the reason that deploy/local/demo/purchase.lua gives.
local here = debug.getinfo(1, "S").source:match("^@(.-)[^/]*$")
dofile(here .. "totals.lua")
local ffi = require "ffi"

local NUMBER = "@@@@@@@@"
local tokens, templates = {}, {}

local function find_in(text, blank)
  local at = text:find(blank, 1, true)
  return at and ffi.cast("char *", text) + at - 1
end

local function new_template(token_length, method, body)
  local blank = string.rep("|", token_length)
  local headers = { Authorization = "Bearer " .. blank, ["Idempotency-Key"] = body and "first" }
  local text = wrk.format(method, (wrk.path:gsub("@", NUMBER)), headers, body)
  return { text = text, token = find_in(text, blank), number = find_in(text, NUMBER) }
end

function init(args)
  for token in io.lines(args[1]) do
    tokens[#tokens + 1] = token
    templates[#token] = templates[#token] or new_template(#token, args[2], args[3])
  end
end

function request()
  sent = sent + 1
  local token = tokens[(sent - 1) % #tokens + 1]
  local template = templates[#token]
  ffi.copy(template.token, token, #token)
  if template.number then ffi.copy(template.number, ("%08d"):format(sent), #NUMBER) end
  return template.text
end
