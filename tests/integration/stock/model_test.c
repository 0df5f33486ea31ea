/* Reserves, applies and defines at random, against a model that keeps only the orders and adds them up afresh
 * for every question. So the scripts' running counts must always be the sums of their records. */
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "support/sales.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { ITEMS = 3, BUYERS = 6, KEYS = 6, MOST_IN_BATCH = 6, ANY = -1 };

static struct order records[BUYERS][KEYS]; /* Of quantity 0 if there is none. */
static int64_t serving[ITEMS];             /* The only count that outlasts the records. */
static int seen[RESERVE_OUTCOME_COUNT], kept_for_the_line, kept_for_another_line, sold_past_the_line,
    carts_sold;
static bool has_carts_and_quotas; /* And partial restocks. */

TEST_SALE_SUITE(stock_model);

static int below(int count) {
    return (int)(lrand48() % count);
}

static int item_of(const struct order *order) {
    return order->sku[0] - '0';
}

static bool was_served(const struct order *order) {
    return order->place != PLACE_NONE && (order->holds_units || order->status == ORDER_PAID ||
                                          order->status == ORDER_EXPIRED || order->is_given_up);
}

/* Those that have not been restocked. */
static int64_t units_of(const struct order *order, int item) {
    int64_t units = 0;
    for (size_t i = 0; i < order_line_count(order); i++) {
        struct order_line line = order_line(order, i);
        if (item == ANY || item == line.sku[0] - '0') units += line.kept;
    }
    return units;
}

static struct sum {
    int64_t claimed; /* The units that count toward a buyer's limits. */
    int64_t held, unpaid, orders, waiting, smallest, unwritten, served, abandoned;
} sum_of(int buyer, int item) {
    struct sum sum = {.smallest = INT64_MAX};
    for (int i = 0; i < BUYERS * KEYS; i++) {
        const struct order *order = &records[i / KEYS][i % KEYS];
        if (order->quantity == 0 || (buyer != ANY && buyer != i / KEYS)) continue;
        int64_t units = units_of(order, item);
        if (order->holds_units) sum.held += units;
        if (order->holds_units && order->status != ORDER_PAID) sum.unpaid += units;
        if (order->holds_units || order->status == ORDER_WAITING) sum.claimed += units;
        if (item != ANY && item != item_of(order)) continue;
        sum.orders++;
        if (was_served(order)) sum.served += order->quantity;
        sum.abandoned += order->status == ORDER_EXPIRED || order->is_given_up;
        if (order->status != ORDER_WAITING) continue;
        sum.waiting++;
        sum.smallest = MIN(sum.smallest, order->quantity);
        sum.unwritten += order->version == 0 && order->tier != TIER_NONE;
    }
    return sum;
}

static bool passes(int64_t units, int64_t limit) {
    return limit != UNLIMITED && units > limit;
}

static bool is_in(const struct quota *quota, int item) {
    for (size_t i = 0; i < quota->item_count; i++) {
        if (quota->items[i] == &test_sale->items[item]) return true;
    }
    return false;
}

static struct supply {
    int64_t free, on_sale;
    bool may_return;
} free_units_of(int item) {
    struct sum sum = sum_of(ANY, item);
    int64_t own = test_sale->items[item].stock - sum.held;
    struct supply supply = {.free = own, .may_return = sum.unpaid > 0};
    for (const struct quota *quota = test_sale->quotas; quota < test_sale->quotas + test_sale->quota_count;
         quota++) {
        if (!is_in(quota, item)) continue;
        int64_t left = quota->stock, unpaid = 0;
        for (int other = 0; other < ITEMS; other++) {
            if (!is_in(quota, other)) continue;
            sum = sum_of(ANY, other);
            left -= sum.held;
            unpaid += sum.unpaid;
        }
        supply.free = MIN(supply.free, left);
        supply.may_return |= own > 0 && left <= 0 && unpaid > 0;
    }
    return supply;
}

static bool compete(int a, int b) {
    for (size_t i = 0; i < test_sale->quota_count; i++) {
        if (is_in(&test_sale->quotas[i], a) && is_in(&test_sale->quotas[i], b)) return true;
    }
    return a == b;
}

