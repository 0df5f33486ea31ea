/* Writes an order's JSON. */
#include "proto/order_json.h"

#include "common/base/clock.h"
#include "common/json/write.h"
#include "proto/metadata.h"

void order_write_array(const struct order *order, const char *name, order_writer *write, struct buffer *out) {
    json_begin_array(out, name);
    write(order, out);
    json_end_array(out);
}

void order_write_lines(const struct order *order, struct buffer *out) {
    for (size_t i = 0; i < order_line_count(order); i++) {
        struct order_line line = order_line(order, i);
        json_begin_object(out, NULL);
        json_put_string(out, "sku", line.sku);
        json_put_integer(out, "quantity", line.quantity);
        json_put_integer(out, "price", line.price);
        json_put_integer(out, "restocked", line.quantity - line.kept);
        json_end_object(out);
    }
}

void order_write_adjustments(const struct order *order, struct buffer *out) {
    for (size_t i = 0; i < order->adjustment_count; i++) {
        json_begin_object(out, NULL);
        json_put_string(out, "name", order->adjustments[i].name);
        json_put_integer(out, "amount", order->adjustments[i].amount);
        json_end_object(out);
    }
}

void payment_write(const struct order *order, const struct payment *payment, struct buffer *out) {
    json_put_string(out, "id", payment->id);
    json_put_string(out, "status", payment_status_names[payment->status]);
    json_put_optional(out, "amount", payment->amount, AMOUNT_NONE);
    json_put_time(out, "at", payment->at_ms);
    json_put_string(out, "reason",
                    payment->reason != PAYMENT_BOUGHT ? payment_reason_names[payment->reason] : NULL);
    json_put_integer(out, "refunded", order_refunded_of(order, payment));
    json_put_bool(out, "awaited", payment->is_awaited);
}

void order_write_payments(const struct order *order, struct buffer *out) {
    for (size_t i = 0; i < order->payment_count; i++) {
        json_begin_object(out, NULL);
        payment_write(order, &order->payments[i], out);
        json_end_object(out);
    }
}

static void write_refund(const struct order *order, const struct refund *refund, struct buffer *out) {
    json_begin_object(out, NULL);
    json_put_string(out, "id", refund->id[0] != '\0' ? refund->id : NULL);
    json_put_string(out, "payment_id", order->payments[refund->payment].id);
    json_put_integer(out, "amount", refund->amount);
    json_begin_array(out, "lines");
    for (size_t i = 0; i < order_line_count(order); i++) {
        if (refund->restocked.of[i] == 0) continue;
        json_begin_object(out, NULL);
        json_put_string(out, "sku", order_line(order, i).sku);
        json_put_integer(out, "quantity", refund->restocked.of[i]);
        json_end_object(out);
    }
    json_end_array(out);
    json_put_time(out, "at", refund->at_ms);
    json_end_object(out);
}

/* The money and units that went back without a refund's id are shown as one refund, so that the list adds up.
 */
static void write_unlisted_refund(const struct order *order, size_t index, struct buffer *out) {
    const struct payment *payment = &order->payments[index];
    struct refund rest = {.payment = index, .at_ms = TIME_NONE};
    rest.amount = order_refunded_of(order, payment) - order_listed_refunds_of(order, payment);
    bool has_units = false;
    for (size_t i = 0; payment->reason == PAYMENT_BOUGHT && i < order_line_count(order); i++) {
        rest.restocked.of[i] = order->restocked.of[i];
        for (size_t j = 0; j < order->refund_count; j++)
            rest.restocked.of[i] -= order->refunds[j].restocked.of[i];
        has_units |= rest.restocked.of[i] > 0;
    }
    if (rest.amount > 0 || has_units) write_refund(order, &rest, out);
}

void order_write_refunds(const struct order *order, struct buffer *out) {
    for (size_t i = 0; i < order->refund_count; i++) write_refund(order, &order->refunds[i], out);
    for (size_t i = 0; i < order->payment_count; i++) {
        if (order->payments[i].status == PAYMENT_REFUNDED) write_unlisted_refund(order, i, out);
    }
}

static void write_identity(const struct order *order, struct buffer *out) {
    char id[ORDER_ID_SIZE];
    order_id_format(&order->id, id);
    json_put_string(out, "id", id);
    json_put_string(out, "sale", order->sale);
    json_put_string(out, "buyer", order->buyer);
    json_put_string(out, "sku", order_is_cart(order) ? NULL : order->sku);
    json_put_integer(out, "quantity", order->quantity);
    json_put_integer(out, "amount", order->amount);
    json_put_string(out, "currency", order->currency);
    json_put_time(out, "created_at", order->created_at_ms);
}

void order_write_purchase(const struct order *order, struct buffer *out) {
    write_identity(order, out);
    if (order_is_cart(order)) order_write_array(order, "lines", order_write_lines, out);
}

void order_write_details(const struct order *order, struct buffer *out) {
    order_write_array(order, "lines", order_write_lines, out);
    order_write_array(order, "adjustments", order_write_adjustments, out);
    order_write_array(order, "refunds", order_write_refunds, out);
    metadata_write(order->metadata, out);
}

void order_write_for_buyer(const struct order *order, struct buffer *out) {
    char ticket[TICKET_SIZE];
    if (order->tier != TIER_NONE) order_id_ticket(&order->id, ticket);
    write_identity(order, out);
    json_put_string(out, "status", order_status_names[order->status]);
    json_put_bool(out, "holds_units", order->holds_units);
    json_put_integer(out, "version", order->version);
    json_put_string(out, "reason", order->reason != REASON_NONE ? order_reason_names[order->reason] : NULL);
    json_put_time(out, "updated_at", order->updated_at_ms);
    json_put_time(out, "pay_by", order->pay_by_ms);
    json_put_string(out, "ticket", order->tier != TIER_NONE ? ticket : NULL);
    json_put_optional(out, "tier", order_shown_tier(order), NO_SHOWN_TIER);
    json_put_optional(out, "place", order->place, PLACE_NONE);
    json_put_bool(out, "abandoned", order_is_abandoned(order));
    order_write_array(order, "lines", order_write_lines, out);
    json_put_integer(out, "total", order_total(order));
    if (order->adjustment_count == 0 && order->payment_count == 0) { /* As for every new order. */
        buffer_add(out, SLICE(",\"adjustments\":[],\"payments\":[],\"refunds\":[],\"owed\":0"));
        return;
    }
    order_write_array(order, "adjustments", order_write_adjustments, out);
    order_write_array(order, "payments", order_write_payments, out);
    order_write_array(order, "refunds", order_write_refunds, out);
    json_put_integer(out, "owed", order_owed(order));
}

void order_write(const struct order *order, struct buffer *out) {
    order_write_for_buyer(order, out);
    metadata_write(order->metadata, out);
}

void order_write_document(const struct order *order, struct buffer *out) {
    json_begin(out);
    order_write(order, out);
    json_end_object(out);
}

void orders_write(const struct order *orders, size_t count, order_writer *write, struct buffer *out) {
    json_begin_array(out, "orders");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(out, NULL);
        write(&orders[i], out);
        json_end_object(out);
    }
    json_end_array(out);
}

/* Compares the JSON documents, which show every field. */
bool order_equals(const struct order *a, const struct order *b) {
    struct buffer both = {0};
    order_write_document(a, &both);
    size_t len = both.len;
    order_write_document(b, &both);
    bool same = slice_equals(slice_bytes(both.data, len), slice_after(buffer_slice(&both), len));
    buffer_free(&both);
    return same;
}
