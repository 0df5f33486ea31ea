#include "stock/reserve.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "proto/transition.h"
#include "stock/stock.h"
#include "support/sales.h"

#define HOUR_MS 3600000

TEST_SALE_SUITE(reserve);

Test(reserve, a_batch_is_decided_in_turn) {
    test_sale_open(1, 3);
    struct order orders[] = {
        test_order(1, "k", 0, 2), test_order(2, "k", 0, 2), test_order(1, "k", 0, 2),
        test_order(1, "k", 0, 1), test_order(3, "k", 0, 1), test_order(4, "k", 0, 1),
    };
    const enum reserve_outcome expected[] = {
        RESERVE_ACCEPTED,   RESERVE_TOO_FEW_LEFT, RESERVE_REPEATED,
        RESERVE_KEY_REUSED, RESERVE_ACCEPTED,     RESERVE_SOLD_OUT_FOR_NOW,
    };
    enum reserve_outcome outcomes[COUNT_OF(orders)];
    test_reserve(orders, COUNT_OF(orders), outcomes);

    cr_expect_arr_eq(outcomes, expected, sizeof expected);
    test_assert_same_order(&orders[2], &orders[0]);
    struct stock_count count = test_count(0);
    cr_expect(count.available == 0 && count.unpaid == 3 && count.orders == 2);
}

Test(reserve, redis_sets_the_time_of_an_order) {
    test_sale_open(1, 1);
    struct order order = test_order(1, "k", 0, 1);
    order_set_queued(&order, 0);
    enum reserve_outcome outcome;
    test_reserve(&order, 1, &outcome);
    cr_expect_gt(order.created_at_ms, clock_now_ms() - HOUR_MS);
}

Test(reserve, a_repeat_gets_its_order_as_it_is_now_even_from_a_closed_sale) {
    test_sale_open(1, 1);
    struct order order = test_order(1, "k", 0, 1), retry = order;
    cr_assert_eq(test_buy(order), RESERVE_ACCEPTED);
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), clock_now_ms());
    order_pay(&order, "pi_1", order.amount, false, clock_now_ms());
    test_apply(order);
    cr_expect_eq(test_buy(test_order(2, "k", 0, 1)), RESERVE_SOLD_OUT);
    test_sale->paused = true;
    test_sale_define();

    enum reserve_outcome outcome;
    test_reserve(&retry, 1, &outcome);
    cr_expect_eq(outcome, RESERVE_REPEATED);
    test_assert_same_order(&retry, &order);
    cr_expect_str_empty(test_unsent.id);
    order_clear(&order);
    order_clear(&retry);
}

Test(reserve, a_closed_sale_says_why_and_remembers_no_refusal) {
    struct order order = test_order(1, "k", 0, 1);
    cr_expect_eq(test_buy(order), RESERVE_NOT_READY);
    test_sale_draft(1, 1);
    test_sale->starts_at_ms = clock_now_ms() + HOUR_MS;
    test_sale_define();
    cr_expect_eq(test_buy(order), RESERVE_NOT_STARTED);
    test_sale->starts_at_ms = clock_now_ms() - 2 * HOUR_MS;
    test_sale->paused = true;
    test_sale_define();
    cr_expect_eq(test_buy(order), RESERVE_PAUSED);
    test_sale->ends_at_ms = clock_now_ms() - HOUR_MS;
    test_sale_define();
    cr_expect_eq(test_buy(order), RESERVE_ENDED);
    test_sale->ends_at_ms = TIME_MAX;
    test_sale->paused = false;
    test_sale_define();
    cr_expect_eq(test_buy(order), RESERVE_ACCEPTED);
}

