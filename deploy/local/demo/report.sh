# shellcheck shell=bash
# What the demo prints at the end.

# Counts the units three ways, and fails unless all three counts are what the demo should produce.
report_units() {
    local orders available held paid remaining ordered_held ordered_paid unordered
    orders=$(api_orders "$1")
    read -r available held paid <<<"$(api_ledger_counts "$1")"
    remaining=$(api_remaining "$1")
    ordered_held=$(report_units_in pending_payment <<<"$orders")
    ordered_paid=$(report_units_in paid <<<"$orders")
    unordered=$((DEMO_STOCK - $(jq 'map(select(.holds_units).quantity) | add // 0' <<<"$orders")))

    printf '\n%s purchases, %s accepted, %s orders, of which %s expired unpaid.\n\n' "$DEMO_SENT" \
        "$DEMO_ACCEPTED" "$(jq length <<<"$orders")" "$(report_units_in expired <<<"$orders")"
    printf '  %-18s %8s %16s %7s\n' \
        Units Ledger 'Order by order' Redis \
        Paid "$paid" "$ordered_paid" - \
        'Awaiting payment' "$held" "$ordered_held" - \
        Available "$available" "$unordered" "$remaining" \
        Total $((paid + held + available)) $((ordered_paid + ordered_held + unordered)) -

    local expected="$DEMO_PAYERS $DEMO_RETURNED 0"
    [[ "$paid $held $available" == "$expected" && "$ordered_paid $ordered_held $unordered" == "$expected" &&
        $remaining == 0 ]] || die "Some units are unaccounted for. The logs are in $STACK_DIR."
    printf '\nAll %s units are accounted for, and none was sold twice.\n' "$DEMO_STOCK"
}

report_audit() {
    local audit
    audit=$(api_merchant "/sales/$1/audit")
    printf 'The audit of each order, in Redis and the ledger: %s\n' "$(jq -c '{ok, problems}' <<<"$audit")"
    [[ $(jq .ok <<<"$audit") == true ]] || die "The audit has failed. The logs are in $STACK_DIR."
}

# report_units_in STATUS: reads the orders from standard input.
report_units_in() {
    jq --arg status "$1" 'map(select(.status == $status).quantity) | add // 0'
}

# Prints a command that reads the admin token, so that the token itself is never shown.
report_token_command() {
    if [[ $API_ADMIN_TOKEN == "$(kept admin-token)" ]]; then
        printf 'cat %q' "$STACK_DIR/kept/admin-token"
    elif [[ -n ${SECKILL_ADMIN_TOKEN_FILE-} ]]; then
        printf 'cat %q' "$SECKILL_ADMIN_TOKEN_FILE"
    else
        echo "echo \"\$SECKILL_ADMIN_TOKEN\""
    fi
}

# report_next_steps SOLD_OUT_SALE OPEN_SALE DROP DRAW
report_next_steps() {
    local stop verifier
    mapfile -t verifier < <(draw_verifier "$4")
    printf -v stop '%q down' "${STACK_COMMAND:-$0}"
    [[ $STACK_DIR == "$ROOT/.stack" ]] || printf -v stop 'STACK_DIR=%q %s' "$STACK_DIR" "$stop"
    cat <<END

The stack is still running, with a second sale that has units left. Look at it, buy one, see your
order, and then read the first sale as the shop:

  buyer='Authorization: Bearer $("$BIN_DIR/seckill-gateway" token alice)'
  shop="Authorization: Bearer \$($(report_token_command))"
  curl -s $API_GATEWAY/v1/sales/$2 | jq
  curl -s -H "\$buyer" -H 'Idempotency-Key: mine' -X POST $API_GATEWAY/v1/sales/$2/orders | jq
  curl -s -H "\$buyer" $API_GATEWAY/v1/sales/$2/orders | jq
  curl -s -H "\$shop" $API_MERCHANT/sales/$1 | jq

Check the draw yourself. It prints each entry's place, tier, ticket, quantity and SKU:

 $(printf ' %q' "${verifier[@]}") | sed -n 1,12p

Or use a browser. A drop opens in $DROP_COUNTDOWN_SECONDS seconds in the example shop, and the console shows it live:

  Storefront  $(drop_url "$3")
  The draw    $(drop_url "$4")
  Console     http://$(address_of worker-1)/console/
              Sign in with the admin token: $(report_token_command)

To stop it: $stop
END
}
