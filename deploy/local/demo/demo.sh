# shellcheck shell=bash
# The demo's story. Each step waits for a state, not for a time, so a slow machine ends with the same table.

source "$ROOT/deploy/local/demo/api.sh"
source "$ROOT/deploy/local/demo/draw.sh"
source "$ROOT/deploy/local/demo/drop.sh"
source "$ROOT/deploy/local/demo/report.sh"

DEMO_STOCK=1000
DEMO_PAYERS=700
DEMO_RETURNED=$((DEMO_STOCK - DEMO_PAYERS))
DEMO_FIRST_CROWD=100000
DEMO_SECOND_CROWD=10000
DEMO_PAYMENT_SECONDS=10
DEMO_PATIENCE_SECONDS=120

demo_run() {
    local sale
    sale=demo-$(date -u +%H%M%S)-$(new_secret | cut -c 1-4)
    DEMO_SENT=0 DEMO_ACCEPTED=0
    api_connect
    demo_rehearse "$sale-try"

    demo_step "Sale $sale opens: $DEMO_STOCK units, one a buyer, $DEMO_PAYMENT_SECONDS seconds to pay"
    api_put_sale "$sale" "$DEMO_STOCK" "$DEMO_PAYMENT_SECONDS"
    demo_crowd "$sale" early "$DEMO_FIRST_CROWD"

    demo_step "$DEMO_PAYERS of the winners pay"
    demo_pay "$sale"

    demo_step "The other $DEMO_RETURNED do not: waiting for their orders to expire"
    demo_await "the unpaid units to return" api_counts_are "$sale" "$DEMO_RETURNED" 0 "$DEMO_PAYERS"

    demo_step "Their units are on sale again"
    # Allow more time to pay, so that the new orders do not expire before the final count. Once the PUT has
    # answered, no gateway still says "sold out".
    api_put_sale "$sale" "$DEMO_STOCK" 900
    demo_crowd "$sale" late "$DEMO_SECOND_CROWD"
    # If the counts never settle, the table shows how they differ.
    demo_poll api_counts_are "$sale" 0 "$DEMO_RETURNED" "$DEMO_PAYERS" || true

    report_units "$sale"
    report_audit "$sale"

    draw_hold "$sale-draw"
    draw_verify "$sale-draw"
    report_audit "$sale-draw"

    drop_schedule "$sale-drop"
    report_next_steps "$sale" "$sale-try" "$sale-drop" "$sale-draw"
    drop_open "$sale-drop"
}

demo_step() {
    say
    say "$1"
}

demo_poll() {
    local deadline=$((SECONDS + DEMO_PATIENCE_SECONDS))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.25
    done
}

# demo_await WHAT COMMAND...
demo_await() {
    demo_poll "${@:2}" || die "Gave up waiting for $1. The logs are in $STACK_DIR."
}

# A program is ready before it has reached Kafka, so a crowd could come too early. One purchase that reaches
# the ledger proves the whole path. This sale stays open for the user to try.
demo_rehearse() {
    demo_step "Following one purchase from the gateway to the ledger"
    api_put_sale "$1" 100 900
    api_buy "$1" shoe-42 rehearsal
    demo_await "the first order" api_counts_are "$1" 99 1 0
}

# demo_crowd SALE NAME SIZE
demo_crowd() {
    demo_send "$@"
    demo_await "the ledger to write every order" api_has_buyers "$1" "$DEMO_ACCEPTED"
}

# demo_send SALE NAME SIZE: each buyer sends one purchase.
demo_send() {
    local tokens=$STACK_DIR/demo.tokens tally answered accepted
    say "  $3 different buyers arrive, on 256 connections"
    seq --format "$2-%.0f" "$3" | "$BIN_DIR/seckill-gateway" tokens >"$tokens"
    tally=$(wrk --threads 1 --connections 256 --duration 5m --timeout 5m \
        --script "$ROOT/deploy/local/demo/crowd.lua" "$API_GATEWAY/v1/sales/$1/orders" -- "$tokens" |
        sed -n 's/^tally //p')
    rm "$tokens"

    read -r answered accepted <<<"$tally"
    ((answered == $3)) || die "Some purchases were never answered. The logs are in $STACK_DIR."
    ((DEMO_SENT += answered, DEMO_ACCEPTED += accepted, 1))
}

# On a slow machine some orders have expired by now. Expired orders are paid last, and those late payments are
# accepted because the crowd has gone and the units are free.
demo_pay() {
    api_orders "$1" |
        jq -r --argjson payers "$DEMO_PAYERS" 'sort_by(.status != "pending_payment")[:$payers][].id' |
        api_pay
}
