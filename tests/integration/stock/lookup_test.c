#include "stock/lookup.h"

#include "proto/transition.h"
#include "stock/keys.h"
#include "support/sales.h"

TEST_SALE_SUITE(lookup);

static struct order_list list;

static bool list_orders_of(int buyer) {
    list = (struct order_list){.buyer = test_order(buyer, "", 0, 1).id};
    memcpy(list.sale, test_sale->id, sizeof list.sale);
    return AWAIT(stock_list_orders, test_redis, &list);
}

static struct order made_at(int buyer, int64_t time_ms) {
    struct order order = test_order(buyer, "", 0, 1);
    order_set_queued(&order, time_ms);
    order_admit(&order, REASON_NONE, 900, time_ms);
    return order;
}

Test(lookup, a_full_batch_finds_whole_orders_and_tells_which_are_missing) {
    static struct order orders[STOCK_MAX_BATCH], found[STOCK_MAX_BATCH];
    static struct order_lookup each[STOCK_MAX_BATCH];
    struct order_lookups lookups = {.count = STOCK_MAX_BATCH};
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

Test(lookup, a_damaged_record_is_a_failure_and_not_a_missing_order) {
    struct order order = made_at(1, 1000);
    test_apply(order);
    struct redis_call *damage = stock_command("HSET", test_sale->id, KEY_ORDERS);
    redis_call_add(damage, order_id_buyer_tag(&order.id));
    redis_call_add(damage,
                   slice_after(order_id_slice(&order.id), BUYER_TAG_BYTES)); /* A link, and no more. */
    redis_send(test_redis, damage, NULL, NULL);

    struct order_lookup lookup = {.order = &order};
    struct order_lookups lookups = {{&lookup}, 1};
    cr_expect_not(AWAIT(stock_find_orders, test_redis, &lookups));
    cr_expect_not(list_orders_of(1));
    orders_free(list.orders, list.count);
}
