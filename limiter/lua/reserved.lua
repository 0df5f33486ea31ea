-- The VIPs' share of a sale's meter. Their claim is a token bucket that fills at their share of the rate. A VIP
-- who has a claim may take any free place. Everyone else, a VIP past the share too, must leave those that the
-- algorithm holds for the claim. So what VIPs do not use goes to the others, and neither side starves.
local WHOLE_SALE, CLAIM = 'all', 'vip'

local function load_claim(meter, now)
    meter.claims = {size = meter.reserved, span = meter.reserved / meter.vip_rate}
    meter.claim = bucket.room(meter.claims, meter.records[CLAIM], now)
end

local function fits(meter, is_vip, record, now, room, claim)
    return room >= 1 + (is_vip and claim >= 1 and 0 or meter.algorithm.hold(meter, record, now, claim))
end

-- Room and claim both move with time, each algorithm's in its own way, so this searches. A span is enough.
local function wait_for_place(meter, is_vip, now, room_now)
    local record = meter.algorithm.note(meter, meter.records[WHOLE_SALE], now, room_now)
    local claim_record = bucket.note(nil, nil, now, meter.claim)
    local too_soon, enough = 0, min(ceil(meter.span), 2 ^ 50) -- Far past that, a half cannot be told from the whole.
    while enough - too_soon > 1 do
        local wait = floor((too_soon + enough) / 2)
        local room = meter.algorithm.room(meter, record, now + wait)
        local claim = bucket.room(meter.claims, claim_record, now + wait)
        if fits(meter, is_vip, record, now + wait, room, claim) then enough = wait else too_soon = wait end
    end
    return enough
end

-- The ms until the next purchase has a place, or 0. Once one has none, neither has the rest of the batch.
local function wait_with_claim(meter, is_vip, now, room)
    if meter.wait then return meter.wait end
    if room >= 1 + meter.reserved or fits(meter, is_vip, meter.records[WHOLE_SALE], now, room, meter.claim) then
        return 0
    end
    meter.wait = wait_for_place(meter, is_vip, now, room)
    return meter.wait
end
