#include "stock/lease.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "stock/stock.h"
#include "support/sales.h"

#include <stdlib.h>

#define HOUR_MS 3600000
#define ASK_REDIS RESERVE_UNKNOWN

static struct lease lease;
static bool may_wait; /* Of the buyers from now on. */

static void set_up(void) {
    test_sale_set_up();
    memcpy(lease.sale_id, test_sale->id, sizeof lease.sale_id);
}

static void tear_down(void) {
    lease_clear(&lease);
    test_sale_tear_down();
}

TestSuite(lease, .init = set_up, .fini = tear_down, .timeout = TEST_TIMEOUT_SECONDS);

static void renew(void) {
    cr_assert(AWAIT(lease_renew, test_redis, &lease));
}

static enum reserve_outcome from_memory(int buyer, int item) {
    struct order order = test_order(buyer, "k", item, 1);
    enum reserve_outcome outcome;
    return lease_refuses(&lease, &lease.sale->items[item], &order.id, test_lane, may_wait, &outcome)
               ? outcome
               : ASK_REDIS;
}

static void add_winners(int first, int count) {
    static struct order orders[STOCK_MAX_BATCH];
    for (int done = 0, size; done < count; done += size) {
        size = count - done < STOCK_MAX_BATCH ? count - done : STOCK_MAX_BATCH;
        for (int i = 0; i < size; i++)
            orders[i] = test_order_as(test_order(first + done + i, "k", 0, 1), ORDER_PAID, 2);
        cr_assert(AWAIT(stock_apply, test_redis, test_sale->shards, orders, (size_t)size));
    }
}

static void expect_winners(int first, int count) {
    for (int buyer = first; buyer < first + count; buyer++) {
        cr_assert_eq(from_memory(buyer, 0), ASK_REDIS, "buyer %d would not get their order", buyer);
    }
}

/* Whichever way the filter's false positives fall, nine in ten strangers are refused. */
static void expect_strangers_hear(enum reserve_outcome expected, int item) {
    int refused = 0;
    for (int buyer = -200; buyer < 0; buyer++) refused += from_memory(buyer, item) == expected;
    cr_expect_geq(refused, 180, "%d of 200 heard %d", refused, expected);
}

static void expect_no_sale_until_the_lease_ends(enum reserve_outcome meanwhile) {
    struct order order = test_order(9, "k", 0, 1);
    if (may_wait) order_set_waiting(&order, TIER_NONE);
    for (enum reserve_outcome outcome; !reserve_made_order(outcome = test_buy(order));) {
        cr_assert_eq(outcome, meanwhile);
        test_pause(test_loop);
    }
    cr_expect_gt(clock_monotonic_us(), lease.until_us, "a gateway could still be refusing this winner");
}

Test(lease, it_shows_the_sale_and_follows_its_definition) {
    renew();
    cr_expect_eq(lease.presence, PRESENCE_ABSENT);
    test_sale_open(1, 5);
    test_buy(test_order(1, "k", 0, 2));
    renew();
    cr_assert(lease.presence == PRESENCE_READY && lease.shards[0]->state == SALE_OPEN &&
              sale_same_definition(lease.sale, test_sale));
    cr_expect(lease.counts[0].available == 3 && lease.counts[0].unpaid == 2);
    cr_expect(lease.until_us > lease.sent_us && lease.until_us < lease.sent_us + STOCK_LEASE_MS * 1000);
    cr_expect_eq(from_memory(2, 0), ASK_REDIS);

    const struct sale *known = lease.sale;
    renew();
    cr_expect_eq(lease.sale, known, "a definition is fetched only once");
    test_sale_open(SALE_MAX_ITEMS, 7);
    renew();
    cr_assert(sale_same_definition(lease.sale, test_sale));
    cr_expect(lease.counts[0].available == 5 && lease.counts[SALE_MAX_ITEMS - 1].available == 7);
}

