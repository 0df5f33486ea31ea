#include "proto/packed.h"

_Static_assert(PACKED_EXPIRED == ORDER_EXPIRED, "Lua reads the status");

static bool needs_line(const struct order *order) {
    return order->status == ORDER_WAITING || order->place != PLACE_NONE || order->tier != TIER_NONE ||
           order->is_given_up;
}

static void pack_state(const struct order *order, struct buffer *out) {
    pack_integer(out, order->status, 1);
    pack_integer(out, order->reason, 1);
    pack_integer(out, order->updated_at_ms, TIME_BYTES);
    pack_integer(out, order->pay_by_ms + 1, TIME_BYTES);
    pack_integer(out, (int64_t)order->payment_count, 1);
    for (size_t i = 0; i < order->payment_count; i++) {
        const struct payment *payment = &order->payments[i];
        pack_slice(out, slice_of(payment->id), 1);
        pack_integer(out, payment->status, 1);
        pack_integer(out, payment->amount + 1, AMOUNT_BYTES);
        pack_integer(out, payment->at_ms, TIME_BYTES);
    }
}

static void pack_line(const struct order *order, struct buffer *out) {
    struct packed_line line;
    FIELD_SET(line.place, order->place);
    FIELD_SET(line.tier, order->tier);
    FIELD_SET(line.was_served, order_was_served(order));
    FIELD_SET(line.is_given_up, order->is_given_up);
    buffer_add(out, slice_bytes(&line, sizeof line));
}

void order_pack(const struct order *order, struct buffer *out) {
    struct slice sku = slice_of(order->sku);
    struct packed_head head;
    FIELD_SET(head.created_at, order->created_at_ms);
    FIELD_SET(head.version, order->version);
    FIELD_SET(head.holding, order_holding(order) + (needs_line(order) ? PACKED_WITH_LINE : 0));
    FIELD_SET(head.quantity, order->quantity);
    FIELD_SET(head.sku, sku.len);
    buffer_add(out, slice_bytes(&head, sizeof head));
    buffer_add(out, sku);
    pack_integer(out, order->amount, AMOUNT_BYTES);
    buffer_add(out, slice_bytes(order->currency, CURRENCY_SIZE - 1));
    pack_slice(out, slice_of(order->buyer), 1);
    if (order->version > 0) pack_state(order, out);
    if (needs_line(order)) pack_line(order, out);
}

static void unpack_state(struct unpacker *in, struct order *order) {
    order->status = (enum order_status)unpack_choice(in, ORDER_STATUS_COUNT);
    order->reason = (enum order_reason)unpack_choice(in, REASON_COUNT);
    order->updated_at_ms = unpack_integer(in, TIME_BYTES);
    order->pay_by_ms = unpack_integer(in, TIME_BYTES) - 1;
    for (int left = unpack_choice(in, ORDER_MAX_PAYMENTS + 1); left > 0; left--) {
        struct payment *payment = order_add_payment(order);
        unpack_string(in, payment->id, sizeof payment->id);
        payment->status = (enum payment_status)unpack_choice(in, PAYMENT_STATUS_COUNT);
        payment->amount = unpack_integer(in, AMOUNT_BYTES) - 1;
        payment->at_ms = unpack_integer(in, TIME_BYTES);
    }
}

static void unpack_line(struct unpacker *in, struct order *order) {
    struct packed_line line;
    unpack_bytes(in, &line, sizeof line);
    order->place = FIELD_GET(line.place);
    order->tier = (enum tier)(FIELD_GET(line.tier) % TIER_COUNT);
    order->is_given_up = FIELD_GET(line.is_given_up) == 1;
    in->failed |= FIELD_GET(line.tier) != order->tier || FIELD_GET(line.is_given_up) != order->is_given_up ||
                  FIELD_GET(line.was_served) != order_was_served(order);
}

void order_unpack(struct unpacker *in, struct order *order) {
    struct packed_head head;
    unpack_bytes(in, &head, sizeof head);
    bool has_line = FIELD_GET(head.holding) >= PACKED_WITH_LINE;
    int64_t holding = FIELD_GET(head.holding) - (has_line ? PACKED_WITH_LINE : 0);
    order_set_queued(order, FIELD_GET(head.created_at));
    order->version = FIELD_GET(head.version);
    order->holds_units = holding != HOLDING_NOTHING;
    if (holding == HOLDING_WAITING) order_set_waiting(order, TIER_NONE);
    order->quantity = FIELD_GET(head.quantity);
    order->sku[0] = '\0';
    bool has_sku = slice_copy(unpack_slice(in, (size_t)FIELD_GET(head.sku)), order->sku, sizeof order->sku);
    in->failed |= holding >= (has_line ? HOLDING_COUNT : HOLDING_WAITING) || !has_sku;

    order->amount = unpack_integer(in, AMOUNT_BYTES);
    slice_copy(unpack_slice(in, CURRENCY_SIZE - 1), order->currency, sizeof order->currency);
    unpack_string(in, order->buyer, sizeof order->buyer);
    if (order->version > 0) unpack_state(in, order);
    if (has_line) unpack_line(in, order);
}