Test(reserve, a_limit_counts_the_units_that_a_buyer_holds) {
    test_sale_draft(2, 100);
    test_sale->per_buyer_limit = 3;
    test_sale->items[0].per_buyer_limit = 2;
    test_sale_define();

    struct order first = test_order(1, "a", 0, 2);
    cr_expect_eq(test_buy(first), RESERVE_ACCEPTED);
    cr_expect_eq(test_buy(test_order(1, "b", 0, 1)), RESERVE_ITEM_LIMIT);
    cr_expect_eq(test_buy(test_order(1, "b", 1, 2)), RESERVE_SALE_LIMIT);
    cr_expect_eq(test_buy(test_order(1, "b", 1, 1)), RESERVE_ACCEPTED);
    cr_expect_eq(test_buy(test_order(2, "a", 0, 2)), RESERVE_ACCEPTED);
    test_apply(test_order_as(first, ORDER_EXPIRED, 2));
    cr_expect_eq(test_buy(test_order(1, "c", 0, 2)), RESERVE_ACCEPTED);
}

Test(reserve, only_the_same_keyless_purchase_is_a_double_click) {
    test_sale_open(2, 100);
    struct order orders[] = {
        test_order(1, "k", 0, 1), test_order(1, "", 0, 1),  test_order(1, "", 1, 1), test_order(1, "", 0, 2),
        test_order(2, "", 0, 1),  test_order(1, "j", 0, 1), test_order(1, "", 0, 1),
    };
    enum reserve_outcome outcomes[COUNT_OF(orders)];
    test_reserve(orders, COUNT_OF(orders), outcomes);

    for (size_t i = 0; i < 6; i++) cr_expect_eq(outcomes[i], RESERVE_ACCEPTED, "purchase %zu", i);
    cr_expect_eq(outcomes[6], RESERVE_REPEATED);
    test_assert_same_order(&orders[6], &orders[1]);
}

Test(reserve, a_double_click_lasts_five_seconds) {
    test_sale_open(1, 100);
    struct order recent = test_order(1, "", 0, 1), old = test_order(2, "", 0, 1);
    recent.created_at_ms += HOUR_MS; /* However slow this test is. */
    old.created_at_ms -= 5000;
    test_apply(test_order_as(recent, ORDER_PENDING_PAYMENT, 1));
    test_apply(test_order_as(old, ORDER_PENDING_PAYMENT, 1));
    cr_expect_eq(test_buy(test_order(1, "", 0, 1)), RESERVE_REPEATED);
    cr_expect_eq(test_buy(test_order(2, "", 0, 1)), RESERVE_ACCEPTED);
}

Test(reserve, a_full_batch_may_be_spread_over_the_largest_sale) {
    test_sale_open(SALE_MAX_ITEMS, 1);
    static struct order orders[STOCK_MAX_BATCH];
    enum reserve_outcome first[STOCK_MAX_BATCH], again[STOCK_MAX_BATCH];
    for (int i = 0; i < STOCK_MAX_BATCH; i++) orders[i] = test_order(i, "k", SALE_MAX_ITEMS - 1 - i, 1);
    test_reserve(orders, STOCK_MAX_BATCH, first);
    test_reserve(orders, STOCK_MAX_BATCH, again);

    for (int i = 0; i < STOCK_MAX_BATCH; i++) {
        cr_assert(first[i] == RESERVE_ACCEPTED && again[i] == RESERVE_REPEATED, "purchase %d", i);
    }
    cr_expect_eq(test_count(SALE_MAX_ITEMS - STOCK_MAX_BATCH).available, 0);
    cr_expect_eq(test_count(SALE_MAX_ITEMS - STOCK_MAX_BATCH - 1).available, 1);
}

Test(reserve, counts_past_32_bits_are_exact) {
    test_sale_draft(1, SALE_MAX_UNITS);
    test_sale->per_buyer_limit = INT64_C(5) * ORDER_MAX_QUANTITY;
    test_sale_define();
    for (char key[] = "1"; key[0] <= '5'; key[0]++) {
        cr_expect_eq(test_buy(test_order(1, key, 0, ORDER_MAX_QUANTITY)), RESERVE_ACCEPTED);
    }
    cr_expect_eq(test_buy(test_order(1, "6", 0, 1)), RESERVE_SALE_LIMIT);
    cr_expect_eq(test_count(0).available, SALE_MAX_UNITS - test_sale->per_buyer_limit);
}

