#include "proto/refund.h"

#include "common/base/alloc.h"
#include "samples.h"

#define NOW_MS (SAMPLE_TIME_MS + 3000)
#define OF_PI_1(members) "{'payment_id':'pi_1'," members "}"

static struct order order; /* Of 230, for 2 shoes and 3 hats. */

static void set_up(void) {
    order = paid_in_full(sample_cart());
}

static void tear_down(void) {
    order_clear(&order);
}

TestSuite(refund, .init = set_up, .fini = tear_down);

static struct answer refund(const char *body) {
    struct answer answer = send_refund(&order, body, NOW_MS);
    cr_expect(order_is_coherent(&order), "after %s", body);
    return answer;
}

static void start_unpaid(void) {
    order_clear(&order);
    order = sample_cart();
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), SAMPLE_TIME_MS);
}

static void expect_order(enum order_status status, int64_t refunded, int64_t shoes, int64_t hats) {
    cr_expect_str_eq(order_status_names[order.status], order_status_names[status]);
    cr_expect_eq(order_refunded_of(&order, order.payments), refunded);
    cr_expect(order_line(&order, 0).kept == shoes && order_line(&order, 1).kept == hats);
    cr_expect_eq(order.holds_units, shoes + hats > 0);
}

Test(refund, the_order_stays_paid_until_all_its_money_has_gone_back) {
    expect_event(refund(OF_PI_1("'refund_id':'a','amount':20,'lines':[{'sku':'hat','quantity':2}]")),
                 EVENT_PAYMENT_REFUNDED);
    expect_order(ORDER_PAID, 20, 2, 1);
    expect_event(refund(OF_PI_1("'refund_id':'b','amount':209")), EVENT_PAYMENT_REFUNDED);
    expect_order(ORDER_PAID, 229, 2, 1);
    expect_event(refund(OF_PI_1("'refund_id':'c','amount':1")), EVENT_ORDER_STATUS);
    expect_order(ORDER_REFUNDED, 230, 2, 1);
    cr_expect(order.version == 5 && order.payments->status == PAYMENT_REFUNDED);
}

Test(refund, the_same_id_again_changes_nothing_and_cannot_say_anything_else) {
    const char *body = OF_PI_1("'refund_id':7,'amount':200,'lines':[{'sku':'shoe','quantity':2}]");
    refund(body);
    expect_event(refund(body), EVENT_NONE);
    expect_event(refund(OF_PI_1("'refund_id':'7'")), EVENT_NONE);
    expect_problem(refund(OF_PI_1("'refund_id':'7','amount':1")), PROBLEM_INVALID_STATE, "`amount`");
    expect_problem(refund(OF_PI_1("'refund_id':'7','lines':[{'sku':'hat'}]")), PROBLEM_INVALID_STATE,
                   "`lines`");
    expect_problem(refund("{'payment_id':'pi_2','refund_id':'7'}"), PROBLEM_INVALID_STATE,
                   "another `payment_id`");
    expect_order(ORDER_PAID, 200, 0, 3);
}

Test(refund, more_than_is_left_or_held_is_refused) {
    refund(OF_PI_1("'refund_id':'a','amount':100,'lines':[{'sku':'shoe'}]"));
    expect_problem(refund(OF_PI_1("'refund_id':'b','amount':131")), PROBLEM_INVALID_STATE,
                   "the 130 that is left");
    expect_problem(
        refund(OF_PI_1("'refund_id':'b','amount':0,'lines':[{'sku':'hat'},{'sku':'shoe','quantity':2}]")),
        PROBLEM_INVALID_STATE, "restocks 2 of shoe, and the order holds 1");
    expect_problem(refund("{'payment_id':'pi_2'}"), PROBLEM_NOT_FOUND, "no payment");
    expect_order(ORDER_PAID, 100, 1, 3);
}

