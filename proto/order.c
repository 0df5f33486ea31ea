#include "proto/order.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/json/write.h"

#include <stdlib.h>

#define STATUS_NAME(constant, name, holding) name,
#define STATUS_HOLDING(constant, name, holding) holding,
static const enum holding status_holdings[] = {ORDER_STATUSES(STATUS_HOLDING)};
const char *const order_status_names[] = {ORDER_STATUSES(STATUS_NAME) NULL};
const char *const order_reason_names[] = {"", "sold_out", "limit_reached", NULL};
const char *const payment_status_names[] = {"accepted", "refund_due", "refunded", NULL};

void order_set_queued(struct order *order, int64_t created_at_ms) {
    order->status = ORDER_QUEUED;
    order->reason = REASON_NONE;
    order->holds_units = true;
    order->is_given_up = false;
    order->tier = TIER_NONE;
    order->place = PLACE_NONE;
    order->version = 0;
    order->created_at_ms = order->updated_at_ms = created_at_ms;
    order->pay_by_ms = TIME_NONE;
    order->payments = NULL;
    order->payment_count = 0;
}

void order_set_waiting(struct order *order, enum tier tier) {
    order->status = ORDER_WAITING;
    order->holds_units = false;
    order->tier = tier;
}

void order_copy(struct order *to, const struct order *from) {
    *to = *from;
    to->payments = NULL;
    to->payment_count = 0;
    for (size_t i = 0; i < from->payment_count; i++) *order_add_payment(to) = from->payments[i];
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

void order_clear(struct order *order) {
    free(order->payments);
    order->payments = NULL;
    order->payment_count = 0;
}

void orders_free(struct order *orders, size_t count) {
    for (size_t i = 0; i < count; i++) order_clear(&orders[i]);
    free(orders);
}

enum holding order_status_holding(enum order_status status) {
    return status_holdings[status];
}

bool order_status_holds_units(enum order_status status) {
    return status_holdings[status] == HOLDING_UNPAID || status_holdings[status] == HOLDING_PAID;
}

enum holding order_holding(const struct order *order) {
    if (!order->holds_units) return order->status == ORDER_WAITING ? HOLDING_WAITING : HOLDING_NOTHING;
    return status_holdings[order->status] == HOLDING_PAID ? HOLDING_PAID : HOLDING_UNPAID;
}

bool order_was_served(const struct order *order) {
    return order->place != PLACE_NONE && order->pay_by_ms != TIME_NONE;
}

bool order_is_abandoned(const struct order *order) {
    return order->status == ORDER_EXPIRED || order->is_given_up;
}

/* An order has a deadline once it has been payable. One that is cancelled may have been waiting instead. */
static bool has_fitting_deadline(const struct order *order) {
    bool has_deadline = order->pay_by_ms != TIME_NONE;
    if (order->status == ORDER_CANCELLED) return has_deadline || !order->is_given_up;
    bool was_never_payable =
        order->status == ORDER_REJECTED || order->status == ORDER_WAITING || order->status == ORDER_UNSERVED;
    return has_deadline != was_never_payable && !order->is_given_up;
}

bool order_is_coherent(const struct order *order) {
    size_t accepted = 0;
    for (size_t i = 0; i < order->payment_count; i++) {
        if (order_find_payment(order, order->payments[i].id) != &order->payments[i]) return false;
        accepted += order->payments[i].status == PAYMENT_ACCEPTED;
    }
    if (order->status == ORDER_QUEUED || order->version <= 0) return false;
    if (accepted != (order->status == ORDER_PAID)) return false;
    if ((order->reason != REASON_NONE) != (order->status == ORDER_REJECTED)) return false;
    if (!has_fitting_deadline(order)) return false;
    return order->status == ORDER_REFUNDED || order->holds_units == order_status_holds_units(order->status);
}

struct payment *order_find_payment(const struct order *order, const char *payment_id) {
    for (size_t i = 0; i < order->payment_count; i++) {
        if (strcmp(order->payments[i].id, payment_id) == 0) return &order->payments[i];
    }
    return NULL;
}

struct payment *order_add_payment(struct order *order) {
    order->payments = alloc_resize(order->payments, order->payment_count + 1, sizeof *order->payments);
    return memset(&order->payments[order->payment_count++], 0, sizeof *order->payments);
}

void order_write_purchase(const struct order *order, struct buffer *out) {
    char id[ORDER_ID_SIZE];
    order_id_format(&order->id, id);
    json_put_string(out, "id", id);
    json_put_string(out, "sale", order->sale);
    json_put_string(out, "buyer", order->buyer);
    json_put_string(out, "sku", order->sku);
    json_put_integer(out, "quantity", order->quantity);
    json_put_integer(out, "amount", order->amount);
    json_put_string(out, "currency", order->currency);
    json_put_time(out, "created_at", order->created_at_ms);
}

void order_write(const struct order *order, struct buffer *out) {
    char ticket[TICKET_SIZE];
    if (order->tier != TIER_NONE) order_id_ticket(&order->id, ticket);
    order_write_purchase(order, out);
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
    json_begin_array(out, "payments");
    order_write_payments(order, out);
    json_end_array(out);
}

void order_write_document(const struct order *order, struct buffer *out) {
    json_begin(out);
    order_write(order, out);
    json_end_object(out);
}

void orders_write(const struct order *orders, size_t count, struct buffer *out) {
    json_begin_array(out, "orders");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(out, NULL);
        order_write(&orders[i], out);
        json_end_object(out);
    }
    json_end_array(out);
}

