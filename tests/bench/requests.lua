-- wrk script: the same request from each buyer in a file. An @ in the path stands for the request's number.
--
--   wrk -t1 -c256 -d10s -s requests.lua http://HOST/PATH -- FILE METHOD [BODY]
local here = debug.getinfo(1, "S").source:match("^@(.-)[^/]*$")
dofile(here .. "totals.lua")

local tokens, path, method, body = {}, nil, nil, nil

function init(args)
  for token in io.lines(args[1]) do tokens[#tokens + 1] = "Bearer " .. token end
  path, method, body = wrk.path, args[2], args[3]
end

function request()
  sent = sent + 1
  local headers = { Authorization = tokens[(sent - 1) % #tokens + 1], ["Idempotency-Key"] = body and "first" }
  return wrk.format(method, (path:gsub("@", sent)), headers, body)
end
