#include "support/sales.h"

TEST_SALE_SUITE(quotas);

/* Each digit is of one item. */
static void expect_on_sale(const char *expected) {
    char digits[8] = {0};
    for (size_t i = 0; i < test_sale->item_count; i++) {
        struct stock_count count = test_count((int)i);
        digits[i] = (char)('0' + stock_on_sale(&count));
    }
    cr_expect_str_eq(digits, expected);
}

/* Item 1 is in both quotas, and item 3 in neither. */
static void open_chain(int64_t first, int64_t second) {
    test_sale_draft(4, 9);
    test_sale->max_waiting = 9;
    test_sale_add_quota(first, "01");
    test_sale_add_quota(second, "12");
    test_sale_define();
}

static struct order waiting(int buyer, int item, int64_t quantity) {
    return test_order_placed(test_order(buyer, "k", item, quantity), ORDER_WAITING, 1, buyer);
}

Test(quotas, a_unit_needs_room_in_its_item_and_in_each_of_its_quotas) {
    open_chain(5, 3);
    expect_on_sale("5339");
    cr_expect_eq(test_buy(test_order(1, "k", 1, 4)), RESERVE_TOO_FEW_LEFT);
    cr_expect_eq(test_buy(test_order(1, "k", 1, 2)), RESERVE_ACCEPTED);
    expect_on_sale("3119");
    cr_expect_eq(test_buy(test_order(2, "k", 0, 3)), RESERVE_ACCEPTED);
    expect_on_sale("0019");

    test_sale->items[2].stock = 0;
    test_sale_define();
    cr_expect_eq(test_buy(test_order(3, "k", 2, 1)), RESERVE_SOLD_OUT);
}

Test(quotas, a_full_quota_is_sold_out_for_now_while_any_of_its_items_is_unpaid) {
    open_chain(1, 9);
    struct order order = test_order(1, "k", 0, 1);
    test_buy(order);
    cr_expect_eq(test_buy(test_order(2, "k", 1, 1)), RESERVE_SOLD_OUT_FOR_NOW);
    cr_expect(test_count(1).quota_may_return);
    test_apply(test_order_as(order, ORDER_PAID, 2));
    cr_expect_eq(test_buy(test_order(2, "k", 1, 1)), RESERVE_SOLD_OUT);
    cr_expect_not(test_count(1).quota_may_return);
}

Test(quotas, one_that_is_added_counts_what_was_sold_before_and_one_that_is_removed_limits_nothing) {
    test_sale_open(4, 9);
    test_buy(test_order(1, "k", 0, 4));
    open_chain(5, 9);
    cr_expect_eq(test_buy(test_order(2, "k", 1, 2)), RESERVE_TOO_FEW_LEFT);
    test_sale_open(4, 9);
    cr_expect_eq(test_buy(test_order(2, "k", 1, 2)), RESERVE_ACCEPTED);
}

Test(quotas, units_that_fit_a_waiting_order_are_kept_from_each_item_that_shares_a_quota_with_it) {
    open_chain(2, 5);
    test_apply(waiting(1, 0, 2));
    expect_on_sale("0059");
    cr_expect_eq(test_buy(test_order(2, "k", 1, 1)), RESERVE_SOLD_OUT_FOR_NOW);
    cr_expect_eq(test_buy(test_cart(2, "k", "1x2 1x1")), RESERVE_SOLD_OUT_FOR_NOW);
    cr_expect_eq(test_buy(test_order(2, "k", 2, 1)), RESERVE_ACCEPTED,
                 "the waiting order needs none of these");
}

Test(quotas, a_waiting_order_that_another_of_its_quotas_has_no_room_for_holds_nobody_back) {
    open_chain(5, 1);
    test_apply(waiting(1, 1, 2));
    expect_on_sale("5119");
    cr_expect_eq(test_buy(test_order(2, "k", 0, 1)), RESERVE_ACCEPTED);

    open_chain(5, 2);
    expect_on_sale("0009");
    cr_expect_eq(test_buy(test_order(3, "k", 0, 1)), RESERVE_SOLD_OUT_FOR_NOW);
}

Test(quotas, a_buyer_whom_only_the_quota_refuses_can_wait_and_a_release_of_another_item_is_theirs) {
    open_chain(1, 9);
    struct order hold = test_order(1, "k", 0, 1);
    test_buy(hold);
    cr_expect_eq(test_buy(test_entry(test_order(2, "k", 1, 1), TIER_NONE)), RESERVE_JOINED_LINE);
    expect_on_sale("0099");

    test_apply(test_order_as(hold, ORDER_EXPIRED, 2));
    expect_on_sale("0009");
    cr_expect_eq(test_buy(test_order(3, "k", 0, 1)), RESERVE_SOLD_OUT_FOR_NOW);
}