void payment_write(const struct payment *payment, struct buffer *out) {
    json_put_string(out, "id", payment->id);
    json_put_string(out, "status", payment_status_names[payment->status]);
    json_put_optional(out, "amount", payment->amount, AMOUNT_NONE);
    json_put_time(out, "at", payment->at_ms);
}

void order_write_payments(const struct order *order, struct buffer *out) {
    for (size_t i = 0; i < order->payment_count; i++) {
        json_begin_object(out, NULL);
        payment_write(&order->payments[i], out);
        json_end_object(out);
    }
}

bool order_read_purchase(const struct json_object *object, struct order *order) {
    int64_t created_at_ms;
    const char *id;
    if (!json_read_text(object, "id", JSON_REQUIRED, ORDER_ID_SIZE - 1, &id)) return false;
    if (!order_id_parse(slice_of(id), &order->id)) return json_refuse(object, "id", "is not an order's id");
    if (!name_read(object, "sale", JSON_REQUIRED, order->sale) ||
        !buyer_read(object, "buyer", order->buyer) || !name_read(object, "sku", JSON_REQUIRED, order->sku) ||
        !json_read_integer(object, "quantity", JSON_REQUIRED, 1, ORDER_MAX_QUANTITY, &order->quantity) ||
        !json_read_integer(object, "amount", JSON_REQUIRED, 0, JSON_MAX_INTEGER, &order->amount) ||
        !currency_read(object, order->currency) ||
        !json_read_time(object, "created_at", JSON_REQUIRED, &created_at_ms)) {
        return false;
    }
    order_set_queued(order, created_at_ms);
    return true;
}

bool order_read_tier(const struct json_object *object, struct order *order) {
    int64_t shown = NO_SHOWN_TIER;
    if (!json_read_integer(object, "tier", JSON_NULLABLE, 0, TIER_ORDINARY - TIER_VIP, &shown)) return false;
    order->tier = (enum tier)(shown + TIER_VIP);
    return true;
}

static bool read_payment(const struct json_object *object, struct payment *payment) {
    const char *id;
    int status;
    payment->amount = AMOUNT_NONE;
    if (!json_expect_object(object, NULL) ||
        !json_read_text(object, "id", JSON_REQUIRED, PAYMENT_ID_SIZE - 1, &id) ||
        !json_read_choice(object, "status", JSON_REQUIRED, payment_status_names, &status) ||
        !json_read_integer(object, "amount", JSON_NULLABLE, 0, JSON_MAX_INTEGER, &payment->amount) ||
        !json_read_time(object, "at", JSON_REQUIRED, &payment->at_ms)) {
        return false;
    }
    payment->status = (enum payment_status)status;
    return slice_copy(slice_of(id), payment->id, sizeof payment->id);
}

static bool read_payments(const cJSON *array, struct order *order, struct error *error) {
    const cJSON *node;
    cJSON_ArrayForEach (node, array) {
        if (order->payment_count == ORDER_MAX_PAYMENTS)
            return error_set(error, "`payments` must have at most %d elements", ORDER_MAX_PAYMENTS);
        if (!read_payment(&(struct json_object){node, "payments[]", error}, order_add_payment(order)))
            return false;
    }
    return true;
}

bool order_read_payments(struct order *order, struct slice text, struct error *error) {
    cJSON *array = json_parse(text, error);
    bool valid = array != NULL && read_payments(array, order, error);
    cJSON_Delete(array);
    return valid;
}

bool order_read(const struct json_object *object, struct order *order) {
    int status, reason = REASON_NONE;
    bool is_abandoned = false;
    const cJSON *payments;
    if (!json_expect_object(object, NULL) || !order_read_purchase(object, order) ||
        !json_read_choice(object, "status", JSON_REQUIRED, order_status_names, &status) ||
        !json_read_choice(object, "reason", JSON_NULLABLE, order_reason_names, &reason) ||
        !json_read_bool(object, "holds_units", JSON_REQUIRED, &order->holds_units) ||
        !json_read_integer(object, "version", JSON_REQUIRED, 1, INT32_MAX, &order->version) ||
        !json_read_time(object, "updated_at", JSON_REQUIRED, &order->updated_at_ms) ||
        !json_read_time(object, "pay_by", JSON_NULLABLE, &order->pay_by_ms) ||
        !order_read_tier(object, order) ||
        !json_read_integer(object, "place", JSON_NULLABLE, 1, PLACE_MAX, &order->place) ||
        !json_read_bool(object, "abandoned", JSON_OPTIONAL, &is_abandoned) ||
        !json_read_array(object, "payments", JSON_REQUIRED, 0, ORDER_MAX_PAYMENTS, &payments) ||
        !read_payments(payments, order, object->error)) {
        return false;
    }
    order->status = (enum order_status)status;
    order->reason = (enum order_reason)reason;
    order->is_given_up = is_abandoned && order->status != ORDER_EXPIRED;
    return order_is_coherent(order) || json_refuse(object, "status", "does not fit the rest of the order");
}
