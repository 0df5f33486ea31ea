#include "stock/mend.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "stock/export.h"
#include "stock/lease.h"
#include "support/sales.h"

TEST_SALE_SUITE(mend);

enum damage {
    EMPTY,
    CUT_IN_LINK,
    CUT_IN_HEAD,
    CUT_IN_TAIL,
    GARBAGE,
    OVERLONG,
    UNKNOWN_FORMAT,
    UNKNOWN_ITEM,
    DAMAGE_COUNT,
};

enum { VICTIM = 1, STOCK = 10000 };

static void damage_record(const struct order *order, bool is_first, enum damage damage) {
    struct buffer bytes = {0};
    buffer_add(&bytes,
               slice_after(order_id_slice(&order->id), BUYER_TAG_BYTES)); /* Wrong for a later order. */
    order_pack(order, &bytes);
    struct order_record *record = (struct order_record *)bytes.data;
    if (damage == EMPTY) bytes.len = 0;
    if (damage == CUT_IN_LINK) bytes.len = LINK_BYTES / 2;
    if (damage == CUT_IN_HEAD) bytes.len = sizeof *record - 3;
    if (damage == CUT_IN_TAIL) bytes.len--;
    if (damage == GARBAGE) memset(bytes.data, 0xa5, bytes.len);
    if (damage == UNKNOWN_FORMAT) record->head.holding[0] |= 0x40;
    if (damage == UNKNOWN_ITEM) bytes.data[sizeof *record] = 'x';
    if (damage == OVERLONG) buffer_add(&bytes, SLICE("more"));
    TEST_DAMAGE("HSET", KEY_ORDERS, is_first ? order_id_buyer_tag(&order->id) : order_id_slice(&order->id),
                buffer_slice(&bytes));
    buffer_free(&bytes);
}

static struct order written(int buyer, const char *key, int64_t quantity) {
    struct order order = test_order_as(test_order(buyer, key, 0, quantity), ORDER_PENDING_PAYMENT, 1);
    test_apply(order);
    return order;
}

static struct order_lookup look_up(struct order *order) {
    struct order_lookup lookup = {.order = order};
    cr_assert(AWAIT(stock_find_orders, test_redis, &(struct order_lookups){{&lookup}, 1, .shards = 1}));
    return lookup;
}

/* How many orders the victim's list has, or -1 if it fails. */
static int list_length(void) {
    struct order_list list = {.shards = 1, .buyer = test_order(VICTIM, "", 0, 1).id};
    memcpy(list.sale, test_sale->id, sizeof list.sale);
    bool ok = AWAIT(stock_list_orders, test_redis, &list);
    orders_free(list.orders, list.count);
    return ok ? (int)list.count : -1;
}

/* `meanwhile`, unless NULL, runs before each page of the recount. */
static enum mend_result mend(const struct order *ledger, size_t count, bool may_forget,
                             void (*meanwhile)(void)) {
    struct sale_lock lock;
    struct recount recount = {.lock = &lock};
    cr_assert(AWAIT(lock_take, test_redis, &lock, test_sale->id, 1) && lock.is_done);
    cr_assert(AWAIT(stock_recount_begin, test_redis, &recount));
    cr_assert_not(recount.is_over, "the damage was reported");
    while (!recount.is_over) {
        if (meanwhile != NULL) meanwhile();
        cr_assert(AWAIT(stock_recount_page, test_redis, &recount));
    }
    cr_assert(AWAIT(stock_mend, test_redis, &recount, ledger, count, may_forget));
    cr_assert(AWAIT(lock_release, test_redis, &lock));
    buffer_free(&recount.fields);
    return recount.result;
}

static void scrub(void) {
    cr_assert(AWAIT(stock_scrub, test_redis, &(struct scrub){test_sale->id, 1, .count = 10000}));
}

static void expect_totals(int64_t unpaid, int64_t paid, int64_t orders) {
    scrub();
    struct stock_summary is = test_summary();
    cr_expect(is.presence == PRESENCE_READY && is.is_sound && !is.has_damage);
    cr_expect(is.unpaid == unpaid && is.paid == paid && is.orders == orders,
              "%ld unpaid, %ld paid, %ld orders", is.unpaid, is.paid, is.orders);
}

