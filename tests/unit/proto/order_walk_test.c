/* Takes orders through their lives at random. Every state must be coherent, add up, and come back whole from
 * each form in which it is stored. */
#include "common/base/alloc.h"
#include "common/json/write.h"
#include "proto/packed.h"
#include "samples.h"

static int64_t now_ms;
static bool is_plain; /* The shop uses nothing that the earlier releases lack. */

/* The first formats have no place for why a payment bought nothing, which may not show once its order has
 * moved on. */
static bool may_need_reasons;

static int statuses[ORDER_STATUS_COUNT], events[EVENT_TYPE_COUNT], reasons[PAYMENT_REASON_COUNT], formats[4];

static int below(int count) {
    return (int)(lrand48() % count);
}

#define ANY_OF(...)                                                                                          \
    ((const char *const[]){__VA_ARGS__}[below(COUNT_OF(((const char *const[]){__VA_ARGS__})))])

static struct order random_start(void) {
    int kind = below(is_plain ? 2 : 3);
    struct order order = kind == 0 ? sample_order() : kind == 1 ? sample_entry() : sample_cart();
    if (!order_is_cart(&order)) order.amount = below(5) == 0 ? 0 : 230;
    return order;
}

static enum event_type pay_somehow(struct order *order) {
    const int64_t amounts[] = {AMOUNT_NONE, order_total(order), order_total(order), 100};
    const char *id = ANY_OF("a", "b", "c", "d");
    int64_t amount = amounts[below(COUNT_OF(amounts))];
    return order_pay(order, id, amount, below(2) == 0, now_ms);
}

static enum event_type refund_somehow(struct order *order) {
    char body[256];
    const char *id = ANY_OF("a", "b", "c", "d"), *units = ANY_OF(",'restock':true", ",'restock':false");
    if (is_plain && order_find_payment(order, id) == NULL) return EVENT_NONE;
    if (is_plain || below(4) == 0) {
        snprintf(body, sizeof body, "{'payment_id':'%s'%s}", id, units);
    } else {
        const char *amount = ANY_OF("null", "0", "30", "100", "230");
        units = ANY_OF("", units, ",'lines':[{'sku':'shoe'}]", ",'lines':[{'sku':'hat','quantity':3}]");
        snprintf(body, sizeof body, "{'payment_id':'%s','refund_id':%d,'amount':%s%s}", id, below(12), amount,
                 units);
    }
    return send_refund(order, body, now_ms).event;
}

static enum event_type patch_somehow(struct order *order) {
    const char *body =
        ANY_OF("{'adjustments':[{'name':'fee','amount':70}]}",
               "{'adjustments':[{'name':'gift','amount':-230}]}", "{'adjustments':[]}",
               "{'metadata':{'k':'v'}}", "{'metadata':null}", "{'pay_by':'2030-01-02T03:05:00Z'}");
    return is_plain ? EVENT_NONE : send_patch(order, body, now_ms).event;
}

static enum event_type step(struct order *order, const struct sale *sale) {
    if (order->version == 0)
        return order_admit(order, below(12) == 0 ? REASON_SOLD_OUT : REASON_NONE, sale, now_ms);
    switch (below(16)) {
    case 0:
    case 1:
        return order->place == PLACE_NONE ? order_rank(order, 5, now_ms) : order_serve(order, sale, now_ms);
    case 2:
    case 3: return order_expire(order, now_ms);
    case 4:
        return below(2) == 0   ? order_turn_away(order, now_ms)
               : below(2) == 0 ? order_give_up(order, now_ms)
                               : order_cancel_for_shop(order, now_ms);
    case 5:
    case 6: return patch_somehow(order);
    default: return below(2) == 0 ? pay_somehow(order) : refund_somehow(order);
    }
}

/* Clears the copy. */
static void assert_survived(struct order *copy, const struct order *order) {
    if (!order_equals(copy, order)) assert_same_order(copy, order);
    order_clear(copy);
}

/* Returns the format. */
static int check_packed(const struct order *order) {
    struct buffer out = {0};
    struct order copy = *order;
    order_pack(order, &out);
    struct unpacker in = {.rest = buffer_slice(&out)};
    order_unpack(&in, &copy);
    cr_assert(!in.failed && in.rest.len == 0);
    assert_survived(&copy, order);
    int format = (((const struct packed_head *)out.data)->holding[0] >> 4) + 1;
    buffer_free(&out);
    return format;
}

