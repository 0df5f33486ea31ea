#include "order-worker/ledger/line/serving.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "support/lines.h"

#include <stdlib.h>

TEST_LEDGER_SUITE(serving);

static struct order line[8];
static size_t line_length;

/* Each digit is the quantity of another buyer's entry for the first item. */
static void join_all(const char *quantities) {
    for (; *quantities != '\0'; quantities++, line_length++)
        line[line_length] = test_join((int)line_length, 0, *quantities - '0');
}

/* The first letter of each of those orders' statuses. */
static void expect_line(const char *expected) {
    char letters[COUNT_OF(line) + 1] = {0};
    for (size_t i = 0; i < line_length; i++) letters[i] = order_status_names[test_stored(line[i]).status][0];
    cr_expect_str_eq(letters, expected);
    test_assert_sound_line();
}

static size_t serve(void) {
    return test_serve(test_begin_serving());
}

enum busyness { IDLE, CAN_MOVE, IS_OVER };

static enum busyness busyness(void) {
    struct busy_lines lines;
    cr_assert(ledger_list_busy_lines(test_ledger, &lines), "%s", ledger_error(test_ledger));
    return lines.count == 0 ? IDLE : lines.each[0].is_over ? IS_OVER : CAN_MOVE;
}

Test(serving, units_go_to_the_first_orders_that_they_fit_and_the_others_keep_their_places) {
    test_ledger_open(1, 4);
    join_all("23111");
    cr_expect_eq(busyness(), CAN_MOVE);
    cr_expect_eq(serve(), 3);
    expect_line("pwppw");
    cr_expect_eq(busyness(), IDLE);
    struct item_counts counts = test_reload(0);
    cr_expect(counts.held == 4 && counts.waiting == 2 && counts.serving == 4);
    struct order served = test_stored(line[0]);
    cr_expect_eq(served.pay_by_ms, served.updated_at_ms + test_sale->payment_seconds * 1000);

    TAKE(CANCEL(line[0]), CANCEL(line[2]));
    cr_expect_eq(serve(), 1);
    expect_line("cpcpw");
    cr_expect_eq(test_reload(0).serving, 4);
}

Test(serving, a_line_that_the_free_units_do_not_fit_is_idle) {
    test_ledger_open(1, 1);
    join_all("2");
    cr_expect_eq(busyness(), IDLE);
    cr_expect_eq(serve(), 0);
}

/* Redis may have been read before it had that order, and may since have sold the units. */
Test(serving, an_order_that_got_its_place_after_the_round_began_waits_for_the_next) {
    test_ledger_open(1, 5);
    join_all("1");
    struct serving *serving = test_begin_serving();
    join_all("1");
    test_serve(serving);
    expect_line("pw");
    serve();
    expect_line("pp");
}

Test(serving, units_that_redis_has_sold_to_a_queued_purchase_are_left_for_it) {
    test_ledger_open(1, 3);
    join_all("111");
    struct serving *serving = test_begin_serving();
    serving->items[0].available = 2;
    test_serve(serving);
    expect_line("ppw");

    struct order queued = test_order(9, "k", 0, 1);
    TAKE(PURCHASE(queued));
    cr_expect_eq(test_stored(queued).status, ORDER_PENDING_PAYMENT);
}

Test(serving, units_that_redis_has_not_heard_were_served_are_not_served_again) {
    test_ledger_open(1, 4);
    join_all("21");
    serve();
    join_all("1");

    /* A queued purchase has the fourth unit, and Redis has heard of only the first hold. */
    struct serving *serving = test_begin_serving();
    serving->items[0].available = 1;
    serving->items[0].served = 2;
    cr_expect_eq(test_serve(serving), 0);
    expect_line("ppw");
}

Test(serving, units_that_only_redis_shows_as_free_are_not_served) {
    test_ledger_open(1, 1);
    join_all("11");
    struct serving *serving = test_begin_serving();
    serving->items[0].available = 5;
    test_serve(serving);
    expect_line("pw");
}

Test(serving, nobody_passes_an_order_whose_units_redis_has_yet_to_free_and_other_items_go_on) {
    test_ledger_open(2, 3);
    join_all("121");
    for (int buyer = 10; buyer < 13; buyer++) test_join(buyer, 1, 1);
    struct serving *serving = test_begin_serving();
    serving->items[0].available = 2;
    test_serve(serving);
    expect_line("pww");
    test_assert_counts(1, 3, 0);
    serve();
    expect_line("ppw");
}

