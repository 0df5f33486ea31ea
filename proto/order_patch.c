#include "proto/order_patch.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "proto/metadata.h"
#include "proto/order_json.h"
#include "proto/sale.h"

#include <inttypes.h>
#include <stdlib.h>

bool order_patch_read(struct slice body, struct order_patch *patch, struct error *error) {
    static const char *const members[] = {"adjustments", "pay_by", "metadata", NULL};
    *patch = (struct order_patch){.values.pay_by_ms = TIME_NONE};
    struct json_object object = {.path = "", .error = error};
    bool valid = json_read_body(body, members, &object) && order_read_adjustments(&object, &patch->values) &&
                 json_read_time(&object, "pay_by", JSON_OPTIONAL, &patch->values.pay_by_ms) &&
                 metadata_read(&object, &patch->values.metadata);
    patch->has_adjustments = json_member(&object, "adjustments") != NULL;
    patch->has_metadata = json_member(&object, "metadata") != NULL;
    cJSON_Delete((cJSON *)object.node);
    return valid;
}

static bool same_adjustments(const struct order *a, const struct order *b) {
    bool same = a->adjustment_count == b->adjustment_count;
    for (size_t i = 0; same && i < a->adjustment_count; i++) {
        same = a->adjustments[i].amount == b->adjustments[i].amount &&
               strcmp(a->adjustments[i].name, b->adjustments[i].name) == 0;
    }
    return same;
}

static bool adjust(struct order *order, const struct order *values, struct problem *problem) {
    if (same_adjustments(order, values)) return true;
    if (order_status_holding(order->status) == HOLDING_PAID)
        return problem_set(problem, PROBLEM_INVALID_STATE, "`adjustments` cannot change: the order is %s",
                           order_status_names[order->status]);

    /* A payment that came without an amount stays worth the total of its time. */
    for (size_t i = 0; i < order->payment_count; i++) {
        struct payment *payment = &order->payments[i];
        if (!payment->is_awaited) payment->amount = order_paid_by(order, payment);
    }
    free(order->adjustments);
    order->adjustments = NULL;
    order->adjustment_count = 0;
    for (size_t i = 0; i < values->adjustment_count; i++)
        *order_add_adjustment(order) = values->adjustments[i];
    int64_t total = order_total(order);
    return (total >= 0 && total <= JSON_MAX_INTEGER) ||
           problem_set(problem, PROBLEM_INVALID_REQUEST,
                       "`adjustments` would make the `total` %" PRId64 ", which must be from 0 to %" PRId64,
                       total, JSON_MAX_INTEGER);
}

/* A repeat that finds the order expired is refused too, so that the shop does not count on the time. */
static bool move_deadline(struct order *order, int64_t pay_by_ms, int64_t now_ms, struct problem *problem) {
    if (pay_by_ms == order->pay_by_ms && order->holds_units) return true;
    if (order->status != ORDER_PENDING_PAYMENT)
        return problem_set(problem, PROBLEM_INVALID_STATE, "`pay_by` cannot move: the order is %s",
                           order_status_names[order->status]);
    if (pay_by_ms <= now_ms || pay_by_ms > now_ms + MAX_PAYMENT_DAYS * INT64_C(86400000))
        return problem_set(problem, PROBLEM_INVALID_REQUEST, "`pay_by` must be in the next %d days",
                           MAX_PAYMENT_DAYS);
    order->pay_by_ms = pay_by_ms;
    return true;
}

bool order_patch_apply(const struct order_patch *patch, struct order *order, int64_t now_ms,
                       struct problem *problem) {
    const struct order *values = &patch->values;
    if (patch->has_metadata) {
        free(order->metadata);
        order->metadata = values->metadata != NULL ? must(strdup(values->metadata)) : NULL;
    }
    return (!patch->has_adjustments || adjust(order, values, problem)) &&
           (values->pay_by_ms == TIME_NONE || move_deadline(order, values->pay_by_ms, now_ms, problem));
}
