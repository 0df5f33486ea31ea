# shellcheck shell=bash
# The calls that the demo makes to the two APIs.

shop_connect() {
    settings_check_instance gateway-1
    settings_check_instance worker-1
    settings_export
    SHOP_GATEWAY=http://$(address_of gateway-1)
    SHOP_MERCHANT=http://$(address_of worker-1)/admin/v1
    SHOP_ADMIN_TOKEN=${SECKILL_ADMIN_TOKEN:-$(<"$SECKILL_ADMIN_TOKEN_FILE")}
}

# shop_call URL [CURL_OPTION...]: every call here is safe to repeat, so curl retries 429 and 503.
shop_call() {
    local reply
    reply=$(mktemp "$STACK_DIR/reply.XXXXXX") # Only in a file does curl discard the attempts that failed.
    local_curl --show-error --fail-with-body --max-time 30 --retry 30 --output "$reply" "$@" ||
        die "$1 answered: $(cat "$reply" && rm "$reply")"
    cat "$reply" && rm "$reply"
}

# shop_merchant PATH [CURL_OPTION...]: the token stays off the command line, where any user could read it.
shop_merchant() {
    shop_call "$SHOP_MERCHANT$1" --header @- "${@:2}" <<<"Authorization: Bearer $SHOP_ADMIN_TOKEN"
}

# shop_put_sale SALE STOCK PAYMENT_SECONDS
shop_put_sale() {
    local definition
    definition=$(jq -n --argjson stock "$2" --argjson seconds "$3" \
        '{currency: "CNY", payment_seconds: $seconds,
          items: [{sku: "shoe-42", price: 129900, stock: $stock}]}')
    shop_merchant "/sales/$1" --request PUT --header 'Content-Type: application/json' \
        --data "$definition" >/dev/null
}

# shop_buy SALE BUYER
shop_buy() {
    shop_call "$SHOP_GATEWAY/v1/sales/$1/orders" --request POST --header 'Idempotency-Key: first' \
        --header "Authorization: Bearer $("$BIN_DIR/seckill-gateway" token "$2")" >/dev/null
}

# Pays the orders whose ids are on standard input, with one curl for all.
shop_pay() {
    local order separator=
    while read -r order; do
        cat <<END
$separator
url = "$SHOP_MERCHANT/orders/$order/pay"
header = "Authorization: Bearer $SHOP_ADMIN_TOKEN"
header = "Content-Type: application/json"
data = {"payment_id":"pay-$order"}
noproxy = "*"
max-time = 30
retry = 30
fail
END
        separator=next
    done | local_curl --show-error --fail-early --config - >/dev/null || die "A payment failed."
}

# Prints all of a sale's orders as one JSON array.
shop_orders() {
    local page after=()
    while true; do
        page=$(shop_merchant /orders --get --data "sale=$1" --data limit=1000 "${after[@]}")
        jq '.orders[]' <<<"$page"
        after=(--data-urlencode "after=$(jq -er .next <<<"$page")") || break
    done | jq --slurp .
}

# Prints the units that are available, held and paid according to the ledger.
shop_ledger_counts() {
    shop_merchant "/sales/$1" | jq -r '.items[0] | "\(.available) \(.held) \(.paid)"'
}

# Prints the units that are available according to Redis.
shop_remaining() {
    shop_call "$SHOP_GATEWAY/v1/sales/$1" | jq '.items[0].remaining'
}

# shop_counts_are SALE AVAILABLE HELD PAID
shop_counts_are() {
    [[ $(shop_ledger_counts "$1") == "$2 $3 $4" && $(shop_remaining "$1") == "$2" ]]
}

# shop_has_buyers SALE AT_LEAST
shop_has_buyers() {
    shop_merchant "/sales/$1" | jq -e --argjson least "$2" '.buyers >= $least' >/dev/null
}
