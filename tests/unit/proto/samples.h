/* One order and one sale whose stored forms the tests pin, and random orders from lrand48. */
#pragma once

#include "common/base/clock.h"
#include "proto/order_json.h"
#include "proto/order_patch.h"
#include "proto/refund.h"
#include "proto/transition.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

#define SAMPLE_TIME_MS INT64_C(1893553445678) /* 2030-01-02T03:04:05.678Z */
#define SAMPLE_ID "000g4bjlb5tgbbfcerpuli0avnj7f9a4"
#define SAMPLE_TICKET "0918ff907ca9c203f64c1abb6b80ee4a"
#define SAMPLE_SECRET "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define SAMPLE_COMMITMENT "a8ae6e6ee929abea3afcfc5258c8ccd6f85273e0d4626d26c7279f3250f77c8e"
#define SAMPLE_SALT ((struct salt){{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}})

/* As much of a sale as an order's transitions need. */
#define PAY_WITHIN(seconds) (&(const struct sale){.payment_seconds = (seconds)})

/* JSON is written with ' for ", so that it can be read. The result lasts until the next call. */
static inline struct slice json(const char *text) {
    static char quoted[4096];
    cr_assert(slice_copy(slice_of(text), quoted, sizeof quoted));
    for (char *at = quoted; (at = strchr(at, '\'')) != NULL;) *at = '"';
    return slice_of(quoted);
}

/* Frees the buffer. */
static inline void expect_json(struct buffer *actual, const char *expected) {
    const char *text = buffer_string(actual);
    cr_expect(slice_equals(slice_of(text), json(expected)), "%s", text);
    buffer_free(actual);
}

static inline struct order sample_order(void) {
    struct order order = {
        .sale = "winter", .buyer = "u-17", .sku = "shoe", .quantity = 2, .amount = 259800, .currency = "CNY"};
    cr_assert(order_id_parse(SLICE(SAMPLE_ID), &order.id));
    order_set_queued(&order, SAMPLE_TIME_MS);
    return order;
}

/* Version 3: paid, and then paid again with no amount given. Clear it afterwards. */
static inline struct order sample_order_paid_twice(void) {
    struct order order = sample_order();
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), SAMPLE_TIME_MS + 1000);
    order_pay(&order, "pi_1", order.amount, false, SAMPLE_TIME_MS + 2000);
    order_pay(&order, "pi_2", AMOUNT_NONE, false, SAMPLE_TIME_MS + 3000);
    return order;
}

/* In a draw, at version 0. */
static inline struct order sample_entry(void) {
    struct order order = sample_order();
    order_set_waiting(&order, TIER_ORDINARY);
    return order;
}

/* Version 3: written, given place 258, and served. */
static inline struct order sample_entry_served(void) {
    struct order order = sample_entry();
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), SAMPLE_TIME_MS);
    order_rank(&order, 258, SAMPLE_TIME_MS);
    order_serve(&order, PAY_WITHIN(900), SAMPLE_TIME_MS + 1000);
    return order;
}

/* Queued: 2 shoes at 100, and 3 hats at 10. Clear it afterwards. */
static inline struct order sample_cart(void) {
    struct order order = sample_order();
    order_set_lines(&order, (const struct cart_line[]){{"shoe", 2, 100}, {"hat", 3, 10}}, 2);
    order.amount = 230;
    return order;
}

/* Version 2: written, and paid in full by "pi_1". Clear it afterwards. */
static inline struct order paid_in_full(struct order order) {
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), SAMPLE_TIME_MS + 1000);
    order_pay(&order, "pi_1", order.amount, false, SAMPLE_TIME_MS + 2000);
    return order;
}

/* What became of one of the shop's calls. */
struct answer {
    enum event_type event;
    bool is_refused;
    struct problem problem;
};

/* These two do with a body what the merchant API does. */
static inline struct answer send_refund(struct order *order, const char *body, int64_t now_ms) {
    struct answer answer = {.problem.code = PROBLEM_INVALID_REQUEST};
    struct refund_report report;
    struct refund refund;
    answer.is_refused = !refund_read(json(body), &report, &answer.problem.detail) ||
                        !refund_check(order, &report, &refund, &answer.problem);
    if (!answer.is_refused) answer.event = order_refund(order, report.payment_id, &refund, now_ms);
    return answer;
}