/* The victim has three orders, and another buyer one. */
static void damage_and_mend(size_t damaged, enum damage damage) {
    cr_assert(AWAIT(stock_drop, test_redis, test_sale->id, 1));
    test_sale_load();
    struct order ledger[] = {written(VICTIM, "a", 1), written(VICTIM, "b", 2), written(VICTIM, "c", 4)};
    struct order other = written(2, "a", 8);
    damage_record(&ledger[damaged], damaged == 0, damage);

    struct order batch[] = {
        test_order(3, "a", 0, 16),
        test_order(VICTIM, (const char *[]){"a", "b", "c"}[damaged], 0, ledger[damaged].quantity),
        test_order(2, "a", 0, 8)};
    enum reserve_outcome outcomes[COUNT_OF(batch)];
    test_reserve(batch, COUNT_OF(batch), outcomes);
    cr_expect(outcomes[0] == RESERVE_ACCEPTED && outcomes[1] == RESERVE_UNKNOWN &&
                  outcomes[2] == RESERVE_REPEATED,
              "damage %d", damage);

    struct order copies[] = {ledger[damaged], ledger[2 - damaged / 2], other};
    cr_expect(look_up(&copies[0]).is_damaged || damage == UNKNOWN_ITEM, "damage %d", damage);
    cr_expect(look_up(&copies[1]).found && look_up(&copies[2]).found);

    struct lease lease = {0};
    memcpy(lease.sale_id, test_sale->id, sizeof lease.sale_id);
    cr_expect(AWAIT(lease_renew, test_redis, &lease) && lease.counts[0].available == STOCK - 31);
    lease_clear(&lease);

    struct order_export export = {.sale_id = test_sale->id, .shards = 1};
    cr_expect(AWAIT(stock_export_orders, test_redis, &export) && export.count == 3, "damage %d", damage);
    orders_free(export.orders, export.count);

    struct order_walk walk = {.shards = 1};
    memcpy(walk.sale, test_sale->id, sizeof walk.sale);
    cr_expect(AWAIT(stock_walk_orders, test_redis, &walk) && walk.count == 5);
    free(walk.found);

    ledger[damaged] = test_order_as(ledger[damaged], ORDER_CANCELLED, 2);
    const struct order changes[] = {ledger[damaged], test_order_as(other, ORDER_PAID, 2)};
    cr_assert(AWAIT(stock_apply, test_redis, 1, changes, COUNT_OF(changes)));
    cr_expect(test_summary().presence == PRESENCE_READY && test_summary().paid == 8);

    cr_assert_eq(mend(ledger, COUNT_OF(ledger), false, NULL), MEND_DONE, "damage %d", damage);
    expect_totals(23 - ledger[damaged].quantity, 8, 5);
    cr_expect_eq(list_length(), 3);
    cr_assert(look_up(&copies[0]).found);
    test_assert_same_order(&copies[0], &ledger[damaged]);
}

Test(mend, each_kind_of_damage_fails_only_its_order_and_is_mended) {
    test_sale_open(1, STOCK);
    for (size_t damaged = 0; damaged < 3; damaged++) {
        for (enum damage damage = 0; damage < DAMAGE_COUNT; damage++) damage_and_mend(damaged, damage);
    }
}

Test(mend, a_scrub_finds_damage_that_nobody_has_met) {
    test_sale_open(1, STOCK);
    struct order order = written(VICTIM, "a", 1);
    for (enum damage damage = 0; damage < DAMAGE_COUNT; damage++) {
        damage_record(&order, true, damage);
        cr_assert_not(test_summary().has_damage);
        scrub();
        cr_assert_eq(mend(&order, 1, false, NULL), MEND_DONE);
        expect_totals(1, 0, 1);
    }
}

Test(mend, a_damaged_buyer_record_fails_only_that_buyer_and_the_limit_is_kept) {
    test_sale_draft(1, STOCK);
    test_sale->per_buyer_limit = 4;
    test_sale_define();
    struct order ledger[] = {written(VICTIM, "a", 1), written(VICTIM, "b", 2)};
    TEST_DAMAGE("HSET", KEY_BUYERS, order_id_buyer_tag(&ledger->id), SLICE("this is no record"));
    cr_expect_eq(test_buy(test_order(VICTIM, "c", 0, 1)), RESERVE_UNKNOWN);
    cr_expect_eq(test_buy(test_order(VICTIM, "", 0, 1)), RESERVE_UNKNOWN);
    cr_expect_eq(list_length(), -1);

    cr_assert_eq(mend(ledger, 2, false, NULL), MEND_DONE);
    cr_expect_eq(test_buy(test_order(VICTIM, "c", 0, 2)), RESERVE_SALE_LIMIT);
    cr_expect_eq(test_buy(test_order(VICTIM, "c", 0, 1)), RESERVE_ACCEPTED);
    expect_totals(4, 0, 3);
}

enum { WAITS, WAS_SERVED, EXPIRED, GAVE_UP, KIND_COUNT };

static struct order in_line(int kind) {
    const enum order_status statuses[] = {ORDER_WAITING, ORDER_PAID, ORDER_EXPIRED, ORDER_CANCELLED};
    struct order order = test_order(VICTIM, (char[]){(char)('a' + kind), '\0'}, 0, 1 << kind);
    order = test_order_placed(order, statuses[kind], 3, 10 - kind);
    order.is_given_up = kind == GAVE_UP;
    if (order.is_given_up) order.pay_by_ms = order.created_at_ms;
    return order;
}