Test(lease, a_sold_out_item_refuses_all_but_those_with_an_order) {
    test_sale_open(2, 1);
    struct order order = test_order(1, "k", 0, 1);
    test_buy(order);
    renew();
    expect_winners(1, 1);
    expect_strangers_hear(RESERVE_SOLD_OUT_FOR_NOW, 0);
    expect_strangers_hear(ASK_REDIS, 1);

    test_apply(test_order_as(order, ORDER_PAID, 2));
    test_apply(test_order_as(test_order(2, "k", 0, 1), ORDER_REJECTED, 1));
    renew();
    expect_winners(1, 2);
    expect_strangers_hear(RESERVE_SOLD_OUT, 0);
}

Test(lease, a_closed_sale_refuses_all_but_those_with_an_order) {
    test_sale_open(1, 5);
    test_buy(test_order(1, "k", 0, 1));
    test_sale->starts_at_ms = clock_now_ms() + HOUR_MS;
    for (enum reserve_outcome reason = RESERVE_NOT_STARTED; reason <= RESERVE_ENDED; reason++) {
        if (reason == RESERVE_PAUSED) test_sale->paused = true;
        if (reason == RESERVE_ENDED) test_sale->starts_at_ms = 0, test_sale->ends_at_ms = 1;
        test_sale_define();
        renew();
        expect_winners(1, 1);
        expect_strangers_hear(reason, 0);
    }
}

Test(lease, a_returned_unit_waits_for_a_sold_out_lease_to_end) {
    test_sale_open(1, 1);
    struct order order = test_order(1, "k", 0, 1);
    test_buy(order);
    renew();
    test_apply(test_order_as(order, ORDER_CANCELLED, 2));
    expect_no_sale_until_the_lease_ends(RESERVE_SOLD_OUT_FOR_NOW);
}

/* Item 0 has no order of its own, and its quota is full. */
static struct order fill_quota_with_another_item(void) {
    test_sale_draft(3, 5);
    test_sale_add_quota(1, "01");
    test_sale_define();
    struct order order = test_order(1, "k", 1, 1);
    test_buy(order);
    renew();
    expect_strangers_hear(RESERVE_SOLD_OUT_FOR_NOW, 0);
    expect_strangers_hear(ASK_REDIS, 2);
    expect_winners(1, 1);
    renew(); /* So that as much of the lease as possible is still to run. */
    return order;
}

Test(lease, a_unit_that_another_item_returns_to_a_quota_waits_for_a_sold_out_lease_to_end) {
    test_apply(test_order_as(fill_quota_with_another_item(), ORDER_CANCELLED, 2));
    expect_no_sale_until_the_lease_ends(RESERVE_SOLD_OUT_FOR_NOW);
}

Test(lease, the_removal_of_a_full_quota_waits_for_a_sold_out_lease_to_end) {
    fill_quota_with_another_item();
    test_sale_open(3, 5);
    expect_no_sale_until_the_lease_ends(RESERVE_SOLD_OUT_FOR_NOW);
}

Test(lease, units_that_another_items_line_leaves_in_a_quota_wait_for_a_sold_out_lease_to_end) {
    test_sale_draft(2, 5);
    test_sale_add_quota(1, "01");
    test_sale_define();
    struct order entry = test_order(1, "k", 1, 1);
    test_apply(test_order_placed(entry, ORDER_WAITING, 1, 1));
    renew();
    cr_expect_eq(stock_on_sale(&lease.counts[0]), 0);
    test_apply(test_order_placed(entry, ORDER_CANCELLED, 2, 1));
    expect_no_sale_until_the_lease_ends(RESERVE_SOLD_OUT_FOR_NOW);
}

Test(lease, a_restock_waits_for_a_sold_out_lease_to_end) {
    test_sale_open(1, 0);
    renew();
    test_sale_open(1, 1);
    test_sale_open(1, 2);
    expect_no_sale_until_the_lease_ends(RESERVE_SOLD_OUT_FOR_NOW);
}