static struct supply supply_of(int item) {
    struct supply supply = free_units_of(item);
    supply.on_sale = MAX(0, supply.free);
    for (int other = 0; other < ITEMS; other++) {
        if (compete(item, other) && sum_of(ANY, other).smallest <= free_units_of(other).free)
            supply.on_sale = 0;
    }
    return supply;
}

static enum reserve_outcome decide_sale(int item, int64_t wanted) {
    struct sum sum = sum_of(ANY, item);
    struct supply supply = supply_of(item);
    if (supply.free <= 0) return supply.may_return ? RESERVE_SOLD_OUT_FOR_NOW : RESERVE_SOLD_OUT;
    if (supply.on_sale == 0) {
        ++*(sum.smallest <= supply.free ? &kept_for_the_line : &kept_for_another_line);
        return RESERVE_SOLD_OUT_FOR_NOW;
    }
    if (supply.on_sale < wanted) return RESERVE_TOO_FEW_LEFT;
    sold_past_the_line += sum.waiting > 0;
    return RESERVE_ACCEPTED;
}

/* A line that is sold out or over its limit is blamed before one for which too few are left. */
static enum reserve_outcome decide_cart(int buyer, const struct order *order, struct order *record,
                                        size_t *blamed) {
    for (*blamed = 0; *blamed < order->cart_count; ++*blamed) {
        const struct cart_line *line = &order->cart[*blamed];
        int item = line->sku[0] - '0';
        if (passes(sum_of(buyer, item).claimed + line->quantity, test_sale->items[item].per_buyer_limit))
            return RESERVE_ITEM_LIMIT;
        enum reserve_outcome outcome = decide_sale(item, 0);
        if (outcome != RESERVE_ACCEPTED) return outcome;
    }
    *record = *order;
    for (*blamed = 0; *blamed < order->cart_count; ++*blamed) {
        record->cart_count = *blamed + 1;
        if (free_units_of(order->cart[*blamed].sku[0] - '0').free >= 0) continue;
        *record = (struct order){0};
        return RESERVE_TOO_FEW_LEFT;
    }
    carts_sold++;
    return RESERVE_ACCEPTED;
}

static enum reserve_outcome decide(int buyer, const struct order *order, struct order *record,
                                   size_t *blamed) {
    int item = item_of(order);
    int64_t wanted = order->quantity;
    bool is_draw_open = test_sale->draw.closes_at_ms == TIME_MAX;
    if (record->quantity > 0) return order_same_units(record, order) ? RESERVE_REPEATED : RESERVE_KEY_REUSED;
    if (passes(sum_of(buyer, ANY).abandoned + 1, test_sale->max_abandoned)) return RESERVE_TOO_MANY_ABANDONED;
    if (order_is_cart(order) && is_draw_open) return RESERVE_CART_IN_DRAW;
    if (passes(sum_of(buyer, ANY).claimed + wanted, test_sale->per_buyer_limit)) return RESERVE_SALE_LIMIT;
    if (order_is_cart(order)) return decide_cart(buyer, order, record, blamed);
    if (passes(sum_of(buyer, item).claimed + wanted, test_sale->items[item].per_buyer_limit))
        return RESERVE_ITEM_LIMIT;

    enum reserve_outcome outcome = is_draw_open ? RESERVE_ENTERED_DRAW : decide_sale(item, wanted);
    if (!is_draw_open && outcome != RESERVE_ACCEPTED) {
        if (order->status != ORDER_WAITING || test_sale->max_waiting == 0) return outcome;
        outcome = RESERVE_JOINED_LINE;
    }
    if (outcome != RESERVE_ACCEPTED && sum_of(ANY, item).waiting >= test_sale->max_waiting)
        return RESERVE_LINE_FULL;
    *record = *order;
    order_set_queued(record, 0);
    if (outcome != RESERVE_ACCEPTED) order_set_waiting(record, is_draw_open ? TIER_ORDINARY : TIER_NONE);
    return outcome;
}

