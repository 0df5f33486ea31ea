#include "stock/lookup.h"

#include "proto/transition.h"
#include "support/sales.h"

static void set_up(void) {
    test_sale_set_up();
    test_sale_define();
}

TestSuite(lookup, .init = set_up, .fini = test_sale_tear_down, .timeout = TEST_TIMEOUT_SECONDS);

static struct order_list list;

static bool list_orders_of(int buyer) {
    list = (struct order_list){.shards = 1, .buyer = test_order(buyer, "", 0, 1).id};
    memcpy(list.sale, test_sale->id, sizeof list.sale);
    return AWAIT(stock_list_orders, test_redis, &list);
}

static struct order made_at(int buyer, int64_t time_ms) {
    struct order order = test_order(buyer, "", 0, 1);
    order_set_queued(&order, time_ms);
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), time_ms);
    return order;
}

Test(lookup, a_full_batch_finds_whole_orders_and_tells_which_are_missing) {
    static struct order orders[STOCK_MAX_BATCH], found[STOCK_MAX_BATCH];
    static struct order_lookup each[STOCK_MAX_BATCH];
    struct order_lookups lookups = {.count = STOCK_MAX_BATCH, .shards = 1};
    for (int i = 0; i < STOCK_MAX_BATCH; i++) {
        orders[i] = made_at(i, i);
        order_pay(&orders[i], "pi_1", i, false, 1000);
        if (i % 3 != 0) test_apply(orders[i]);
        found[i].id = orders[i].id;
        memcpy(found[i].sale, test_sale->id, sizeof found[i].sale);
        each[i].order = &found[i];
        lookups.each[i] = &each[i];
    }
    cr_assert(AWAIT(stock_find_orders, test_redis, &lookups));
    for (int i = 0; i < STOCK_MAX_BATCH; i++) {
        cr_assert_eq(each[i].found, i % 3 != 0);
        if (each[i].found) test_assert_same_order(&found[i], &orders[i]);
        order_clear(&orders[i]);
        order_clear(&found[i]);
    }
}

Test(lookup, a_list_has_one_buyers_orders_oldest_first_however_they_arrived) {
    test_sale_open(1, 10);
    struct order first = made_at(1, 1000), second = made_at(1, 2000), third = test_order(1, "k", 0, 1);
    enum reserve_outcome outcome;
    test_apply(second);
    test_reserve(&third, 1, &outcome);
    test_apply(made_at(2, 1500));
    test_apply(first);
    order_cancel(&second, 3000);
    test_apply(second);

    cr_assert(list_orders_of(1) && list.count == 3);
    test_assert_same_order(&list.orders[0], &first);
    test_assert_same_order(&list.orders[1], &second);
    test_assert_same_order(&list.orders[2], &third);
    orders_free(list.orders, list.count);
    cr_expect(list_orders_of(3) && list.count == 0);
    orders_free(list.orders, list.count);
}

Test(lookup, a_long_list_keeps_the_latest) {
    for (int i = 0; i < STOCK_MAX_LISTED + 5; i++) test_apply(made_at(1, i));
    cr_assert(list_orders_of(1) && list.count == STOCK_MAX_LISTED);
    cr_expect_eq(list.orders[0].created_at_ms, 5);
    orders_free(list.orders, list.count);
}

static struct order_lookup look_up(struct order order, bool expects_answer) {
    struct order_lookup lookup = {.order = &order};
    cr_assert_eq(AWAIT(stock_find_orders, test_redis, &(struct order_lookups){{&lookup}, 1, .shards = 1}),
                 expects_answer);
    lookup.order = NULL;
    return lookup;
}

Test(lookup, a_damaged_record_is_not_a_missing_order) {
    struct order order = made_at(1, 1000);
    test_apply(order);
    struct slice link_alone = slice_after(order_id_slice(&order.id), BUYER_TAG_BYTES);
    TEST_DAMAGE("HSET", KEY_ORDERS, order_id_buyer_tag(&order.id), link_alone);

    cr_expect(look_up(order, true).is_damaged);
    cr_expect_not(list_orders_of(1));
    orders_free(list.orders, list.count);
}

Test(lookup, a_sale_that_is_not_ready_says_nothing_of_its_orders) {
    TEST_DAMAGE("HDEL", KEY_SALE, SLICE("ready"));
    look_up(made_at(1, 1000), false);
    cr_expect_not(list_orders_of(1));
}

/* Returns how many orders there are, and counts those whose buyer's record is wrong. */
static size_t walk(size_t *misfits) {
    struct order_walk walk = {.shards = 1};
    memcpy(walk.sale, test_sale->id, sizeof walk.sale);
    size_t count = *misfits = 0;
    for (; !walk.is_over; count += walk.count) {
        cr_assert(AWAIT(stock_walk_orders, test_redis, &walk));
        for (size_t i = 0; i < walk.count; i++) *misfits += !walk.found[i].fits_buyer;
    }
    free(walk.found);
    return count;
}

Test(lookup, a_walk_meets_each_order_once_and_checks_its_buyer) {
    for (int i = 0; i < 900; i++) test_apply(made_at(i % 300, i));
    size_t misfits;
    cr_expect(walk(&misfits) == 900 && misfits == 0);

    struct order order = made_at(7, 0);
    TEST_DAMAGE("HDEL", KEY_BUYERS, order_id_buyer_tag(&order.id));
    cr_expect(walk(&misfits) == 900 && misfits == 2, "the buyer's two later orders");
}
