# shellcheck shell=bash
# The sale that the demo leaves running in the storefront, for the user to try.

DROP_COUNTDOWN_SECONDS=30

# A VIP takes the only pair of one item and never pays, so the user sees it sell out and then return.
drop_schedule() {
    api_put "$1" "$(jq -n --argjson countdown "$DROP_COUNTDOWN_SECONDS" '{
        name: "The Winter Drop", currency: "CNY", per_buyer_limit: 3, payment_seconds: 120,
        starts_at: (now + $countdown | todate), ends_at: (now + 12 * 3600 | todate),
        vip: {early_seconds: 600}, max_lines: 3, metadata: {shipping: "1200"},
        items: [
            {sku: "ember", name: "Runner Ember", price: 129900, stock: 500, image_url: "/shoe.svg"},
            {sku: "tide", name: "Runner Tide", price: 139900, stock: 2, image_url: "/shoe.svg#tide"},
            {sku: "moss", name: "Runner Moss", price: 189900, stock: 1, image_url: "/shoe.svg#moss"}
        ]}')"
    api_buy "$1" moss --vip early-bird
}

drop_url() {
    echo "$(shop_url)/?sale=$1"
}

# Opens a browser, if there is a desktop. The browser may outlive the demo, so it gets none of the secrets.
drop_open() {
    [[ -t 1 && -n ${DISPLAY-}${WAYLAND_DISPLAY-} ]] && command -v xdg-open >/dev/null || return 0
    (
        unset "${!SECKILL_@}"
        process_close_inherited
        setsid --fork xdg-open "$(drop_url "$1")"
    ) </dev/null >/dev/null 2>&1
}
