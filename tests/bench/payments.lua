-- wrk script: the shop reports a payment for each order in a file.
--
--   wrk -t1 -c256 -d10s -s payments.lua http://HOST -- FILE TOKEN
local here = debug.getinfo(1, "S").source:match("^@(.-)[^/]*$")
dofile(here .. "totals.lua")

local orders, headers = {}, { ["Content-Type"] = "application/json" }

function init(args)
  for id in io.lines(args[1]) do orders[#orders + 1] = id end
  headers.Authorization = "Bearer " .. args[2]
end

function request()
  sent = sent + 1
  local id = orders[(sent - 1) % #orders + 1]
  return wrk.format("POST", "/admin/v1/orders/" .. id .. "/pay", headers, '{"payment_id":"pi_' .. id .. '"}')
end