static struct order random_order(int buyer, int key) {
    const char name[] = {(char)('a' + key), '\0'};
    int item = below(ITEMS);
    if (!has_carts_and_quotas || below(3) > 0) return test_order(buyer, name, item, 1 + below(3));
    char lines[32] = "";
    for (int left = 2 + below(2), step = below(2) == 0 ? 1 : ITEMS - 1; left > 0; left--, item += step)
        snprintf(lines + strlen(lines), 8, " %dx%d", 1 + below(2), item % ITEMS);
    return test_cart(buyer, name, lines);
}

/* A worker asks this before it accepts a late payment. */
static bool seems_on_sale(const struct order *order) {
    struct stock_counts counts = {.sale = test_sale};
    cr_assert(AWAIT(stock_count_items, test_redis, &counts));
    return stock_has_on_sale(test_sale, counts.items, order);
}

static void reserve_some(int count) {
    struct order orders[MOST_IN_BATCH];
    enum reserve_outcome expected[MOST_IN_BATCH], outcomes[MOST_IN_BATCH];
    size_t blamed[MOST_IN_BATCH] = {0};
    for (int i = 0; i < count; i++) {
        int buyer = below(BUYERS), key = below(KEYS);
        struct order order = random_order(buyer, key);
        if (below(2) == 0 && !order_is_cart(&order)) order_set_waiting(&order, TIER_NONE);
        expected[i] = decide(buyer, &order, &records[buyer][key], &blamed[i]);
        seen[expected[i]]++;
        bool is_short = expected[i] >= RESERVE_SOLD_OUT && expected[i] <= RESERVE_TOO_FEW_LEFT;
        if (i == 0 && (is_short || expected[i] == RESERVE_ACCEPTED))
            cr_assert_eq(seems_on_sale(&order), !is_short);
        order_copy(&orders[i], &order);
    }
    test_reserve(orders, (size_t)count, outcomes);
    for (int i = 0; i < count; i++) {
        cr_assert_eq(outcomes[i], expected[i], "%d, not %d", outcomes[i], expected[i]);
        if (reserve_blames_line(outcomes[i])) cr_assert_eq(test_refused_line((size_t)i), blamed[i]);
        order_clear(&orders[i]);
    }
}

static struct order random_state(struct order order, int64_t version) {
    const enum order_status statuses[] = {ORDER_PENDING_PAYMENT, ORDER_PAID,    ORDER_EXPIRED,
                                          ORDER_CANCELLED,       ORDER_WAITING, ORDER_UNSERVED};
    bool is_cart = order_is_cart(&order); /* It never waits. */
    enum order_status status = statuses[below(is_cart ? 4 : COUNT_OF(statuses))];
    order =
        test_order_placed(order, status, version, is_cart || below(2) == 0 ? PLACE_NONE : 1 + below(1000));
    order.tier = (enum tier)(is_cart || below(2) == 0 ? TIER_NONE : below(TIER_COUNT));
    for (size_t i = 0; has_carts_and_quotas && status == ORDER_PAID && i < order_line_count(&order); i++) {
        order.restocked.of[i] = below((int)order_line(&order, i).quantity + 1);
        order.holds_units = order_keeps_units(&order);
    }
    order.is_given_up = status == ORDER_CANCELLED && below(2) == 0;
    if (order.is_given_up) order.pay_by_ms = order.created_at_ms;
    return order;
}

/* Versions come in any order, and an id may come back as another purchase. */
static void apply_some(int count) {
    struct order orders[MOST_IN_BATCH];
    for (int i = 0; i < count; i++) {
        int buyer = below(BUYERS), key = below(KEYS), version = 1 + below(4);
        orders[i] = random_state(random_order(buyer, key), version);
        if (version <= records[buyer][key].version) continue;
        records[buyer][key] = orders[i];
        int item = item_of(&orders[i]);
        if (was_served(&orders[i])) serving[item] = MAX(serving[item], orders[i].place);
    }
    cr_assert(AWAIT(stock_apply, test_redis, test_sale->shards, orders, (size_t)count));
}

static void add_random_quota(void) {
    const char *const groups[] = {"01", "12", "20", "012", "1"};
    const char *items = groups[below(COUNT_OF(groups))];
    test_sale_add_quota(below(25), items);
}