Test(lease, a_resumed_sale_waits_for_a_paused_lease_to_end) {
    test_sale_draft(1, 1);
    test_sale->paused = true;
    test_sale_define();
    renew();
    test_sale_open(1, 1);
    test_sale_open(1, 2);
    expect_no_sale_until_the_lease_ends(RESERVE_PAUSED);
}

static void define_line(int64_t stock, int64_t max_waiting) {
    test_sale_draft(1, stock);
    test_sale->max_waiting = max_waiting;
    test_sale_define();
}

static struct order join(int buyer, int64_t quantity, enum reserve_outcome expected) {
    struct order order = test_entry(test_order(buyer, "k", 0, quantity), TIER_NONE);
    cr_assert_eq(test_buy(order), expected);
    return order;
}

/* Returns the only order that it has room for. */
static struct order lease_a_full_line(void) {
    define_line(0, 1);
    struct order order = join(1, 1, RESERVE_JOINED_LINE);
    join(2, 1, RESERVE_LINE_FULL);
    renew();
    may_wait = true;
    return order;
}

Test(lease, a_line_with_room_refuses_only_those_who_will_not_wait) {
    define_line(0, 2);
    join(1, 1, RESERVE_JOINED_LINE);
    renew();
    expect_winners(1, 1);
    expect_strangers_hear(RESERVE_SOLD_OUT, 0);
    may_wait = true;
    expect_strangers_hear(ASK_REDIS, 0);
    join(2, 1, RESERVE_JOINED_LINE);
}

Test(lease, a_full_line_refuses_all_but_those_with_an_order) {
    lease_a_full_line();
    expect_winners(1, 1);
    expect_strangers_hear(RESERVE_LINE_FULL, 0);
    may_wait = false;
    expect_strangers_hear(RESERVE_SOLD_OUT, 0);
}

Test(lease, a_line_stays_full_when_a_waiting_order_gets_its_place) {
    test_apply(test_order_placed(lease_a_full_line(), ORDER_WAITING, 1, 1));
    renew();
    expect_strangers_hear(RESERVE_LINE_FULL, 0);
}

Test(lease, a_freed_place_waits_for_the_lease_of_a_full_line_to_end) {
    test_apply(test_order_as(lease_a_full_line(), ORDER_CANCELLED, 2));
    expect_no_sale_until_the_lease_ends(RESERVE_LINE_FULL);
}

Test(lease, a_longer_line_waits_for_the_lease_of_a_full_one_to_end) {
    lease_a_full_line();
    define_line(0, 2);
    define_line(0, 3);
    expect_no_sale_until_the_lease_ends(RESERVE_LINE_FULL);
}

Test(lease, a_new_line_waits_for_the_lease_of_a_sale_without_one_to_end) {
    define_line(0, 0);
    renew();
    may_wait = true;
    expect_strangers_hear(RESERVE_SOLD_OUT, 0);
    define_line(0, 1);
    define_line(0, 2);
    expect_no_sale_until_the_lease_ends(RESERVE_SOLD_OUT);
}

Test(lease, a_full_draw_refuses_all_strangers_though_its_units_are_free) {
    test_sale_draft(1, 5);
    test_sale_add_draw(TIME_MAX, NULL);
    test_sale->max_waiting = 1;
    test_sale_define();
    struct order order = join(1, 6, RESERVE_ENTERED_DRAW);
    renew();
    expect_strangers_hear(ASK_REDIS, 0);
    join(2, 1, RESERVE_LINE_FULL);
    renew();
    expect_winners(1, 1);
    expect_strangers_hear(RESERVE_LINE_FULL, 0);

    test_apply(test_order_as(order, ORDER_CANCELLED, 2));
    expect_no_sale_until_the_lease_ends(RESERVE_LINE_FULL);
}

/* Returns the order that both units are kept for. */
static struct order lease_kept_units(void) {
    define_line(1, 5);
    struct order order = join(1, 2, RESERVE_JOINED_LINE);
    renew();
    expect_strangers_hear(ASK_REDIS, 0);
    define_line(2, 5);
    renew();
    return order;
}