Test(serving, max_unpaid_counts_orders_of_every_item_and_the_items_take_turns) {
    test_sale_draft(2, 10);
    test_sale->max_unpaid = 3;
    test_ledger_define();
    struct order bought = test_order(9, "k", 1, 1);
    TAKE(PURCHASE(bought));
    join_all("222");
    struct order other = test_join(10, 1, 1);

    cr_expect_eq(serve(), 2);
    cr_expect_eq(serve(), 0);
    expect_line("pww");
    cr_expect_eq(test_stored(other).status, ORDER_PENDING_PAYMENT);
    TAKE(CANCEL(bought));
    serve();
    expect_line("ppw");
}

Test(serving, a_lowered_max_unpaid_serves_nobody) {
    test_ledger_open(1, 10);
    TAKE(PURCHASE(test_order(8, "k", 0, 1)), PURCHASE(test_order(9, "k", 0, 1)));
    join_all("1");
    test_sale->max_unpaid = 1;
    test_ledger_define();
    cr_expect_eq(serve(), 0);
}

Test(serving, a_pause_stops_the_line_and_any_edit_ends_a_round) {
    test_ledger_open(1, 1);
    join_all("1");
    test_edit(EDIT_PAUSE, NULL);
    cr_expect_eq(serve(), 0);
    cr_expect_eq(test_turn_away(), 0);

    struct serving *serving = test_begin_serving();
    test_edit(EDIT_RESUME, NULL);
    cr_expect_eq(test_serve(serving), 0);
    cr_expect_eq(serve(), 1);
}

Test(serving, a_lowered_buyer_limit_does_not_stop_an_order_that_waits) {
    test_ledger_open(1, 3);
    join_all("3");
    test_sale->per_buyer_limit = 1;
    test_ledger_define();
    serve();
    expect_line("p");
}

static void end_sale(void) {
    test_sale->ends_at_ms = 1;
    cr_assert_eq(test_ledger_define(), -1);
}

Test(serving, after_the_end_nobody_is_served_and_all_who_wait_are_turned_away) {
    test_ledger_open(1, 1);
    join_all("1");
    serve();
    join_all("12");
    cr_expect_eq(test_turn_away(), 0);
    TAKE(CANCEL(line[0]));
    end_sale();

    cr_expect_eq(busyness(), IS_OVER);
    cr_expect_eq(serve(), 0);
    cr_expect_eq(test_turn_away(), 2);
    expect_line("cuu");
    cr_expect_eq(busyness(), IDLE);
    cr_expect_eq(test_sql("SELECT sum(units)::bigint FROM buyers"), 0);
}

Test(serving, archiving_turns_away_all_who_wait) {
    test_ledger_open(1, 1);
    join_all("1");
    cr_assert_eq(test_edit(EDIT_ARCHIVE, NULL), -1);

    cr_expect_eq(busyness(), IS_OVER);
    cr_expect_eq(serve(), 0);
    test_turn_away();
    expect_line("u");
}

static void join_crowd(size_t count) {
    struct incoming_request *requests = alloc_zeroed(count, sizeof *requests);
    for (size_t i = 0; i < count; i++)
        requests[i] = PURCHASE(test_entry(test_order((int)i, "k", 0, 1), TIER_NONE));
    test_take(requests, count);
    free(requests);
}

Test(serving, a_long_line_is_served_from_the_front_in_batches) {
    test_ledger_open(1, LINE_BATCH + 1);
    join_crowd(LINE_BATCH + 2);
    cr_expect_eq(serve(), LINE_BATCH);
    cr_expect_eq(test_reload(0).serving, LINE_BATCH);
    cr_expect_eq(serve(), 1);
    test_assert_sound_line();
}

Test(serving, a_long_line_is_turned_away_in_batches_that_keep_pace_with_redis) {
    test_ledger_open(1, 0);
    join_crowd(2 * LINE_BATCH + 1);
    end_sale();
    cr_expect_eq(test_turn_away(), LINE_BATCH);
    cr_expect_eq(test_turn_away(), LINE_BATCH);
    cr_expect_eq(busyness(), IDLE);
    test_drain(SINK_REDIS);
    cr_expect_eq(busyness(), IS_OVER);
    cr_expect_eq(test_turn_away(), 1);
    test_assert_sound_line();
}

