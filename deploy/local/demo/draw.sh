# shellcheck shell=bash
# The demo's draw, which it checks from outside, as a buyer would.

DRAW_STOCK=10
DRAW_CROWD=1000
DRAW_OPEN_SECONDS=8

# On a slow machine some buyers come after the close. They join the line behind the draw, without a ticket.
draw_hold() {
    demo_step "A draw opens: $DRAW_STOCK units, and $DRAW_OPEN_SECONDS seconds to enter, in any order"
    api_put "$1" "$(jq -n --argjson stock "$DRAW_STOCK" --argjson seconds "$DRAW_OPEN_SECONDS" '{
        name: "The Winter Draw", currency: "CNY", entry: "draw", draw: {closes_at: (now + $seconds | todate)},
        items: [{sku: "ember", name: "Runner Ember", price: 129900, stock: $stock, image_url: "/shoe.svg"}]
    }')"
    say "  It commits to a secret, whose hash is $(api_public "$1" | jq -r .draw.commitment)"
    demo_send "$1" entrant "$DRAW_CROWD"

    demo_step "Waiting for the close, and for the winners' units to be reserved"
    demo_await "the draw" draw_is_served "$1"
    demo_await "every entry's place" draw_is_placed "$1"
}

draw_is_served() {
    [[ $(api_public "$1" | jq -r '"\(.draw.state) \(.items[0].serving)"') == "drawn $DRAW_STOCK" ]]
}

draw_is_placed() {
    api_orders "$1" | jq -e 'all(.place != null)' >/dev/null
}

# draw_verifier SALE: prints the words of the command that checks the draw, one to a line.
draw_verifier() {
    printf '%s\n' python3 "$ROOT/deploy/verify-draw" "$API_GATEWAY/v1/sales/$1" "$(shop_url)/draws/$1/entries"
}

# Fails unless the verifier, from the public sale and the shop's list alone, gives each entry the place that
# its order has, and the first places have the units.
draw_verify() {
    local verifier ranking orders
    mapfile -t verifier < <(draw_verifier "$1")
    ranking=$(no_proxy='*' "${verifier[@]}") || die "The draw has failed its check."
    orders=$(api_orders "$1")
    [[ $ranking == "$(jq -r 'map(select(.ticket)) | sort_by(.place)[] |
        "\(.place) \(.tier) \(.ticket) \(.quantity) \(.sku)"' <<<"$orders")" ]] ||
        die "The orders' places are not the draw's. The logs are in $STACK_DIR."
    jq -e --argjson stock "$DRAW_STOCK" 'all(.holds_units == (.place <= $stock))' <<<"$orders" >/dev/null ||
        die "The units have not gone to the first places. The logs are in $STACK_DIR."

    printf '\nThe verifier has recomputed the draw from the public sale and the list of entries:\n\n'
    printf '  %5s  %-32s  %-12s  %s\n' Place Ticket Buyer Order
    jq -r --argjson stock "$DRAW_STOCK" 'sort_by(.place)[] | select(.place | IN(1, 2, $stock, $stock + 1)) |
        [.place, .ticket // "-", .buyer, .status] | @tsv' <<<"$orders" |
        awk '{printf "  %5s  %-32s  %-12s  %s\n", $1, $2, $3, $4}'
    printf '\nThe draw is verified: all %s entries have their right places, and the first %s have won.\n' \
        "$(jq 'map(select(.ticket)) | length' <<<"$orders")" "$DRAW_STOCK"
}