Test(lease, units_that_fit_a_waiting_order_are_sold_out_for_now) {
    lease_kept_units();
    expect_winners(1, 1);
    expect_strangers_hear(RESERVE_SOLD_OUT_FOR_NOW, 0);
    cr_expect_eq(test_buy(test_order(2, "k", 0, 1)), RESERVE_SOLD_OUT_FOR_NOW);
}

Test(lease, units_that_the_line_gives_up_wait_for_the_lease_to_end) {
    test_apply(test_order_as(lease_kept_units(), ORDER_CANCELLED, 2));
    expect_no_sale_until_the_lease_ends(RESERVE_SOLD_OUT_FOR_NOW);
}

Test(lease, units_that_no_longer_fit_the_line_wait_for_the_lease_to_end) {
    lease_kept_units();
    define_line(1, 5);
    expect_no_sale_until_the_lease_ends(RESERVE_SOLD_OUT_FOR_NOW);
}

Test(lease, it_does_not_outlast_the_start_of_the_sale) {
    test_sale_draft(1, 1);
    test_sale->starts_at_ms = clock_now_ms() + STOCK_LEASE_MS / 2;
    test_sale_define();
    renew();
    if (lease.shards[0]->state == SALE_SCHEDULED) expect_no_sale_until_the_lease_ends(RESERVE_NOT_STARTED);
}

static void define_early_start(void) {
    test_sale->starts_at_ms = clock_now_ms() + HOUR_MS;
    test_sale->vip = (struct vip_terms){true, .early_seconds = 2 * HOUR_MS / 1000};
    test_sale_define();
}

Test(lease, an_early_start_is_for_vips_alone) {
    test_sale_draft(1, 5);
    define_early_start();
    renew();
    expect_strangers_hear(RESERVE_NOT_STARTED, 0);
    cr_expect_eq(test_buy(test_order(1, "k", 0, 1)), RESERVE_NOT_STARTED);
    test_lane = LANE_VIP;
    expect_strangers_hear(ASK_REDIS, 0);
    cr_expect_eq(test_buy(test_order(1, "k", 0, 1)), RESERVE_ACCEPTED);

    test_sale_define();
    cr_expect_eq(test_buy(test_order(2, "k", 0, 1)), RESERVE_ACCEPTED, "an edit does not close it to them");
    test_sale->paused = true;
    test_sale_define();
    cr_expect_eq(test_buy(test_order(3, "k", 0, 1)), RESERVE_PAUSED);
}

Test(lease, vips_wait_for_a_paused_lease_to_end_however_many_edits_follow) {
    test_sale_draft(1, 1);
    test_sale->paused = true;
    test_sale_define();
    renew();
    test_sale->paused = false;
    define_early_start();
    define_early_start();
    test_lane = LANE_VIP;
    expect_no_sale_until_the_lease_ends(RESERVE_PAUSED);
}

Test(lease, it_does_not_outlast_the_start_for_either_lane) {
    test_sale_draft(1, 5);
    test_sale->vip = (struct vip_terms){true, .early_seconds = 60};
    for (test_lane = 0; test_lane < LANE_COUNT; test_lane++) {
        int64_t opens_at_ms = clock_now_ms() + STOCK_LEASE_MS / 2;
        test_sale->starts_at_ms = opens_at_ms + (test_lane == LANE_VIP ? 60000 : 0);
        test_sale_define();
        renew();
        if (from_memory(-1, 0) == RESERVE_NOT_STARTED)
            cr_expect_leq(lease.until_us - lease.sent_us, STOCK_LEASE_MS / 2 * 1000);
    }
}

Test(lease, the_backlog_is_the_orders_that_the_ledger_has_not_answered) {
    test_sale_open(2, 5);
    struct order first = test_order(1, "k", 0, 2);
    test_buy(first);
    test_buy(test_order(2, "k", 0, 1));
    test_buy(test_order(2, "l", 1, 1));
    renew();
    cr_expect_eq(lease_backlog(&lease), 3);

    test_apply(test_order_as(first, ORDER_PENDING_PAYMENT, 1));
    test_apply(test_order_as(first, ORDER_PAID, 2));
    add_winners(10, 1);
    renew();
    cr_expect_eq(lease_backlog(&lease), 2);
}

