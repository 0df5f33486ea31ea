/* Reads an order's JSON. What an earlier release wrote lacks the later members. */
#include "proto/order_json.h"

#include "proto/metadata.h"

#include <stdio.h>

/* Replaces the order's lines, which must be for its quantity, with those of the member `lines`. */
static bool read_lines(const struct json_object *object, struct order *order) {
    const cJSON *array, *node;
    if (!json_read_array(object, "lines", JSON_REQUIRED, 1, CART_MAX_LINES, &array)) return false;
    struct cart cart;
    cart.count = 0;
    cJSON_ArrayForEach (node, array) {
        const struct json_object element = {node, "lines[]", object->error};
        struct cart_line *line = &cart.lines[cart.count];
        int64_t restocked = 0;
        if (!json_expect_object(&element, NULL) || !sku_read(&element, "sku", line->sku) ||
            !json_read_integer(&element, "quantity", JSON_REQUIRED, 1, ORDER_MAX_QUANTITY, &line->quantity) ||
            !json_read_integer(&element, "price", JSON_REQUIRED, 0, JSON_MAX_INTEGER, &line->price) ||
            !json_read_integer(&element, "restocked", JSON_OPTIONAL, 0, line->quantity, &restocked))
            return false;
        for (size_t i = 0; i < cart.count; i++) {
            if (strcmp(cart.lines[i].sku, line->sku) == 0) return json_refuse(&element, "sku", "is repeated");
        }
        order->restocked.of[cart.count++] = (int32_t)restocked;
    }
    int64_t quantity = order->quantity;
    order_set_lines(order, cart.lines, cart.count);
    return order->quantity == quantity || json_refuse(object, "lines", "must add up to `quantity`");
}

bool order_read_purchase(const struct json_object *object, struct order *order) {
    order->cart = NULL;
    order->cart_count = 0;
    order_set_queued(order, 0);
    const char *id;
    if (!json_read_text(object, "id", JSON_REQUIRED, ORDER_ID_SIZE - 1, &id)) return false;
    if (!order_id_parse(slice_of(id), &order->id)) return json_refuse(object, "id", "is not an order's id");
    if (!name_read(object, "sale", order->sale) || !buyer_read(object, "buyer", order->buyer) ||
        !json_read_integer(object, "quantity", JSON_REQUIRED, 1, ORDER_MAX_QUANTITY, &order->quantity) ||
        !json_read_integer(object, "amount", JSON_REQUIRED, 0, JSON_MAX_INTEGER, &order->amount) ||
        !currency_read(object, order->currency) ||
        !json_read_time(object, "created_at", JSON_REQUIRED, &order->created_at_ms)) {
        return false;
    }
    order->updated_at_ms = order->created_at_ms;
    return json_member(object, "lines") != NULL ? read_lines(object, order)
                                                : sku_read(object, "sku", order->sku);
}

bool order_read_tier(const struct json_object *object, struct order *order) {
    int64_t shown = NO_SHOWN_TIER;
    if (!json_read_integer(object, "tier", JSON_NULLABLE, 0, TIER_ORDINARY - TIER_VIP, &shown)) return false;
    order->tier = (enum tier)(shown + TIER_VIP);
    return true;
}

static bool read_payment(const struct json_object *object, struct payment *payment) {
    int status, reason = PAYMENT_BOUGHT;
    payment->amount = AMOUNT_NONE;
    if (!json_expect_object(object, NULL) || !json_read_id(object, "id", payment->id, sizeof payment->id) ||
        !json_read_choice(object, "status", JSON_REQUIRED, payment_status_names, &status) ||
        !json_read_choice(object, "reason", JSON_NULLABLE, payment_reason_names, &reason) ||
        !json_read_bool(object, "awaited", JSON_OPTIONAL, &payment->is_awaited) ||
        !json_read_integer(object, "amount", JSON_NULLABLE, 0, JSON_MAX_INTEGER, &payment->amount) ||
        !json_read_time(object, "at", JSON_REQUIRED, &payment->at_ms)) {
        return false;
    }
    payment->status = (enum payment_status)status;
    payment->reason = (enum payment_reason)reason;
    return true;
}

static bool read_payments(const cJSON *array, struct order *order, struct error *error) {
    const cJSON *node;
    bool has_reasons = true;
    cJSON_ArrayForEach (node, array) {
        const struct json_object element = {node, "payments[]", error};
        if (order->payment_count == ORDER_MAX_PAYMENTS)
            return error_set(error, "`payments` must have at most %d elements", ORDER_MAX_PAYMENTS);
        if (!read_payment(&element, order_add_payment(order))) return false;
        has_reasons &= json_member(&element, "reason") != NULL;
    }
    if (!has_reasons) order_infer_reasons(order);
    return true;
}