static void expect_abandoned(int64_t count) {
    test_sale->max_abandoned = count;
    cr_expect_eq(test_buy(test_order(VICTIM, "new", 0, STOCK)), RESERVE_TOO_MANY_ABANDONED);
    test_sale->max_abandoned++;
    cr_expect_neq(test_buy(test_order(VICTIM, "new", 0, STOCK)), RESERVE_TOO_MANY_ABANDONED);
}

/* The victim has an order of each kind. Another buyer waits for 3 units, and only 1 is free. */
static void damage_and_mend_in_line(int kind, bool is_first, enum damage damage) {
    cr_assert(AWAIT(stock_drop, test_redis, test_sale->id, 1));
    test_sale_load();
    struct order ledger[KIND_COUNT];
    for (int i = 0; i < KIND_COUNT; i++) test_apply(ledger[i] = in_line((kind + i + !is_first) % KIND_COUNT));
    test_apply(test_order_placed(test_order(2, "a", 0, 3), ORDER_WAITING, 1, 11));
    damage_record(&ledger[is_first ? 0 : KIND_COUNT - 1], is_first, damage);
    scrub();

    cr_assert_eq(mend(ledger, KIND_COUNT, false, NULL), MEND_DONE, "kind %d, damage %d", kind, damage);
    expect_totals(0, 2, 5);
    struct line_count line = test_count(0).line;
    cr_expect(line.waiting == 2 && line.served == 14 && line.serving == 9 && line.keeps_units,
              "kind %d, damage %d: %ld waiting, %ld served, serving %ld", kind, damage, line.waiting,
              line.served, line.serving);
    expect_abandoned(2);

    test_apply(test_order_as(in_line(WAITS), ORDER_CANCELLED, 4));
    line = test_count(0).line;
    cr_expect(line.waiting == 1 && !line.keeps_units, "kind %d, damage %d", kind, damage);
}

Test(mend, the_line_and_the_abandoned_holds_are_counted_right_after_each_kind_of_damage) {
    test_sale_open(1, 3);
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        for (enum damage damage = 0; damage < DAMAGE_COUNT; damage++) {
            damage_and_mend_in_line(kind, true, damage);
            damage_and_mend_in_line(kind, false, damage);
        }
    }
}

Test(mend, an_entry_that_was_served_while_it_was_damaged_leaves_the_line) {
    test_sale_open(1, 1);
    struct order order = in_line(WAITS);
    test_apply(order);
    damage_record(&order, true, GARBAGE);
    order = test_order_placed(order, ORDER_PENDING_PAYMENT, 4, order.place);
    test_apply(order);
    cr_expect_eq(test_buy(test_order(2, "a", 0, 1)), RESERVE_SOLD_OUT_FOR_NOW);

    cr_assert_eq(mend(&order, 1, false, NULL), MEND_DONE);
    expect_totals(1, 0, 1);
    struct line_count line = test_count(0).line;
    cr_expect(line.waiting == 0 && line.served == 1 && line.serving == order.place);
}

Test(mend, a_forgotten_entry_no_longer_keeps_its_draw_from_closing) {
    test_sale_draft(1, 1);
    test_sale_add_draw(TIME_MAX, NULL);
    test_sale_define();
    struct order order = test_entry(test_order(VICTIM, "a", 0, 1), TIER_ORDINARY);
    test_buy(order);
    test_buy(test_order(2, "a", 0, 1));
    damage_record(&order, true, GARBAGE);
    scrub();

    cr_assert_eq(mend(NULL, 0, false, NULL), MEND_LEDGER_LACKS);
    cr_expect_eq(test_summary().unwritten, 2);
    cr_assert_eq(mend(NULL, 0, true, NULL), MEND_DONE);
    cr_expect(test_summary().unwritten == 1 && test_summary().waiting == 1);
}

enum { CROWD = 2000, PAYING = 50 };
static int round_count;

static void buy_and_pay(void) {
    for (int i = 0; i < PAYING; i++) {
        int buyer = 10 + round_count * PAYING + i;
        test_apply(test_order_as(test_order(buyer, "a", 0, 1), ORDER_PAID, 2));
        cr_assert_eq(test_buy(test_order(CROWD + buyer, "a", 0, 1)), RESERVE_ACCEPTED);
    }
    char key[] = {(char)('k' + round_count++), '\0'};
    cr_assert_eq(test_buy(test_order(VICTIM, key, 0, 1)), RESERVE_ACCEPTED);
}

