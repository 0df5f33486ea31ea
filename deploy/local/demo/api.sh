# shellcheck shell=bash
# The calls that the demo makes to the two APIs.

api_connect() {
    settings_check_instance gateway-1
    settings_check_instance worker-1
    settings_export
    API_GATEWAY=http://$(address_of gateway-1)
    API_MERCHANT=http://$(address_of worker-1)/admin/v1
    API_ADMIN_TOKEN=${SECKILL_ADMIN_TOKEN:-$(<"$SECKILL_ADMIN_TOKEN_FILE")}
}

# api_call URL [CURL_OPTION...]: every call here is safe to repeat, so curl retries 429 and 503.
api_call() {
    local reply
    # curl discards a failed attempt's output only when it writes to a file.
    reply=$(mktemp "$STACK_DIR/reply.XXXXXX")
    local_curl --show-error --fail-with-body --max-time 30 --retry 30 --output "$reply" "$@" ||
        die "$1 answered: $(cat "$reply" && rm "$reply")"
    cat "$reply" && rm "$reply"
}

# api_merchant PATH [CURL_OPTION...]: the token stays off the command line, where any user could read it.
api_merchant() {
    api_call "$API_MERCHANT$1" --header @- "${@:2}" <<<"Authorization: Bearer $API_ADMIN_TOKEN"
}

# api_put SALE DEFINITION
api_put() {
    api_merchant "/sales/$1" --request PUT --header 'Content-Type: application/json' --data "$2" >/dev/null
}

# api_put_sale SALE STOCK PAYMENT_SECONDS
api_put_sale() {
    api_put "$1" "$(jq -n --argjson stock "$2" --argjson seconds "$3" \
        '{currency: "CNY", payment_seconds: $seconds,
          items: [{sku: "shoe-42", price: 129900, stock: $stock}]}')"
}

# api_buy SALE SKU [--vip] BUYER
api_buy() {
    api_call "$API_GATEWAY/v1/sales/$1/orders" --data "{\"sku\": \"$2\"}" --header 'Idempotency-Key: first' \
        --header "Authorization: Bearer $("$BIN_DIR/seckill-gateway" token "${@:3}")" >/dev/null
}

# Pays the orders whose ids are on standard input, with one curl for all.
api_pay() {
    local order separator=
    while read -r order; do
        cat <<END
$separator
url = "$API_MERCHANT/orders/$order/pay"
header = "Authorization: Bearer $API_ADMIN_TOKEN"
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
api_orders() {
    local page after=()
    while true; do
        page=$(api_merchant /orders --get --data "sale=$1" --data limit=1000 "${after[@]}")
        jq '.orders[]' <<<"$page"
        after=(--data-urlencode "after=$(jq -er .next <<<"$page")") || break
    done | jq --slurp .
}

# Prints the units that are available, held and paid according to the ledger.
api_ledger_counts() {
    api_merchant "/sales/$1" | jq -r '.items[0] | "\(.available) \(.held) \(.paid)"'
}

api_public() {
    api_call "$API_GATEWAY/v1/sales/$1"
}

# Prints the units that are available according to Redis.
api_remaining() {
    api_public "$1" | jq '.items[0].remaining'
}

# api_counts_are SALE AVAILABLE HELD PAID
api_counts_are() {
    [[ $(api_ledger_counts "$1") == "$2 $3 $4" && $(api_remaining "$1") == "$2" ]]
}

# api_has_buyers SALE AT_LEAST
api_has_buyers() {
    api_merchant "/sales/$1" | jq -e --argjson least "$2" '.buyers >= $least' >/dev/null
}