Test(reserve, only_a_call_that_cannot_have_run_is_unavailable) {
    test_sale_open(1, 1);
    struct redis_call *damage = stock_command("SET", test_sale->id, KEY_UNSENT);
    redis_call_add(damage, SLICE("no stream, so the script fails half way"));
    redis_send(test_redis, damage, NULL, NULL);
    cr_expect_eq(test_buy(test_order(1, "k", 0, 1)), RESERVE_UNKNOWN);

    test_redis_cut_off();
    cr_expect_eq(test_buy(test_order(1, "k", 0, 1)), RESERVE_UNAVAILABLE);
    cr_expect_str_empty(test_unsent.id);
}

Test(reserve, an_entry_comes_back_waiting_and_its_repeat_is_the_same_order) {
    test_sale_draft(1, 1);
    test_sale->max_waiting = 5;
    test_sale_define();
    struct order orders[] = {test_entry(test_order(1, "k", 0, 1), TIER_NONE),
                             test_entry(test_order(2, "k", 0, 1), TIER_NONE), test_order(1, "k", 0, 1),
                             test_order(2, "k", 0, 1)};
    enum reserve_outcome outcomes[4];
    test_reserve(orders, 4, outcomes);

    cr_expect(outcomes[0] == RESERVE_ACCEPTED && orders[0].status == ORDER_QUEUED);
    cr_expect(outcomes[1] == RESERVE_JOINED_LINE && orders[1].status == ORDER_WAITING);
    cr_expect(outcomes[2] == RESERVE_REPEATED && outcomes[3] == RESERVE_REPEATED);
    test_assert_same_order(&orders[2], &orders[0]);
    test_assert_same_order(&orders[3], &orders[1]);
}

Test(reserve, only_an_order_that_would_have_to_wait_is_limited_to_1000_units) {
    test_sale_draft(1, 1001);
    test_sale->max_waiting = 5;
    test_sale_define();
    cr_expect_eq(test_buy(test_entry(test_order(1, "k", 0, 1001), TIER_NONE)), RESERVE_ACCEPTED);
    cr_expect_eq(test_buy(test_entry(test_order(2, "k", 0, 1001), TIER_NONE)), RESERVE_TOO_LARGE_TO_WAIT);
    cr_expect_eq(test_buy(test_entry(test_order(2, "k", 0, 1000), TIER_NONE)), RESERVE_JOINED_LINE);
}

Test(reserve, an_entry_in_a_draw_has_its_lanes_tier_also_when_a_worker_sends_it) {
    test_sale_draft(1, 5);
    test_sale_add_draw(TIME_MAX, NULL);
    test_sale_define();
    for (test_lane = 0; test_lane < LANE_COUNT; test_lane++) {
        struct order order = test_order((int)test_lane, "k", 0, 1);
        enum reserve_outcome outcome;
        test_reserve(&order, 1, &outcome);
        cr_expect_eq(outcome, RESERVE_ENTERED_DRAW);
        cr_expect_eq(order.tier, test_lane == LANE_VIP ? TIER_VIP : TIER_ORDINARY);

        struct unsent_batch unsent = {test_sale->id, .entry = test_unsent};
        cr_assert(AWAIT(stock_find_unsent, test_redis, &unsent, 0) && unsent.count == 1);
        test_assert_same_order(unsent.orders, &order);
        cr_assert(AWAIT(stock_mark_sent, test_redis, &unsent.entry));
        orders_free(unsent.orders, unsent.count);
    }
    cr_expect_eq(test_count(0).available, 5);
}

Test(reserve, a_draw_that_the_ledger_has_closed_takes_no_entry_whatever_the_clock_says) {
    test_sale_draft(1, 1);
    test_sale_add_draw(TIME_MAX, NULL);
    test_sale_define();
    cr_expect_eq(test_buy(test_order(1, "k", 0, 1)), RESERVE_ENTERED_DRAW);
    test_sale->draw.progress.state = DRAW_CLOSED;
    test_sale_define();
    cr_expect_eq(test_buy(test_entry(test_order(2, "k", 0, 1), TIER_NONE)), RESERVE_JOINED_LINE);
}