Test(refund, a_report_that_is_unclear_is_invalid) {
    const char *const cases[][2] = {
        {"{'restock':true}", "`payment_id` is required"},
        {"{'payment_id':'pi_1'}", "`restock` is required"},
        {OF_PI_1("'amount':1"), "`refund_id` is required"},
        {OF_PI_1("'lines':[]"), "`refund_id` is required"},
        {OF_PI_1("'refund_id':'','amount':1"), "`refund_id`"},
        {OF_PI_1("'refund_id':'a','amount':-1"), "`amount` must be"},
        {OF_PI_1("'refund_id':'a','amount':1.0"), "`amount` must be"},
        {OF_PI_1("'refund_id':'a','lines':[{'sku':'hat'}]"), "`amount` is required with `lines`"},
        {OF_PI_1("'refund_id':'a','amount':1,'restock':true"), "`restock` cannot be true for a part"},
        {OF_PI_1("'refund_id':'a','restock':true,'lines':[]"), "`restock` cannot be true with empty"},
        {OF_PI_1("'refund_id':'a','restock':false,'lines':[{'sku':'hat'}]"), "`restock` cannot be false"},
        {OF_PI_1("'refund_id':'a','amount':1,'lines':[{'sku':'cap'}]"), "cap, which is not in this order"},
        {OF_PI_1("'restock':true,'reason':'a'"), "`reason` is not a known field"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem(refund(cases[i][0]), PROBLEM_INVALID_REQUEST, cases[i][1]);
}

Test(refund, units_that_a_refund_kept_are_restocked_later) {
    refund(OF_PI_1("'restock':false"));
    expect_event(refund(OF_PI_1("'refund_id':'a','lines':[{'sku':'hat'}]")), EVENT_PAYMENT_REFUNDED);
    expect_order(ORDER_REFUNDED, 230, 2, 2);
    expect_event(refund(OF_PI_1("'restock':true")), EVENT_PAYMENT_REFUNDED);
    expect_event(refund(OF_PI_1("'restock':true")), EVENT_NONE);
    expect_order(ORDER_REFUNDED, 230, 0, 0);
}

Test(refund, an_order_whose_units_have_all_gone_back_may_still_be_paid) {
    refund(OF_PI_1(
        "'refund_id':'a','amount':0,'lines':[{'sku':'hat','quantity':3},{'sku':'shoe','quantity':2}]"));
    expect_order(ORDER_PAID, 0, 0, 0);
    cr_expect_eq(order_holding(&order), HOLDING_NOTHING);
    expect_event(refund(OF_PI_1("'refund_id':'b','restock':false")), EVENT_ORDER_STATUS);
    cr_expect_eq(order.refunds[1].amount, 230);
}

Test(refund, an_order_that_cost_nothing_stays_paid_until_its_last_unit_has_gone_back) {
    start_unpaid();
    send_patch(&order, "{'adjustments':[{'name':'gift','amount':-230}]}", NOW_MS);
    order_pay(&order, "pi_1", 0, false, NOW_MS);
    refund(OF_PI_1("'refund_id':'a','amount':0,'lines':[{'sku':'hat','quantity':3}]"));
    expect_order(ORDER_PAID, 0, 2, 0);
    refund(OF_PI_1("'refund_id':'b','amount':0,'lines':[{'sku':'shoe','quantity':2}]"));
    expect_order(ORDER_REFUNDED, 0, 0, 0);
}

Test(refund, what_went_back_without_an_id_is_listed_last_as_one) {
    refund(OF_PI_1("'refund_id':'a','amount':10,'lines':[{'sku':'hat'}]"));
    refund(OF_PI_1("'restock':true"));
    struct buffer out = {0};
    order_write_refunds(&order, &out);
    expect_json(&out, "{'id':'a','payment_id':'pi_1','amount':10,'lines':[{'sku':'hat','quantity':1}],"
                      "'at':'2030-01-02T03:04:08.678Z'},{'id':null,'payment_id':'pi_1','amount':220,"
                      "'lines':[{'sku':'shoe','quantity':2},{'sku':'hat','quantity':2}],'at':null}");
}

Test(refund, a_payment_that_is_due_goes_back_in_parts_and_restocks_nothing) {
    order_pay(&order, "pi_2", 50, false, NOW_MS);
    expect_event(refund("{'payment_id':'pi_2','refund_id':'a','amount':20,'lines':[{'sku':'hat'}]}"),
                 EVENT_PAYMENT_REFUNDED);
    cr_expect(order_owed(&order) == 30 && order.payments[1].status == PAYMENT_REFUND_DUE);
    expect_event(refund("{'payment_id':'pi_2','restock':true}"), EVENT_PAYMENT_REFUNDED);
    cr_expect(order_owed(&order) == 0 && order.payments[1].status == PAYMENT_REFUNDED);
    cr_expect_eq(order.payments[1].reason, PAYMENT_WRONG_AMOUNT);
    expect_order(ORDER_PAID, 0, 2, 3);
}

Test(refund, a_payment_that_its_refund_overtook_buys_nothing_and_another_still_can) {
    start_unpaid();
    expect_event(refund(OF_PI_1("'restock':true")), EVENT_PAYMENT_REFUNDED);
    cr_expect_eq(order_pay(&order, "pi_1", 230, true, NOW_MS), EVENT_NONE);
    expect_order(ORDER_PENDING_PAYMENT, 230, 2, 3);
    cr_expect_eq(order.payments->reason, PAYMENT_NOT_PAYABLE);
    cr_expect_eq(order_pay(&order, "pi_2", 230, false, NOW_MS), EVENT_ORDER_STATUS);
}

Test(refund, after_partial_refunds_have_overtaken_a_payment_its_report_shows_what_is_owed) {
    for (int64_t paid = 300; paid <= 301; paid++) {
        start_unpaid();
        expect_event(refund(OF_PI_1("'refund_id':'a','amount':230")), EVENT_PAYMENT_REFUNDED);
        expect_event(refund(OF_PI_1("'refund_id':'b','amount':70")), EVENT_PAYMENT_REFUNDED);
        cr_expect(order.payments->is_awaited && order_owed(&order) == 0);

        cr_expect_eq(order_pay(&order, "pi_1", paid, true, NOW_MS),
                     paid > 300 ? EVENT_PAYMENT_REFUND_DUE : EVENT_PAYMENT_REFUNDED);
        cr_expect_eq(order_pay(&order, "pi_1", paid, true, NOW_MS), EVENT_NONE);
        cr_expect_eq(order_owed(&order), paid - 300);
        expect_order(ORDER_PENDING_PAYMENT, 300, 2, 3);
    }
}

Test(refund, an_order_records_100_with_ids_and_can_still_be_refunded_whole) {
    for (int i = 0; i < 100; i++) {
        char body[128];
        snprintf(body, sizeof body, OF_PI_1("'refund_id':%d,'amount':1"), i);
        expect_event(refund(body), EVENT_PAYMENT_REFUNDED);
    }
    expect_problem(refund(OF_PI_1("'refund_id':100,'amount':1")), PROBLEM_INVALID_STATE, "at most 100");
    expect_event(refund(OF_PI_1("'refund_id':99,'amount':1")), EVENT_NONE);
    expect_event(refund(OF_PI_1("'restock':true")), EVENT_ORDER_STATUS);
}

Test(refund, one_that_overtakes_its_payment_needs_room_for_it) {
    start_unpaid();
    for (int i = 0; i < ORDER_MAX_PAYMENTS; i++) {
        char id[16];
        snprintf(id, sizeof id, "%d", i);
        order_pay(&order, id, 1, false, NOW_MS);
    }
    expect_problem(refund("{'payment_id':'pi_1'}"), PROBLEM_INVALID_STATE, "at most 100 payments");
}
