#include "proto/refund.h"

#include <inttypes.h>
#include <sys/param.h>

static bool is_given(const struct json_object *object, const char *member) {
    const cJSON *node = json_member(object, member);
    return node != NULL && !cJSON_IsNull(node);
}

static bool read_members(const struct json_object *object, struct refund_report *report) {
    bool has_id = is_given(object, "refund_id"), has_lines = is_given(object, "lines"), restocks = false;
    if (!json_read_id(object, "payment_id", report->payment_id, sizeof report->payment_id) ||
        (has_id && !json_read_id(object, "refund_id", report->refund_id, sizeof report->refund_id)) ||
        !money_read(object, "amount", JSON_NULLABLE, &report->amount) ||
        !json_read_bool(object, "restock", JSON_NULLABLE, &restocks) ||
        (has_lines && !cart_read(object, 0, &report->lines)))
        return false;
    if (!has_id && (has_lines || report->amount != AMOUNT_NONE))
        return json_refuse(object, "refund_id",
                           "is required with `amount` or `lines`, so that a repeated report counts once");
    if (is_given(object, "restock")) report->restock = restocks ? RESTOCK_ALL : RESTOCK_NONE;
    if (report->lines.count > 0 && report->restock == RESTOCK_NONE)
        return json_refuse(object, "restock", "cannot be false with `lines`, which are the units to restock");
    if (has_lines && report->lines.count == 0 && report->restock == RESTOCK_ALL)
        return json_refuse(object, "restock", "cannot be true with empty `lines`, which restock nothing");
    if (has_lines) report->restock = report->lines.count > 0 ? RESTOCK_LINES : RESTOCK_NONE;
    return true;
}

bool refund_read(struct slice body, struct refund_report *report, struct error *error) {
    static const char *const members[] = {"payment_id", "refund_id", "amount", "restock", "lines", NULL};
    *report = (struct refund_report){.amount = AMOUNT_NONE};
    struct json_object object = {.path = "", .error = error};
    bool valid = json_read_body(body, members, &object) && read_members(&object, report);
    cJSON_Delete((cJSON *)object.node);
    return valid;
}

bool payment_check_room(const struct order *order, const char *payment_id, struct problem *problem) {
    return order->payment_count < ORDER_MAX_PAYMENTS || order_find_payment(order, payment_id) != NULL ||
           problem_set(problem, PROBLEM_INVALID_STATE, "an order records at most %d payments",
                       ORDER_MAX_PAYMENTS);
}

/* For the payment that bought the units, of which `left` has not been refunded. */
static bool choose_units(const struct order *order, const struct refund_report *report, int64_t left,
                         struct line_units *units, struct problem *problem) {
    bool is_paid = order->status == ORDER_PAID, has_amount = report->amount != AMOUNT_NONE;
    if (is_paid && !has_amount && report->restock == RESTOCK_UNSAID)
        return problem_set(problem, PROBLEM_INVALID_REQUEST,
                           "`restock` is required for the accepted payment: true sells its units again");
    if (left > 0 && !has_amount && report->restock == RESTOCK_LINES)
        return problem_set(problem, PROBLEM_INVALID_REQUEST,
                           "`amount` is required with `lines`: it is what went back for them, and may be 0");
    if (has_amount && report->amount < left && report->restock == RESTOCK_ALL)
        return problem_set(problem, PROBLEM_INVALID_REQUEST,
                           "`restock` cannot be true for a part of the payment: name the units in `lines`");

    for (size_t i = 0; report->restock == RESTOCK_ALL && i < order_line_count(order); i++)
        units->of[i] = (int32_t)order_line(order, i).kept;
    for (size_t i = 0; i < report->lines.count; i++) {
        const struct cart_line *line = &report->lines.lines[i];
        size_t index = (size_t)order_find_line(order, line->sku);
        int64_t kept = order_line(order, index).kept;
        if (line->quantity > kept)
            return problem_set(problem, PROBLEM_INVALID_STATE,
                               "`lines` restocks %" PRId64 " of %s, and the order holds %" PRId64,
                               line->quantity, line->sku, kept);
        units->of[index] = (int32_t)line->quantity;
    }
    return true;
}

/* A repeat may say less than the first report did, but nothing else. */
static bool is_repeat(const struct order *order, const struct refund *earlier,
                      const struct refund_report *report) {
    const struct payment *payment = &order->payments[earlier->payment];
    for (size_t i = 0; payment->reason == PAYMENT_BOUGHT && i < report->lines.count; i++) {
        ptrdiff_t index = order_find_line(order, report->lines.lines[i].sku);
        if (index < 0 || earlier->restocked.of[index] != report->lines.lines[i].quantity) return false;
    }
    return strcmp(payment->id, report->payment_id) == 0 &&
           (report->amount == AMOUNT_NONE || report->amount == earlier->amount);
}

bool refund_check(const struct order *order, const struct refund_report *report, struct refund *refund,
                  struct problem *problem) {
    *refund = (struct refund){.amount = report->amount};
    memcpy(refund->id, report->refund_id, sizeof refund->id);
    const struct payment *payment = order_find_payment(order, report->payment_id);
    const struct refund *earlier = order_find_refund(order, refund->id);
    if (earlier != NULL)
        return is_repeat(order, earlier, report) ||
               problem_set(problem, PROBLEM_INVALID_STATE,
                           "this `refund_id` was reported with another `payment_id`, `amount` or `lines`");

    for (size_t i = 0; i < report->lines.count; i++) {
        const char *sku = report->lines.lines[i].sku;
        if (order_find_line(order, sku) < 0)
            return problem_set(problem, PROBLEM_INVALID_REQUEST,
                               "`lines` has the `sku` %s, which is not in this order", sku);
    }
    if (refund->id[0] != '\0' && order->refund_count == ORDER_MAX_REFUNDS)
        return problem_set(problem, PROBLEM_INVALID_STATE,
                           "an order records at most %d refunds with a `refund_id`", ORDER_MAX_REFUNDS);
    if (payment == NULL && order_status_holding(order->status) == HOLDING_PAID)
        return problem_set(problem, PROBLEM_NOT_FOUND, "the order has no payment with this `payment_id`");
    if (payment == NULL) return payment_check_room(order, report->payment_id, problem);

    /* Until a payment is reported, nobody knows how much it was. */
    int64_t paid = payment->is_awaited ? JSON_MAX_INTEGER : order_paid_by(order, payment);
    int64_t left = MAX(0, paid - order_refunded_of(order, payment));
    if (report->amount > left)
        return problem_set(problem, PROBLEM_INVALID_STATE,
                           "`amount` is more than the %" PRId64 " that is left of the payment", left);
    return payment->reason != PAYMENT_BOUGHT ||
           choose_units(order, report, left, &refund->restocked, problem);
}
