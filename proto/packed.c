#include "proto/packed.h"

#include "common/base/alloc.h"
#include "proto/metadata.h"

enum { METADATA_LENGTH_BYTES = 2, UNITS_BYTES = 4 };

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

static void pack_order_lines(const struct order *order, struct buffer *out) {
    size_t start = out->len;
    for (size_t i = 0; i < order_line_count(order); i++) {
        struct order_line line = order_line(order, i);
        struct packed_order_line packed;
        FIELD_SET(packed.quantity, line.quantity);
        FIELD_SET(packed.kept, line.kept);
        FIELD_SET(packed.price, line.price);
        FIELD_SET(packed.sku, strlen(line.sku));
        buffer_add(out, slice_bytes(&packed, sizeof packed));
        buffer_add(out, slice_of(line.sku));
    }
    pack_integer(out, (int64_t)(out->len - start), LINES_LENGTH_BYTES);
}

static void pack_details(const struct order *order, struct buffer *out) {
    for (size_t i = 0; i < order->payment_count; i++) {
        pack_integer(out, order->payments[i].reason, 1);
        pack_integer(out, order->payments[i].is_awaited, 1);
    }
    pack_integer(out, (int64_t)order_line_count(order), 1);
    pack_integer(out, (int64_t)order->adjustment_count, 1);
    pack_integer(out, (int64_t)order->refund_count, 1);
    pack_slice(out, slice_of(order->metadata != NULL ? order->metadata : ""), METADATA_LENGTH_BYTES);
    for (size_t i = 0; i < order->adjustment_count; i++) {
        pack_slice(out, slice_of(order->adjustments[i].name), 1);
        pack_integer(out, order->adjustments[i].amount, sizeof(int64_t));
    }
    for (size_t i = 0; i < order->refund_count; i++) {
        const struct refund *refund = &order->refunds[i];
        pack_slice(out, slice_of(refund->id), 1);
        pack_integer(out, (int64_t)refund->payment, 1);
        pack_integer(out, refund->amount, AMOUNT_BYTES);
        pack_integer(out, refund->at_ms, TIME_BYTES);
        for (size_t j = 0; j < order_line_count(order); j++)
            pack_integer(out, refund->restocked.of[j], UNITS_BYTES);
    }
    pack_order_lines(order, out);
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
    bool has_line = needs_line(order),
         has_details = order_has_details(order) || !order_has_inferable_reasons(order);
    struct packed_head head;
    FIELD_SET(head.created_at, order->created_at_ms);
    FIELD_SET(head.version, order->version);
    FIELD_SET(head.holding,
              order_holding(order) + has_line * PACKED_WITH_LINE + has_details * PACKED_WITH_DETAILS);
    FIELD_SET(head.quantity, order_is_cart(order) ? order->cart->quantity : order->quantity);
    FIELD_SET(head.sku, sku.len);
    buffer_add(out, slice_bytes(&head, sizeof head));
    buffer_add(out, sku);
    pack_integer(out, order->amount, AMOUNT_BYTES);
    buffer_add(out, slice_bytes(order->currency, CURRENCY_SIZE - 1));
    pack_slice(out, slice_of(order->buyer), 1);
    if (order->version > 0) pack_state(order, out);
    if (has_details) pack_details(order, out);
    if (has_line) pack_line(order, out);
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

static int32_t check_units(struct unpacker *in, int64_t units, int64_t most) {
    in->failed |= units > most;
    return units > most ? 0 : (int32_t)units;
}

/* The order has the SKU and quantity of the head, which must be those of the first line. */
static void unpack_order_lines(struct unpacker *in, struct order *order, size_t count) {
    struct cart_line lines[CART_MAX_LINES];
    size_t start_len = in->rest.len;
    for (size_t i = 0; i < count; i++) {
        struct packed_order_line packed;
        unpack_bytes(in, &packed, sizeof packed);
        struct slice sku = unpack_slice(in, (size_t)FIELD_GET(packed.sku));
        in->failed |= !sku_is_valid(sku) || !slice_copy(sku, lines[i].sku, sizeof lines[i].sku);
        lines[i].quantity = check_units(in, FIELD_GET(packed.quantity), ORDER_MAX_QUANTITY);
        lines[i].price = FIELD_GET(packed.price);
        order->restocked.of[i] =
            (int32_t)lines[i].quantity - check_units(in, FIELD_GET(packed.kept), lines[i].quantity);
    }
    int64_t len = (int64_t)(start_len - in->rest.len);
    in->failed |= unpack_integer(in, LINES_LENGTH_BYTES) != len || count == 0;
    if (in->failed) return;
    in->failed = strcmp(lines->sku, order->sku) != 0 || lines->quantity != order->quantity;
    order_set_lines(order, lines, count);
}

static void unpack_details(struct unpacker *in, struct order *order) {
    for (size_t i = 0; i < order->payment_count; i++) {
        order->payments[i].reason = (enum payment_reason)unpack_choice(in, PAYMENT_REASON_COUNT);
        order->payments[i].is_awaited = unpack_choice(in, 2);
    }
    size_t line_count = (size_t)unpack_choice(in, CART_MAX_LINES + 1);
    int adjustment_count = unpack_choice(in, ORDER_MAX_ADJUSTMENTS + 1);
    int refund_count = unpack_choice(in, order->payment_count > 0 ? ORDER_MAX_REFUNDS + 1 : 1);
    struct slice metadata = unpack_slice(in, (size_t)unpack_integer(in, METADATA_LENGTH_BYTES));
    in->failed |= metadata.len > 0 && !metadata_is_readable(metadata);
    if (metadata.len > 0) order->metadata = must(strndup(metadata.data, metadata.len));
    while (adjustment_count-- > 0) {
        struct adjustment *adjustment = order_add_adjustment(order);
        unpack_string(in, adjustment->name, sizeof adjustment->name);
        int64_t amount = unpack_integer(in, sizeof(int64_t));
        in->failed |= amount < -JSON_MAX_INTEGER || amount > JSON_MAX_INTEGER;
        adjustment->amount = in->failed ? 0 : amount;
    }
    while (refund_count-- > 0) {
        struct refund *refund = order_add_refund(order);
        unpack_string(in, refund->id, sizeof refund->id);
        refund->payment = (size_t)unpack_choice(in, (int)order->payment_count);
        refund->amount = unpack_integer(in, AMOUNT_BYTES);
        refund->at_ms = unpack_integer(in, TIME_BYTES);
        for (size_t i = 0; i < line_count; i++)
            refund->restocked.of[i] = check_units(in, unpack_integer(in, UNITS_BYTES), ORDER_MAX_QUANTITY);
    }
    unpack_order_lines(in, order, line_count);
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
    bool has_line = FIELD_GET(head.holding) & PACKED_WITH_LINE;
    bool has_details = FIELD_GET(head.holding) & PACKED_WITH_DETAILS;
    int64_t holding = FIELD_GET(head.holding) & ~(PACKED_WITH_LINE | PACKED_WITH_DETAILS);
    order->cart = NULL;
    order->cart_count = 0;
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
    if (has_details) {
        unpack_details(in, order);
    } else {
        order_infer_restocked(order);
        order_infer_reasons(order);
    }
    if (has_line) unpack_line(in, order);
}
