/* Reserves, applies and defines at random, against a model that keeps only the orders and adds them up afresh
 * for every question. So the scripts' running counts must always be the sums of their records. */
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "support/sales.h"

#include <stdlib.h>
#include <sys/param.h>

enum { ITEMS = 3, BUYERS = 6, KEYS = 6, MOST_IN_BATCH = 6, ANY = -1 };

static struct order records[BUYERS][KEYS]; /* Of quantity 0 if there is none. */
static int64_t serving[ITEMS];             /* The only count that outlasts the records. */
static int seen[RESERVE_OUTCOME_COUNT], kept_for_the_line, sold_past_the_line;

TEST_SALE_SUITE(stock_model);

static int below(int count) {
    return (int)(lrand48() % count);
}

static int item_of(const struct order *order) {
    return order->sku[0] - '0';
}

static bool was_served(const struct order *order) {
    return order->place != PLACE_NONE &&
           (order->holds_units || order->status == ORDER_EXPIRED || order->is_given_up);
}

static struct sum {
    int64_t claimed; /* The units that count toward a buyer's limits. */
    int64_t held, unpaid, orders, waiting, smallest, unwritten, served, abandoned;
} sum_of(int buyer, int item) {
    struct sum sum = {.smallest = INT64_MAX};
    for (int i = 0; i < BUYERS * KEYS; i++) {
        const struct order *order = &records[i / KEYS][i % KEYS];
        if (order->quantity == 0 || (buyer != ANY && buyer != i / KEYS)) continue;
        if (item != ANY && item != item_of(order)) continue;
        sum.orders++;
        if (order->holds_units) sum.held += order->quantity;
        if (order->holds_units && order->status != ORDER_PAID) sum.unpaid += order->quantity;
        if (order->holds_units || order->status == ORDER_WAITING) sum.claimed += order->quantity;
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

static enum reserve_outcome decide_sale(int item, int64_t wanted) {
    struct sum sum = sum_of(ANY, item);
    int64_t left = test_sale->items[item].stock - sum.held;
    if (left <= 0) return sum.unpaid > 0 ? RESERVE_SOLD_OUT_FOR_NOW : RESERVE_SOLD_OUT;
    if (sum.smallest <= left) {
        kept_for_the_line++;
        return RESERVE_SOLD_OUT_FOR_NOW;
    }
    if (left < wanted) return RESERVE_TOO_FEW_LEFT;
    sold_past_the_line += sum.waiting > 0;
    return RESERVE_ACCEPTED;
}

static enum reserve_outcome decide(int buyer, const struct order *order, struct order *record) {
    int item = item_of(order);
    int64_t wanted = order->quantity;
    if (record->quantity > 0) {
        return record->quantity == wanted && item_of(record) == item ? RESERVE_REPEATED : RESERVE_KEY_REUSED;
    }
    if (passes(sum_of(buyer, ANY).abandoned + 1, test_sale->max_abandoned)) return RESERVE_TOO_MANY_ABANDONED;
    if (passes(sum_of(buyer, ANY).claimed + wanted, test_sale->per_buyer_limit)) return RESERVE_SALE_LIMIT;
    if (passes(sum_of(buyer, item).claimed + wanted, test_sale->items[item].per_buyer_limit))
        return RESERVE_ITEM_LIMIT;

    bool is_draw_open = test_sale->draw.closes_at_ms == TIME_MAX;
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
    int item = below(ITEMS);
    return test_order(buyer, (char[]){(char)('a' + key), '\0'}, item, 1 + below(3));
}

static void reserve_some(int count) {
    struct order orders[MOST_IN_BATCH];
    enum reserve_outcome expected[MOST_IN_BATCH], outcomes[MOST_IN_BATCH];
    for (int i = 0; i < count; i++) {
        int buyer = below(BUYERS), key = below(KEYS);
        orders[i] = random_order(buyer, key);
        if (below(2) == 0) order_set_waiting(&orders[i], TIER_NONE);
        expected[i] = decide(buyer, &orders[i], &records[buyer][key]);
        seen[expected[i]]++;
    }
    test_reserve(orders, (size_t)count, outcomes);
    for (int i = 0; i < count; i++)
        cr_assert_eq(outcomes[i], expected[i], "%d, not %d", outcomes[i], expected[i]);
}

static struct order random_state(struct order order, int64_t version) {
    const enum order_status statuses[] = {ORDER_PENDING_PAYMENT, ORDER_PAID,    ORDER_EXPIRED,
                                          ORDER_CANCELLED,       ORDER_WAITING, ORDER_UNSERVED};
    enum order_status status = statuses[below(COUNT_OF(statuses))];
    order = test_order_placed(order, status, version, below(2) == 0 ? PLACE_NONE : 1 + below(1000));
    order.tier = (enum tier)(below(2) == 0 ? TIER_NONE : below(TIER_COUNT));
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

static void define_anew(void) {
    test_sale->entry = ENTRY_OPEN;
    test_sale->draw.closes_at_ms = TIME_NONE;
    if (below(3) == 0) test_sale_add_draw(below(2) == 0 ? 1 : TIME_MAX, NULL);
    test_sale->max_waiting = below(4) + (test_sale->entry == ENTRY_DRAW);
    test_sale->max_abandoned = below(4);
    test_sale->per_buyer_limit = below(8);
    for (int item = 0; item < ITEMS; item++) {
        test_sale->items[item].stock = below(15);
        test_sale->items[item].per_buyer_limit = below(5);
    }
    test_sale_define();
}

static void audit_items(void) {
    for (int item = 0; item < ITEMS; item++) {
        struct stock_count count = test_count(item);
        struct sum sum = sum_of(ANY, item);
        int64_t left = test_sale->items[item].stock - sum.held;
        cr_assert_eq(count.available, left > 0 ? left : 0);
        cr_assert_eq(count.unpaid, sum.unpaid);
        cr_assert_eq(count.orders, sum.orders);
        cr_assert_eq(count.line.waiting, sum.waiting);
        cr_assert_eq(count.line.served, sum.served);
        cr_assert_eq(count.line.serving, serving[item]);
        cr_assert_eq(count.line.keeps_units, sum.smallest <= left);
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

Test(stock_model, each_outcome_and_count_follows_from_the_orders) {
    srand48(1);
    test_sale_draft(ITEMS, 0);
    for (int round = 0; round < 40; round++) {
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
