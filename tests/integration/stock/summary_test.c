#include "stock/summary.h"

#include "support/sales.h"

TEST_SALE_SUITE(summary);

Test(summary, it_adds_up_all_items) {
    test_sale_open(2, 10);
    test_apply(test_order_as(test_order(1, "k", 0, 2), ORDER_PENDING_PAYMENT, 1));
    test_apply(test_order_as(test_order(1, "k", 0, 2), ORDER_PAID, 3));
    test_apply(test_order_as(test_order(2, "k", 1, 1), ORDER_EXPIRED, 2));
    struct order queued = test_order(3, "k", 1, 4);
    enum reserve_outcome outcome;
    test_reserve(&queued, 1, &outcome);

    struct stock_summary summary = test_summary();
    cr_expect(summary.presence == PRESENCE_READY && summary.version == 1 && summary.is_sound);
    cr_expect(summary.unpaid == 4 && summary.paid == 2 && summary.orders == 3 && summary.versions == 5);
    cr_expect_eq(summary.sent_before_ms, queued.created_at_ms);
}

Test(summary, a_lost_record_makes_it_unsound) {
    struct order order = test_order(1, "k", 0, 1);
    test_sale_open(1, 10);
    test_buy(order);
    TEST_DAMAGE("HDEL", KEY_ORDERS, order_id_buyer_tag(&order.id));
    cr_expect_not(test_summary().is_sound);
}

Test(summary, a_lost_or_garbled_item_makes_it_unsound) {
    test_sale_open(2, 10);
    TEST_DAMAGE("HDEL", KEY_ITEMS, SLICE("1"));
    cr_expect_not(test_summary().is_sound);
    TEST_DAMAGE("HSET", KEY_ITEMS, SLICE("1"), SLICE("garbage"));
    cr_expect_not(test_summary().is_sound);
}

Test(summary, an_altered_definition_makes_it_unsound) {
    test_sale_open(1, 10);
    TEST_DAMAGE("HSET", KEY_SALE, SLICE("limit"), SLICE("7"));
    cr_expect_not(test_summary().is_sound);
}

Test(summary, a_forgotten_winner_makes_it_unsound) {
    test_sale_open(1, 10);
    test_buy(test_order(1, "k", 0, 1));
    TEST_DAMAGE("SET", KEY_WINNERS, SLICE(""));
    cr_expect_not(test_summary().is_sound);
}

static struct stock_summary glance(void) {
    struct stock_summary summary;
    cr_assert(AWAIT(stock_glance, test_redis, test_sale->id, test_sale->shards, &summary));
    return summary;
}

Test(summary, a_glance_adds_up_many_items_again_only_after_a_change) {
    test_sale_open(FEW_ITEMS + 1, 10);
    test_buy(test_order(1, "k", 0, 2));
    cr_expect(glance().unpaid == 2 && glance().is_sound);
    test_apply(test_order_as(test_order(1, "k", 0, 2), ORDER_PAID, 2));
    cr_expect(glance().paid == 2 && glance().unpaid == 0);

    TEST_DAMAGE("HDEL", KEY_ITEMS, SLICE("7"));
    cr_expect(glance().is_sound);
    cr_expect_not(test_summary().is_sound);
    TEST_DAMAGE("HSET", KEY_SALE, SLICE("totals"), SLICE("garbled"));
    cr_expect_not(glance().is_sound);
}

Test(summary, a_glance_sees_a_lost_record_at_once) {
    struct order order = test_order(1, "k", 0, 1);
    test_sale_open(FEW_ITEMS + 1, 10);
    test_buy(order);
    cr_expect(glance().is_sound);
    TEST_DAMAGE("HDEL", KEY_ORDERS, order_id_buyer_tag(&order.id));
    cr_expect_not(glance().is_sound);
}