/* As PostgreSQL has it: the payments, and the details if there are any, are JSON beside the other columns. */
static void check_columns(const struct order *order) {
    struct buffer payments = {0}, details = {0};
    buffer_add_char(&payments, '[');
    order_write_payments(order, &payments);
    json_end_array(&payments);
    if (order_has_details(order)) {
        json_begin(&details);
        order_write_details(order, &details);
        json_end_object(&details);
    }
    struct order copy;
    struct error error;
    order_copy(&copy, order);
    order_clear(&copy);
    copy.restocked = (struct line_units){{0}};
    cr_assert(order_read_payments(&copy, buffer_slice(&payments), &error) &&
                  order_read_details(&copy, buffer_slice(&details), &error),
              "%s", error.text);
    assert_survived(&copy, order);
    buffer_free(&payments);
    buffer_free(&details);
}

static int64_t sum_of(const cJSON *array, const char *member) {
    int64_t sum = 0;
    const cJSON *node;
    cJSON_ArrayForEach (node, array) sum += (int64_t)cJSON_GetObjectItem(node, member)->valuedouble;
    return sum;
}

static void check_document(const struct order *order) {
    struct buffer text = {0};
    struct error error;
    struct order copy = {0};
    order_write_document(order, &text);
    cJSON *document = json_parse(buffer_slice(&text), &error);
    cr_assert(order_read(&(struct json_object){document, "", &error}, &copy), "%s: %s", error.text,
              buffer_string(&text));
    assert_survived(&copy, order);

    const cJSON *refunds = cJSON_GetObjectItem(document, "refunds"), *refund;
    int64_t units = 0;
    cJSON_ArrayForEach (refund, refunds) units += sum_of(cJSON_GetObjectItem(refund, "lines"), "quantity");
    cr_assert(units == sum_of(cJSON_GetObjectItem(document, "lines"), "restocked") &&
                  sum_of(refunds, "amount") == sum_of(cJSON_GetObjectItem(document, "payments"), "refunded"),
              "the refunds do not add up: %s", buffer_string(&text));
    cJSON_Delete(document);
    buffer_free(&text);
}

static void check_state(const struct order *order) {
    check_document(order);
    check_columns(order);
    int format = check_packed(order);
    bool has_used_line = order->tier != TIER_NONE || order->is_given_up;
    if (is_plain && ((format != 1 + has_used_line && !may_need_reasons) || order_has_details(order))) {
        struct buffer text = {0};
        order_write_document(order, &text);
        cr_assert_fail("a plain order is in format %d: %s", format, buffer_string(&text));
    }
    formats[format - 1]++;
    statuses[order->status]++;
    for (size_t i = 0; i < order->payment_count; i++) reasons[order->payments[i].reason]++;
}

static bool has_untimely_payment(const struct order *order) {
    for (size_t i = 0; i < order->payment_count; i++) {
        enum payment_reason reason = order->payments[i].reason;
        if (reason == PAYMENT_LATE || reason == PAYMENT_NOT_PAYABLE) return true;
    }
    return false;
}

static void live(void) {
    struct order order = random_start(), before;
    const struct sale sale = {.payment_seconds = 3,
                              .free_orders =
                                  !is_plain && below(2) == 0 ? FREE_ORDERS_CONFIRM : FREE_ORDERS_HOLD};
    now_ms = SAMPLE_TIME_MS;
    may_need_reasons = false;
    for (int i = 0; i < 25; i++, now_ms += below(3000) - 500) {
        order_copy(&before, &order);
        enum event_type event = step(&order, &sale);
        events[event]++;
        if (event == EVENT_NONE) {
            assert_survived(&before, &order);
            continue;
        }
        cr_assert(order.version == before.version + 1 && order.updated_at_ms >= before.updated_at_ms);
        may_need_reasons |= event == EVENT_ORDER_STATUS && has_untimely_payment(&order);
        check_state(&order);
        order_clear(&before);
    }
    order_clear(&order);
}

static void walk(int lives) {
    srand48(1);
    for (int i = 0; i < lives; i++) live();
    for (int status = ORDER_PENDING_PAYMENT; status < ORDER_STATUS_COUNT; status++)
        cr_expect_gt(statuses[status], 0, "the walk never met %s", order_status_names[status]);
    for (int reason = 0; reason < PAYMENT_REASON_COUNT; reason++)
        cr_expect_gt(reasons[reason], 0, "the walk never met reason %d", reason);
}

Test(order_walk, every_state_is_coherent_and_survives_each_stored_form) {
    walk(300);
    cr_expect(events[EVENT_ORDER_UPDATED] > 0 && formats[0] > 0 && formats[1] > 0 && formats[2] > 0 &&
              formats[3] > 0);
}

Test(order_walk, a_plain_order_stays_in_the_formats_that_the_last_release_reads) {
    is_plain = true;
    walk(300);
}