Test(lease, a_sold_out_item_does_not_hold_up_another) {
    test_sale_open(2, 1);
    test_buy(test_order(1, "k", 0, 1));
    renew();
    cr_expect_eq(test_buy(test_order(2, "k", 1, 1)), RESERVE_ACCEPTED);
}

Test(lease, a_filter_that_is_behind_refuses_nobody) {
    enum { CROWD = 66000 }; /* More than the filter has room for, and than one reply brings. */
    test_sale_open(1, 0);
    add_winners(0, 10);
    renew();
    add_winners(10, CROWD - 10);
    for (int i = 0; i < 2; i++) {
        renew();
        cr_assert_not(lease.shards[0]->has_all_winners);
        expect_strangers_hear(ASK_REDIS, 0);
    }
    renew();
    expect_winners(0, CROWD);
    expect_strangers_hear(RESERVE_SOLD_OUT, 0);
}

Test(lease, it_starts_afresh_when_redis_has_lost_the_sale_and_got_it_again) {
    test_sale_open(1, 0);
    add_winners(0, 10);
    renew();
    test_redis_wipe(test_sale->id);
    renew();
    cr_expect_eq(lease.presence, PRESENCE_ABSENT);

    while (clock_now_ms() <= lease.shards[0]->epoch) test_pause(test_loop);
    test_sale_load();
    add_winners(10, 20);
    renew();
    expect_winners(10, 20);
    expect_strangers_hear(RESERVE_SOLD_OUT, 0);
}

Test(lease, it_misses_no_winner_who_took_the_place_of_a_lost_one) {
    test_sale_open(1, 0);
    add_winners(0, 10);
    renew();
    TEST_DAMAGE("SET", KEY_WINNERS, SLICE("")); /* As in an older snapshot, */
    test_sale_load();                           /* which is then repaired. */
    add_winners(10, 10);
    renew();
    expect_winners(10, 10);
}

Test(lease, a_failed_renewal_extends_nothing) {
    test_sale_open(1, 0);
    renew();
    int64_t until_us = lease.until_us;
    test_redis_cut_off();
    cr_expect_not(AWAIT(lease_renew, test_redis, &lease));
    cr_expect_eq(lease.until_us, until_us);
}

/* A sale of many items, of which a lease reads only those that changed. */

#define MANY (2 * FEW_ITEMS)

static void open_many(int shards, int64_t stock) {
    test_sale_draft(MANY, stock);
    test_sale->shards = shards;
    test_sale_define();
    renew();
}

static void expect_counts_as_in_redis(void) {
    static struct stock_counts counts;
    counts.sale = test_sale;
    cr_assert(AWAIT(stock_count_items, test_redis, &counts));
    for (size_t i = 0; i < MANY; i++) {
        const struct stock_count *seen = &lease.counts[i], *actual = &counts.items[i];
        cr_assert(seen->available == actual->available && seen->unpaid == actual->unpaid &&
                      seen->paid == actual->paid && seen->versions == actual->versions,
                  "item %zu differs", i);
    }
}

Test(lease, it_follows_any_number_of_changes_to_many_items) {
    open_many(3, 1000);
    unsigned seed = 7;
    for (int round = 0, buyer = 0; round < 40; round++) {
        static struct order orders[4 * MANY];
        size_t size = round % 8 == 7 ? COUNT_OF(orders) : 1 + (size_t)rand_r(&seed) % 3;
        for (int calls = round % 8 == 3 ? 4 * CHANGES_KEPT : rand_r(&seed) % 4; calls > 0; calls--) {
            for (size_t i = 0; i < size; i++)
                orders[i] = test_order_as(test_order(buyer++, "k", rand_r(&seed) % MANY, 1), ORDER_PAID, 2);
            cr_assert(AWAIT(stock_apply, test_redis, test_sale->shards, orders, size));
        }
        if (round == 20) {
            test_sale->items[5].stock = 2000;
            test_sale_define();
        }
        renew();
        expect_counts_as_in_redis();
    }
}

