#include "proto/order_patch.h"

#include "common/base/alloc.h"
#include "samples.h"

#define SHIPPING "'adjustments':[{'name':'shipping','amount':495},{'name':'coupon','amount':-100}]"
#define IN_AN_HOUR "'pay_by':'2030-01-02T04:04:05.678Z'"
#define HOUR_MS INT64_C(3600000)

static struct order order; /* Of 230, awaiting payment. */

static void set_up(void) {
    order = sample_cart();
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), SAMPLE_TIME_MS);
}

static void tear_down(void) {
    order_clear(&order);
}

TestSuite(order_patch, .init = set_up, .fini = tear_down);

static struct answer patch(const char *body) {
    return send_patch(&order, body, SAMPLE_TIME_MS);
}

Test(order_patch, a_payment_is_held_against_the_total) {
    expect_event(patch("{" SHIPPING "}"), EVENT_ORDER_UPDATED);
    cr_expect(order.amount == 230 && order_total(&order) == 625 && order.version == 2);
    cr_expect_eq(order_pay(&order, "amount", 230, false, SAMPLE_TIME_MS), EVENT_PAYMENT_REFUND_DUE);
    cr_expect_eq(order_pay(&order, "total", 625, false, SAMPLE_TIME_MS), EVENT_ORDER_STATUS);
    order_pay(&order, "unstated", AMOUNT_NONE, false, SAMPLE_TIME_MS);
    cr_expect_eq(order_owed(&order), 230 + 625);
}

Test(order_patch, a_payment_without_an_amount_stays_worth_the_total_of_its_time) {
    order_cancel(&order, SAMPLE_TIME_MS);
    order_pay(&order, "unstated", AMOUNT_NONE, false, SAMPLE_TIME_MS);
    expect_event(patch("{" SHIPPING "}"), EVENT_ORDER_UPDATED);
    cr_expect(order_owed(&order) == 230 && order.payments->amount == 230);
}

Test(order_patch, each_member_replaces_its_own_and_leaves_the_others) {
    patch("{" SHIPPING "," IN_AN_HOUR ",'metadata':{'a':'1'}}");
    expect_event(patch("{'metadata':{'b':'2'}}"), EVENT_ORDER_UPDATED);
    cr_expect_eq(order_total(&order), 625);
    expect_event(patch("{'adjustments':[{'name':'all','amount':-230}]}"), EVENT_ORDER_UPDATED);
    cr_expect(order_total(&order) == 0 && order.status == ORDER_PENDING_PAYMENT);
    cr_expect_str_eq(order.metadata, json("{'b':'2'}").data);
    expect_event(patch("{'adjustments':null,'metadata':null}"), EVENT_ORDER_UPDATED);
    cr_expect(order_total(&order) == 230 && order.metadata == NULL &&
              order.pay_by_ms == SAMPLE_TIME_MS + HOUR_MS);
}

Test(order_patch, a_repeat_changes_nothing_even_once_the_order_is_paid) {
    const char *body = "{" SHIPPING "," IN_AN_HOUR ",'metadata':{'a':'1','b':'2'}}";
    patch(body);
    expect_event(patch(body), EVENT_NONE);
    expect_event(patch("{}"), EVENT_NONE);
    order_pay(&order, "pi_1", 625, false, SAMPLE_TIME_MS);
    expect_event(patch(body), EVENT_NONE);
    expect_event(patch("{'metadata':{'b':'2','a':'1'}}"), EVENT_NONE);
    cr_expect_eq(order.version, 3);
}

Test(order_patch, of_a_paid_order_only_the_metadata_changes) {
    order_pay(&order, "pi_1", 230, false, SAMPLE_TIME_MS);
    expect_problem(patch("{" SHIPPING "}"), PROBLEM_INVALID_STATE, "`adjustments` cannot change");
    expect_problem(patch("{" IN_AN_HOUR "}"), PROBLEM_INVALID_STATE, "`pay_by` cannot move");
    expect_event(patch("{'metadata':{'a':'1'}}"), EVENT_ORDER_UPDATED);
}

Test(order_patch, the_order_expires_at_its_new_deadline_which_then_cannot_even_be_repeated) {
    patch("{" IN_AN_HOUR "}");
    cr_expect_eq(order_expire(&order, SAMPLE_TIME_MS + HOUR_MS - 1), EVENT_NONE);
    cr_expect_eq(order_expire(&order, SAMPLE_TIME_MS + HOUR_MS), EVENT_ORDER_STATUS);
    expect_problem(patch("{" IN_AN_HOUR "}"), PROBLEM_INVALID_STATE, "the order is expired");
}

Test(order_patch, a_deadline_is_in_the_next_30_days) {
    expect_problem(patch("{'pay_by':'2030-01-02T03:04:05.678Z'}"), PROBLEM_INVALID_REQUEST, "next 30 days");
    expect_event(patch("{'pay_by':'2030-01-02T03:04:05.679Z'}"), EVENT_ORDER_UPDATED);
    expect_event(patch("{'pay_by':'2030-02-01T03:04:05.678Z'}"), EVENT_ORDER_UPDATED);
    expect_problem(patch("{'pay_by':'2030-02-01T03:04:05.679Z'}"), PROBLEM_INVALID_REQUEST, "next 30 days");
}

#define TIMES_10(text) text text text text text text text text text text
#define FEE "{'name':'a','amount':1},"

Test(order_patch, a_bad_member_is_named) {
    const char *const cases[][2] = {
        {"{'status':'paid'}", "`status` is not a known field"},
        {"{'pay_by':null}", "`pay_by`"},
        {"{'metadata':{'a':1}}", "`metadata.a`"},
        {"{'adjustments':{}}", "`adjustments` must be"},
        {"{'adjustments':[" TIMES_10(FEE FEE) "{'name':'a','amount':1}]}", "`adjustments` must be"},
        {"{'adjustments':[" FEE "{'amount':1}]}", "`adjustments[1].name` is required"},
        {"{'adjustments':[{'name':'" TIMES_10("1234567890123") "','amount':1}]}", "`adjustments[0].name`"},
        {"{'adjustments':[{'name':'a'}]}", "`adjustments[0].amount` is required"},
        {"{'adjustments':[{'name':'a','amount':4.00}]}", "`adjustments[0].amount` must be"},
        {"{'adjustments':[{'name':'a','amount':-231}]}", "would make the `total` -1"},
        {"{'adjustments':[{'name':'a','amount':9007199254740991}]}",
         "would make the `total` 9007199254741221"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem(patch(cases[i][0]), PROBLEM_INVALID_REQUEST, cases[i][1]);
}
