#include "proto/transition.h"

#include "common/base/alloc.h"

#include <assert.h>
#include <sys/param.h>

static const struct {
    enum order_status from, to;
} transitions[] = {
    {ORDER_QUEUED, ORDER_PENDING_PAYMENT},
    {ORDER_QUEUED, ORDER_REJECTED},
    {ORDER_WAITING, ORDER_REJECTED}, /* Only at version 0. */
    {ORDER_WAITING, ORDER_PENDING_PAYMENT},
    {ORDER_WAITING, ORDER_CANCELLED},
    {ORDER_WAITING, ORDER_UNSERVED},
    {ORDER_PENDING_PAYMENT, ORDER_PAID},
    {ORDER_PENDING_PAYMENT, ORDER_EXPIRED},
    {ORDER_PENDING_PAYMENT, ORDER_CANCELLED},
    {ORDER_EXPIRED, ORDER_PAID},
    {ORDER_PAID, ORDER_REFUNDED},
};

bool order_may_become(enum order_status from, enum order_status to) {
    for (size_t i = 0; i < COUNT_OF(transitions); i++) {
        if (transitions[i].from == from && transitions[i].to == to) return true;
    }
    return false;
}

/* `now_ms` may be behind the order's last change, which Redis or a later transaction stamped. From the first
 * payment on, no two changes share a time, so a state shows whether a payment was its last change. */
static enum event_type raise_version(struct order *order, enum event_type event, int64_t now_ms) {
    order->version++;
    order->updated_at_ms = MAX(now_ms, order->updated_at_ms + (order->payment_count > 0));
    return event;
}

static enum event_type change_status(struct order *order, enum order_status to, int64_t now_ms) {
    if (!order_may_become(order->status, to)) return EVENT_NONE;
    order->status = to;
    order->holds_units = order_status_holds_units(to);
    return raise_version(order, EVENT_ORDER_STATUS, now_ms);
}

static enum event_type make_payable(struct order *order, int64_t payment_seconds, int64_t now_ms) {
    order->pay_by_ms = now_ms + payment_seconds * 1000;
    return change_status(order, ORDER_PENDING_PAYMENT, now_ms);
}

enum event_type order_admit(struct order *order, enum order_reason reason, int64_t payment_seconds,
                            int64_t now_ms) {
    if (order->version != 0) return EVENT_NONE;
    if (reason != REASON_NONE) {
        order->reason = reason;
        order->tier = TIER_NONE;
        order->place = PLACE_NONE;
        return change_status(order, ORDER_REJECTED, now_ms);
    }
    if (order->status == ORDER_WAITING) return raise_version(order, EVENT_ORDER_STATUS, now_ms);
    return make_payable(order, payment_seconds, now_ms);
}

enum event_type order_rank(struct order *order, int64_t place, int64_t now_ms) {
    if (order->status != ORDER_WAITING || order->place != PLACE_NONE) return EVENT_NONE;
    order->place = place;
    return raise_version(order, EVENT_ORDER_RANKED, now_ms);
}

enum event_type order_serve(struct order *order, int64_t payment_seconds, int64_t now_ms) {
    if (order->status != ORDER_WAITING || order->place == PLACE_NONE) return EVENT_NONE;
    return make_payable(order, payment_seconds, now_ms);
}

enum event_type order_turn_away(struct order *order, int64_t now_ms) {
    return change_status(order, ORDER_UNSERVED, now_ms);
}

enum event_type order_expire(struct order *order, int64_t now_ms) {
    return now_ms >= order->pay_by_ms ? change_status(order, ORDER_EXPIRED, now_ms) : EVENT_NONE;
}

enum event_type order_cancel(struct order *order, int64_t now_ms) {
    return change_status(order, ORDER_CANCELLED, now_ms);
}

enum event_type order_give_up(struct order *order, int64_t now_ms) {
    order->is_given_up |= order->status == ORDER_PENDING_PAYMENT;
    return order_cancel(order, now_ms);
}

static bool is_right_amount(const struct order *order, const struct payment *payment) {
    return payment->amount == AMOUNT_NONE || payment->amount == order->amount;
}

enum event_type order_pay(struct order *order, const char *payment_id, int64_t amount, bool may_revive,
                          int64_t now_ms) {
    if (order_find_payment(order, payment_id) != NULL) return EVENT_NONE;
    assert(order->payment_count < ORDER_MAX_PAYMENTS);
    struct payment *payment = order_add_payment(order);
    *payment = (struct payment){.status = PAYMENT_ACCEPTED, .amount = amount};
    slice_copy(slice_of(payment_id), payment->id, sizeof payment->id);

    bool is_in_time = order->status != ORDER_EXPIRED || may_revive;
    enum event_type event = EVENT_NONE;
    if (is_right_amount(order, payment) && is_in_time) event = change_status(order, ORDER_PAID, now_ms);
    if (event == EVENT_NONE) {
        payment->status = PAYMENT_REFUND_DUE;
        event = raise_version(order, EVENT_PAYMENT_REFUND_DUE, now_ms);
    }
    payment->at_ms = order->updated_at_ms;
    return event;
}

/* A refunded order keeps the payment that it had accepted here, since no status tells that one apart. */
static struct payment *first_of_right_amount(const struct order *order) {
    struct payment *first = order->payments;
    while (first < order->payments + order->payment_count - 1 && !is_right_amount(order, first)) first++;
    return first;
}

static enum event_type restock_refunded(struct order *order, const struct payment *payment, int64_t now_ms) {
    if (order->status != ORDER_REFUNDED || !order->holds_units || payment != first_of_right_amount(order))
        return EVENT_NONE;
    order->holds_units = false;
    return raise_version(order, EVENT_PAYMENT_REFUNDED, now_ms);
}

enum event_type order_refund(struct order *order, struct payment *payment, bool restock, int64_t now_ms) {
    enum payment_status was = payment->status;
    payment->status = PAYMENT_REFUNDED;
    if (was == PAYMENT_REFUNDED) return restock ? restock_refunded(order, payment, now_ms) : EVENT_NONE;
    if (was == PAYMENT_REFUND_DUE) return raise_version(order, EVENT_PAYMENT_REFUNDED, now_ms);

    struct payment accepted = *payment, *first = first_of_right_amount(order);
    *payment = *first;
    *first = accepted;
    enum event_type event = change_status(order, ORDER_REFUNDED, now_ms);
    order->holds_units = !restock;
    return event;
}