Test(serving, the_audit_finds_an_order_that_was_overtaken) {
    test_ledger_open(1, 1);
    join_all("11");
    serve();
    test_sql("UPDATE orders SET place = 3 WHERE place = 1");

    struct overtakings found = {.sale = test_sale};
    cr_assert(ledger_find_overtakings(test_ledger, &found));
    cr_expect(found.count == 1 && found.each[0].waiting_place == 2 && found.each[0].served_place == 3);
}

/* As join_all, for this item. Each is a millisecond younger than the last. */
static void join_for(int item, int64_t quantity) {
    struct order order = test_order((int)line_length, "k", item, quantity);
    order_set_queued(&order, 1000 + (int64_t)line_length);
    order_set_waiting(&order, TIER_NONE);
    TAKE(PURCHASE(order));
    line[line_length++] = order;
}

/* Item 1 is in both quotas, and item 3 in neither. */
static void open_chain(int64_t first, int64_t second) {
    test_sale_draft(4, 9);
    test_sale_add_quota(first, "01");
    test_sale_add_quota(second, "12");
    cr_assert_eq(test_ledger_define(), -1);
}

Test(serving, items_that_share_a_quota_are_served_by_age_and_an_order_that_does_not_fit_keeps_its_place) {
    open_chain(4, 9);
    join_for(1, 1);
    join_for(1, 1);
    join_for(0, 3);
    join_for(0, 1);
    join_for(1, 1);
    join_for(0, 1);
    cr_expect_eq(serve(), 4);
    expect_line("ppwppw");
    cr_expect_eq(busyness(), IDLE);

    TAKE(CANCEL(line[0]));
    cr_expect_eq(busyness(), CAN_MOVE, "one item's release is another's turn");
    TAKE(CANCEL(line[1]), CANCEL(line[4]));
    serve();
    expect_line("ccppcw");
}

Test(serving, age_never_goes_against_the_places_of_one_item) {
    open_chain(1, 9);
    line[line_length++] = test_join(0, 0, 1);
    join_for(0, 1);
    serve();
    expect_line("pw");
}

Test(serving, an_order_that_one_of_its_quotas_has_no_room_for_holds_back_nobody_in_the_other) {
    open_chain(1, 0);
    join_for(1, 1);
    cr_expect_eq(busyness(), IDLE);
    join_for(0, 1);
    serve();
    expect_line("wp");
}

Test(serving, in_a_chain_of_quotas_the_oldest_order_decides_who_else_fits) {
    open_chain(1, 1);
    join_for(1, 1);
    join_for(0, 1);
    join_for(2, 1);
    join_for(1, 1);
    serve();
    expect_line("pwww");
    TAKE(CANCEL(line[0]));
    serve();
    expect_line("cppw");
}

Test(serving, nobody_in_its_quotas_passes_an_order_whose_units_redis_has_yet_to_free) {
    open_chain(2, 2);
    join_for(1, 2);
    join_for(0, 1);
    join_for(2, 1);
    join_for(3, 1);
    struct serving *serving = test_begin_serving();
    serving->room.of[0] = 1;
    test_serve(serving);
    expect_line("wwwp");
    serve();
    expect_line("pwwp");
}

Test(serving, an_item_that_redis_shows_as_empty_still_holds_back_its_quota) {
    open_chain(1, 9);
    join_for(0, 1);
    join_for(1, 1);
    struct serving *serving = test_begin_serving();
    serving->items[0].available = 0;
    cr_expect_eq(test_serve(serving), 0);
    serve();
    expect_line("pw");
}

/* The second order's turn depends on the first's, and the third's on the second's. */
Test(serving, a_stall_spreads_along_a_chain_of_quotas) {
    open_chain(2, 1);
    join_for(0, 1);
    join_for(1, 1);
    join_for(2, 1);
    struct serving *serving = test_begin_serving();
    serving->room.of[0] = 0;
    cr_expect_eq(test_serve(serving), 0);
    serve();
    expect_line("ppw");
}

Test(serving, room_that_redis_has_not_heard_was_served_to_another_item_is_not_served_again) {
    open_chain(2, 9);
    join_for(0, 1);
    serve();
    join_for(1, 1);

    /* A queued purchase has the quota's second unit, and Redis has not heard of the hold. */
    struct serving *serving = test_begin_serving();
    serving->items[0].served = 0;
    serving->room.of[0] = 1;
    cr_expect_eq(test_serve(serving), 0);
    expect_line("pw");
}