static void define_anew(void) {
    test_sale_draft(ITEMS, 0);
    if (below(3) == 0) test_sale_add_draw(below(2) == 0 ? 1 : TIME_MAX, NULL);
    test_sale->max_waiting = below(4) + (test_sale->entry == ENTRY_DRAW);
    test_sale->max_abandoned = below(4);
    test_sale->per_buyer_limit = below(8);
    for (int item = 0; item < ITEMS; item++) {
        test_sale->items[item].stock = below(15);
        test_sale->items[item].per_buyer_limit = below(5);
    }
    for (int left = has_carts_and_quotas ? below(4) : 0; left > 0; left--) add_random_quota();
    test_sale_define();
}

static void audit_items(void) {
    for (int item = 0; item < ITEMS; item++) {
        struct stock_count count = test_count(item);
        struct sum sum = sum_of(ANY, item);
        struct supply supply = supply_of(item);
        cr_assert_eq(count.available, MAX(0, test_sale->items[item].stock - sum.held));
        cr_assert_eq(stock_free(&count), MAX(0, supply.free));
        cr_assert_eq(stock_on_sale(&count), supply.on_sale);
        cr_assert_eq(count.unpaid > 0 || count.quota_may_return, supply.may_return);
        cr_assert_eq(count.unpaid, sum.unpaid);
        cr_assert_eq(count.paid, sum.held - sum.unpaid);
        cr_assert_eq(count.orders, sum.orders);
        cr_assert_eq(count.line.waiting, sum.waiting);
        cr_assert_eq(count.line.served, sum.served);
        cr_assert_eq(count.line.serving, serving[item]);
        cr_assert_eq(count.line.keeps_units, supply.on_sale < supply.free);
    }
    struct stock_summary summary = test_summary();
    struct sum sum = sum_of(ANY, ANY);
    cr_assert(summary.is_sound && !summary.has_damage);
    cr_assert(summary.waiting == sum.waiting && summary.served == sum.served &&
              summary.unwritten == sum.unwritten);
}

static void audit_buyers(void) {
    for (int buyer = 0; buyer < BUYERS; buyer++) {
        struct order_list list = {.shards = 1, .buyer = test_order(buyer, "", 0, 1).id};
        memcpy(list.sale, test_sale->id, sizeof list.sale);
        cr_assert(AWAIT(stock_list_orders, test_redis, &list));
        cr_assert_eq((int64_t)list.count, sum_of(buyer, ANY).orders);
        orders_free(list.orders, list.count);
    }
}

static void walk(int rounds) {
    srand48(1);
    for (int round = 0; round < rounds; round++) {
        test_redis_wipe(test_sale->id);
        test_sale->version = 0;
        memset(records, 0, sizeof records);
        memset(serving, 0, sizeof serving);
        define_anew();
        for (int step = 0; step < 30; step++) {
            int choice = below(10), count = 1 + below(MOST_IN_BATCH);
            if (choice == 0) {
                define_anew();
            } else if (choice < 4) {
                apply_some(count);
            } else {
                reserve_some(count);
            }
            audit_items();
        }
        audit_buyers();
    }
    for (int outcome = 0; outcome <= RESERVE_LINE_FULL; outcome++) {
        bool needs_closed_sale = outcome >= RESERVE_NOT_STARTED && outcome <= RESERVE_ENDED;
        cr_expect(seen[outcome] > 0 || needs_closed_sale, "the walk never met outcome %d", outcome);
    }
    cr_expect(kept_for_the_line > 0 && sold_past_the_line > 0, "the walk met only one side of the gate");
}

Test(stock_model, each_outcome_and_count_follows_from_the_orders) {
    walk(40);
}

/* C's counts, by which a lease refuses, are held against the same model as the script's outcomes. */
Test(stock_model, so_it_is_with_carts_quotas_and_partial_restocks) {
    has_carts_and_quotas = true;
    walk(60);
    cr_expect(carts_sold > 0 && seen[RESERVE_CART_IN_DRAW] > 0 && kept_for_another_line > 0);
}
