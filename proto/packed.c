#include "proto/packed.h"

enum { TIME_BYTES = 6, AMOUNT_BYTES = 7, VERSION_BYTES = 4, QUANTITY_BYTES = 4 };

void order_pack(const struct order *order, struct buffer *out) {
    pack_integer(out, order->created_at_ms, TIME_BYTES);
    pack_integer(out, order->version, VERSION_BYTES);
    pack_integer(out, order_holding(order), 1);
    pack_integer(out, order->quantity, QUANTITY_BYTES);
    pack_slice(out, slice_of(order->sku), 1);
    pack_integer(out, order->amount, AMOUNT_BYTES);
    buffer_add(out, slice_bytes(order->currency, CURRENCY_SIZE - 1));
    pack_slice(out, slice_of(order->buyer), 1);
    if (order->version == 0) return;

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

void order_unpack(struct unpacker *in, struct order *order) {
    order_set_queued(order, unpack_integer(in, TIME_BYTES));
    order->version = unpack_integer(in, VERSION_BYTES);
    order->holds_units = unpack_choice(in, HOLDING_COUNT) != HOLDING_NOTHING;
    order->quantity = unpack_integer(in, QUANTITY_BYTES);
    unpack_string(in, order->sku, sizeof order->sku);
    order->amount = unpack_integer(in, AMOUNT_BYTES);
    slice_copy(unpack_slice(in, CURRENCY_SIZE - 1), order->currency, sizeof order->currency);
    unpack_string(in, order->buyer, sizeof order->buyer);
    if (order->version == 0) return;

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