static bool read_refund(const struct json_object *object, struct order *order) {
    if (order->refund_count == ORDER_MAX_REFUNDS)
        return error_set(object->error, "`refunds` must have at most %d with an id", ORDER_MAX_REFUNDS);
    struct refund *refund = order_add_refund(order);
    const char *payment_id;
    struct cart cart;
    if (!json_expect_object(object, NULL) || !json_read_id(object, "id", refund->id, sizeof refund->id) ||
        !json_read_text(object, "payment_id", JSON_REQUIRED, PAYMENT_ID_SIZE - 1, &payment_id) ||
        !money_read(object, "amount", JSON_REQUIRED, &refund->amount) ||
        !json_read_time(object, "at", JSON_REQUIRED, &refund->at_ms) || !cart_read(object, 0, &cart))
        return false;
    const struct payment *payment = order_find_payment(order, payment_id);
    if (payment == NULL) return json_refuse(object, "payment_id", "is not one of the order's");
    refund->payment = (size_t)(payment - order->payments);
    for (size_t i = 0; i < cart.count; i++) {
        ptrdiff_t index = order_find_line(order, cart.lines[i].sku);
        if (index < 0) return json_refuse(object, "lines", "has a SKU that the order lacks");
        refund->restocked.of[index] = (int32_t)cart.lines[i].quantity;
    }
    return true;
}

/* A refund without an id follows from its payment. */
static bool read_refunds(const struct json_object *object, struct order *order) {
    const cJSON *array = NULL, *node;
    if (!json_read_array(object, "refunds", JSON_OPTIONAL, 0, ORDER_MAX_REFUNDS + ORDER_MAX_PAYMENTS, &array))
        return false;
    cJSON_ArrayForEach (node, array) {
        const struct json_object element = {node, "refunds[]", object->error};
        if (!cJSON_IsNull(json_member(&element, "id")) && !read_refund(&element, order)) return false;
    }
    return true;
}

bool order_read_adjustments(const struct json_object *object, struct order *order) {
    static const char *const members[] = {"name", "amount", NULL};
    const cJSON *array = NULL, *node;
    if (!json_read_array(object, "adjustments", JSON_NULLABLE, 0, ORDER_MAX_ADJUSTMENTS, &array))
        return false;
    cJSON_ArrayForEach (node, array) {
        char path[32];
        snprintf(path, sizeof path, "adjustments[%zu]", order->adjustment_count);
        const struct json_object element = {node, path, object->error};
        struct adjustment *adjustment = order_add_adjustment(order);
        const char *name;
        if (!json_expect_object(&element, members) ||
            !json_read_text(&element, "name", JSON_REQUIRED, sizeof adjustment->name - 1, &name) ||
            !money_read_signed(&element, "amount", &adjustment->amount))
            return false;
        slice_copy(slice_of(name), adjustment->name, sizeof adjustment->name);
    }
    return true;
}

static bool read_details_but_lines(const struct json_object *object, struct order *order) {
    return order_read_adjustments(object, order) && read_refunds(object, order) &&
           metadata_read(object, &order->metadata);
}

bool order_read_payments(struct order *order, struct slice text, struct error *error) {
    if (text.len == 0) return true;
    cJSON *array = json_parse(text, error);
    bool valid = array != NULL && read_payments(array, order, error);
    cJSON_Delete(array);
    return valid;
}

bool order_read_details(struct order *order, struct slice text, struct error *error) {
    if (text.len == 0) {
        order_infer_restocked(order);
        return true;
    }
    cJSON *document = json_parse(text, error);
    const struct json_object object = {document, "details", error};
    bool valid = document != NULL && read_lines(&object, order) && read_details_but_lines(&object, order);
    cJSON_Delete(document);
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
        !json_read_array(object, "payments", JSON_REQUIRED, 0, ORDER_MAX_PAYMENTS, &payments)) {
        return false;
    }
    order->status = (enum order_status)status;
    order->reason = (enum order_reason)reason;
    order->is_given_up = is_abandoned && order->status != ORDER_EXPIRED;
    if (json_member(object, "lines") == NULL) order_infer_restocked(order);
    if (!read_payments(payments, order, object->error) || !read_details_but_lines(object, order))
        return false;
    return order_is_coherent(order) || json_refuse(object, "status", "does not fit the rest of the order");
}