static inline struct answer send_patch(struct order *order, const char *body, int64_t now_ms) {
    struct answer answer = {.problem.code = PROBLEM_INVALID_REQUEST};
    struct order_patch patch;
    struct order next;
    order_copy(&next, order);
    answer.is_refused = !order_patch_read(json(body), &patch, &answer.problem.detail) ||
                        !order_patch_apply(&patch, &next, now_ms, &answer.problem);
    if (!answer.is_refused) answer.event = order_update(order, &next, now_ms);
    order_clear(&next);
    order_clear(&patch.values);
    return answer;
}

#define expect_event(call, expected)                                                                         \
    do {                                                                                                     \
        struct answer answer = call;                                                                         \
        cr_assert_not(answer.is_refused, "%s", answer.problem.detail.text);                                  \
        cr_expect_eq(answer.event, expected, "event %d", answer.event);                                      \
    } while (0)

static inline void expect_problem(struct answer answer, enum problem_code code, const char *words) {
    cr_assert(answer.is_refused, "expected: %s", words);
    cr_expect_eq(answer.problem.code, code, "%s", answer.problem.detail.text);
    cr_expect_not_null(strstr(answer.problem.detail.text, words), "%s", answer.problem.detail.text);
}

/* Version 4, with details of every kind. Clear it afterwards. */
static inline struct order sample_cart_with_details(void) {
    struct order order = sample_cart();
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), SAMPLE_TIME_MS + 1000);
    send_patch(&order, "{'adjustments':[{'name':'gift','amount':-30}],'metadata':{'k':'v'}}", SAMPLE_TIME_MS);
    order_pay(&order, "pi_1", 200, false, SAMPLE_TIME_MS + 2000);
    send_refund(&order, "{'payment_id':'pi_1','refund_id':'re_1','amount':10,'lines':[{'sku':'hat'}]}",
                SAMPLE_TIME_MS + 3000);
    cr_assert_eq(order.version, 4);
    return order;
}

static inline struct sale *sample_sale(const char *definition) {
    struct error error;
    struct sale *sale = sale_parse(json(definition), &error);
    cr_assert_not_null(sale, "%s", error.text);
    slice_copy(SLICE("winter"), sale->id, sizeof sale->id);
    sale->version = 7;
    sale->updated_at_ms = SAMPLE_TIME_MS;
    sale->salt = SAMPLE_SALT;
    memcpy(sale->draw.progress.secret, SAMPLE_SECRET, DRAW_HEX_SIZE);
    return sale;
}

/* Half of the time it is one of the two ends. */
static inline int64_t random_between(int64_t min, int64_t max) {
    if (lrand48() % 2 == 0) return lrand48() % 2 == 0 ? min : max;
    int64_t high = lrand48();
    return min + (high << 31 | lrand48()) % (max - min + 1);
}

static inline void random_text(char *text, size_t size, const char *alphabet) {
    int64_t len = random_between(1, (int64_t)size - 1);
    for (int64_t i = 0; i < len; i++) text[i] = alphabet[(size_t)lrand48() % strlen(alphabet)];
    text[len] = '\0';
}

static inline struct order random_queued_order(void) {
    struct order order = {.currency = "USD"};
    for (size_t i = 0; i < ORDER_ID_BYTES; i++) order.id.bytes[i] = (uint8_t)lrand48();
    random_text(order.sale, sizeof order.sale, "azAZ09");
    random_text(order.sku, sizeof order.sku, "azAZ09");
    random_text(order.buyer, sizeof order.buyer, "a \"\\/<=");
    order.quantity = random_between(1, ORDER_MAX_QUANTITY);
    order.amount = random_between(0, JSON_MAX_INTEGER);
    order_set_queued(&order, random_between(0, TIME_MAX));
    return order;
}

static inline void random_add_payments(struct order *order) {
    for (int64_t left = random_between(0, ORDER_MAX_PAYMENTS); left > 0; left--) {
        struct payment *payment = order_add_payment(order);
        random_text(payment->id, sizeof payment->id, "p_1\"\\");
        payment->status = (enum payment_status)(lrand48() % PAYMENT_STATUS_COUNT);
        payment->reason = (enum payment_reason)(lrand48() % PAYMENT_REASON_COUNT);
        payment->amount = random_between(AMOUNT_NONE, JSON_MAX_INTEGER);
        payment->at_ms = random_between(0, TIME_MAX);
    }
}

/* An order's document shows every field. */
static inline void assert_same_order(const struct order *actual, const struct order *expected) {
    struct buffer a = {0}, b = {0};
    order_write_document(actual, &a);
    order_write_document(expected, &b);
    cr_assert_str_eq(buffer_string(&a), buffer_string(&b));
    buffer_free(&a);
    buffer_free(&b);
}
