/* The input's first line is a purchase's body. Each further line is something that then happens to its order:
 *
 *     p ID AMOUNT    a payment, whose amount may be left out
 *     r BODY         a refund
 *     u BODY         a PATCH
 *     e              it expires
 *     c              the shop cancels it
 */
#include "fuzz.h"

#include "common/base/text.h"
#include "gateway/purchase/input.h"
#include "proto/order_patch.h"
#include "proto/refund.h"
#include "proto/transition.h"

#define NOW_MS INT64_C(1900000000000) /* 2030-03-17T17:46:40Z */

static bool purchase(struct slice body, struct order *order) {
    struct parsed_body last = {0};
    struct purchase_input input;
    struct error error = {0};
    bool valid = purchase_input_read(&(struct http_request){.body = body}, &last, &input, order, &error);
    buffer_free(&last.text);
    if (!valid) {
        EXPECT(fuzz_take_error(&error));
        return false;
    }
    EXPECT(order->quantity >= 1 && order->quantity <= ORDER_MAX_QUANTITY);
    EXPECT(!order_is_cart(order) || input.wait == WAIT_NO);
    if (order->sku[0] == '\0') slice_copy(SLICE("shoe"), order->sku, sizeof order->sku);
    for (size_t i = 0; i < order->cart_count; i++) order->cart[i].price = 100;
    order->amount = 100 * order->quantity;
    order_set_queued(order, NOW_MS);
    return true;
}

static enum event_type pay(struct order *order, struct slice text) {
    char id[PAYMENT_ID_SIZE];
    int64_t amount;
    struct problem problem;
    struct slice name = slice_split_first(&text, ' ');
    if (!buyer_is_valid(name) || !slice_copy(name, id, sizeof id) || !payment_check_room(order, id, &problem))
        return EVENT_NONE;
    if (!text_to_integer(text, JSON_MAX_INTEGER, &amount)) amount = AMOUNT_NONE;
    return order_pay(order, id, amount, name.len % 2 == 0, NOW_MS);
}

static enum event_type refund(struct order *order, struct slice body) {
    struct refund_report report;
    struct refund refund;
    struct problem problem = {0};
    if (!refund_read(body, &report, &problem.detail) || !refund_check(order, &report, &refund, &problem)) {
        EXPECT(fuzz_take_error(&problem.detail));
        return EVENT_NONE;
    }
    enum event_type event = order_refund(order, report.payment_id, &refund, NOW_MS);

    /* The shop may send it again. */
    EXPECT(refund_check(order, &report, &refund, &problem));
    EXPECT(order_refund(order, report.payment_id, &refund, NOW_MS) == EVENT_NONE);
    return event;
}

static enum event_type patch(struct order *order, struct slice body) {
    struct order_patch patch;
    struct order next;
    struct problem problem = {0};
    enum event_type event = EVENT_NONE;
    order_copy(&next, order);
    if (order_patch_read(body, &patch, &problem.detail) &&
        order_patch_apply(&patch, &next, NOW_MS, &problem)) {
        event = order_update(order, &next, NOW_MS);
        order_clear(&next);
        order_copy(&next, order);
        EXPECT(order_patch_apply(&patch, &next, NOW_MS, &problem));
        fuzz_expect_same_order(&next, order);
    } else {
        EXPECT(fuzz_take_error(&problem.detail));
    }
    order_clear(&next);
    order_clear(&patch.values);
    return event;
}

static enum event_type act(struct order *order, struct slice line) {
    struct slice verb = slice_split_first(&line, ' ');
    switch (verb.len == 1 ? verb.data[0] : '\0') {
    case 'p': return pay(order, line);
    case 'r': return refund(order, line);
    case 'u': return patch(order, line);
    case 'e': return order_expire(order, order->pay_by_ms);
    case 'c': return order_cancel_for_shop(order, NOW_MS);
    default: return EVENT_NONE;
    }
}

void fuzz(struct slice input) {
    struct order order = {.sale = "winter", .buyer = "ann", .currency = "CNY"};
    if (purchase(slice_split_first(&input, '\n'), &order)) {
        fuzz_check_order(&order);
        order_admit(&order, REASON_NONE, &(struct sale){.payment_seconds = 900}, NOW_MS);
        while (input.len > 0) {
            int64_t version = order.version;
            bool has_changed = act(&order, slice_split_first(&input, '\n')) != EVENT_NONE;
            EXPECT(order.version == version + has_changed);
            if (has_changed) fuzz_check_order(&order);
        }
    }
    order_clear(&order);
}