Test(mend, the_counts_come_out_right_while_the_sale_sells) {
    test_sale_open(1, STOCK);
    for (int buyer = 10; buyer < 10 + CROWD; buyer++) written(buyer, "a", 1);
    struct order ledger[] = {written(VICTIM, "a", 1), written(VICTIM, "b", 100)};
    damage_record(&ledger[1], false, GARBAGE);
    ledger[1] = test_order_as(ledger[1], ORDER_EXPIRED, 2);
    test_apply(ledger[1]);

    cr_assert_eq(mend(ledger, 2, false, buy_and_pay), MEND_DONE);
    cr_assert_gt(round_count, 2);
    expect_totals(CROWD + 1 + round_count, round_count * PAYING, CROWD + 2 + round_count * (PAYING + 1));
    cr_expect_eq(list_length(), 2 + round_count);
}

Test(mend, a_purchase_that_the_ledger_lacks_keeps_its_units_until_it_may_be_forgotten) {
    test_sale_open(1, STOCK);
    struct order batch[] = {test_order(VICTIM, "a", 0, 1), test_order(2, "a", 0, 2)};
    enum reserve_outcome outcomes[2];
    test_reserve(batch, 2, outcomes);
    damage_record(&batch[0], true, CUT_IN_HEAD);

    struct unsent_batch unsent = {test_sale->id, .entry = test_unsent};
    cr_expect(AWAIT(stock_find_unsent, test_redis, &unsent, 0) && unsent.count == 1,
              "the other is published");
    orders_free(unsent.orders, unsent.count);

    scrub();
    cr_assert_eq(mend(NULL, 0, false, NULL), MEND_LEDGER_LACKS);
    cr_expect_eq(test_summary().unpaid, 3);
    cr_assert_eq(mend(NULL, 0, true, NULL), MEND_DONE);
    expect_totals(2, 0, 1);
}

Test(mend, the_units_of_a_missing_record_are_not_freed) {
    test_sale_open(1, STOCK);
    struct order order = written(VICTIM, "a", 1), lost = written(2, "a", 2);
    damage_record(&order, true, GARBAGE);
    TEST_DAMAGE("HDEL", KEY_ORDERS, order_id_buyer_tag(&lost.id));
    scrub();
    cr_expect_eq(mend(&order, 1, false, NULL), MEND_IMPOSSIBLE);
    cr_expect_eq(test_summary().unpaid, 3);
}

/* An older release's script does not know that a recount is under way. */
static void expire_as_an_older_worker(void) {
    TEST_DAMAGE("HDEL", KEY_SALE, SLICE("is_recounting"));
    test_apply(test_order_as(test_order(2, "a", 0, 2), ORDER_EXPIRED, 2));
}

Test(mend, a_change_that_the_recount_missed_releases_no_units_twice) {
    test_sale_open(1, STOCK);
    struct order order = written(VICTIM, "a", 4);
    written(2, "a", 2);
    damage_record(&order, true, GARBAGE);
    scrub();
    cr_expect_eq(mend(&order, 1, false, expire_as_an_older_worker), MEND_IMPOSSIBLE);
    cr_expect_eq(test_summary().unpaid, 4);
}

/* The victim has a partly restocked cart and then an unpaid one, and another buyer has a cart too. */
static void damage_and_mend_cart(size_t damaged, enum damage damage) {
    cr_assert(AWAIT(stock_drop, test_redis, test_sale->id, 1));
    test_sale_load();
    struct order ledger[] = {
        test_order_restocked(test_order_as(test_cart(VICTIM, "a", "1x0 3x1"), ORDER_PAID, 2), 1, 1),
        test_order_as(test_cart(VICTIM, "b", "4x0 8x1"), ORDER_PENDING_PAYMENT, 1),
    };
    test_apply(ledger[0]);
    test_apply(ledger[1]);
    test_buy(test_cart(2, "a", "5x1 16x0"));
    damage_record(&ledger[damaged], damaged == 0, damage);
    scrub();
    cr_assert_eq(mend(ledger, COUNT_OF(ledger), false, NULL), MEND_DONE, "damage %d", damage);

    expect_totals(33, 3, 3);
    cr_expect(test_count(0).available == STOCK - 21 && test_count(1).available == STOCK - 15);
    cr_expect_eq(test_buy(test_cart(VICTIM, "b", "4x0 8x1")), RESERVE_REPEATED);
    cr_expect_eq(test_buy(test_order(VICTIM, "c", 1, 2)), RESERVE_ITEM_LIMIT);
    cr_expect_eq(test_buy(test_order(VICTIM, "c", 1, 1)), RESERVE_ACCEPTED);
}

Test(mend, a_damaged_cart_comes_back_with_the_units_of_each_line) {
    test_sale_draft(2, STOCK);
    test_sale->items[1].per_buyer_limit = 11;
    test_sale->version = 1;
    for (enum damage damage = 0; damage < DAMAGE_COUNT; damage++) {
        damage_and_mend_cart(0, damage);
        damage_and_mend_cart(1, damage);
    }
}