Test(lease, it_reads_an_item_that_was_not_noted_as_changed_only_when_the_notes_are_old) {
    open_many(1, 5);
    TEST_DAMAGE("HDEL", KEY_ITEMS, SLICE("7"));
    test_buy(test_order(1, "k", 3, 2));
    renew();
    cr_expect(lease.counts[3].available == 3 && lease.counts[7].available == 5);

    lease.shards[0]->items.all_read_us -= TRUST_CHANGES_MS * 1000;
    renew();
    cr_expect(lease.counts[3].available == 3 && lease.counts[7].available == 0);
}

Test(lease, many_shards_are_read_whole_a_few_at_a_time_but_none_is_left_out_for_long) {
    open_many(8, 5);
    for (int i = 0; i < 8; i++) lease.shards[i]->items.all_read_us -= TRUST_CHANGES_MS * 1000;
    renew();
    cr_expect(lease.shards[0]->items.all_read_us == lease.sent_us &&
              lease.shards[7]->items.all_read_us < lease.sent_us);

    for (int i = 0; i < 8; i++) lease.shards[i]->items.all_read_us -= TRUST_CHANGES_MS * 1000;
    renew();
    for (int i = 0; i < 8; i++)
        cr_expect_eq(lease.shards[i]->items.all_read_us, lease.sent_us, "shard %d", i);
}

Test(lease, an_item_that_stays_sold_out_among_many_is_still_promised) {
    open_many(1, 1);
    test_buy(test_order(1, "k", 0, 1));
    renew();
    for (int64_t first_until_us = lease.until_us; clock_monotonic_us() <= first_until_us;)
        test_pause(test_loop);
    renew();
    expect_strangers_hear(RESERVE_SOLD_OUT_FOR_NOW, 0);

    test_apply(test_order_as(test_order(1, "k", 0, 1), ORDER_EXPIRED, 2));
    expect_no_sale_until_the_lease_ends(RESERVE_SOLD_OUT_FOR_NOW);
}

Test(lease, a_damaged_note_makes_it_read_all_items) {
    open_many(1, 5);
    test_buy(test_order(1, "k", 3, 2));
    TEST_DAMAGE("HSET", KEY_SALE, SLICE("changed:1"), SLICE("\xc1"));
    renew();
    expect_counts_as_in_redis();
}

Test(lease, the_excess_that_it_shows_is_what_redis_would_refuse) {
    test_sale_draft(4, 6);
    test_sale->per_buyer_limit = 9;
    test_sale->items[1].per_buyer_limit = 2;
    test_sale->items[3].stock = 2;
    test_sale_add_quota(5, "02");
    test_sale_define();
    renew();
    const char *const carts[] = {"10x0",    "3x1",     "6x0",     "3x3",    "1x0 3x1",
                                 "3x0 3x2", "3x3 3x1", "5x0 5x2", "1x1 3x3"};
    for (size_t i = 0; i < COUNT_OF(carts); i++) {
        struct order order = test_cart((int)i, "k", carts[i]);
        enum reserve_outcome outcome;
        size_t line;
        cr_assert(lease_shows_excess(&lease, &order, test_lane, false, &outcome, &line), "%s", carts[i]);
        cr_expect_eq(outcome, test_buy(order), "%s", carts[i]);
        if (reserve_blames_line(outcome)) cr_expect_eq(line, test_refused_line(0), "%s", carts[i]);
    }
    struct order fitting = test_cart(99, "k", "2x0 2x1 3x2 2x3");
    cr_expect_not(
        lease_shows_excess(&lease, &fitting, test_lane, false, &(enum reserve_outcome){0}, &(size_t){0}));
    cr_expect_eq(test_buy(fitting), RESERVE_ACCEPTED);
}
