#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "support/sales.h"

TEST_SALE_SUITE(carts);

/* Each digit is of one item. */
static void expect_available(const char *expected) {
    char digits[8] = {0};
    for (size_t i = 0; i < test_sale->item_count; i++) digits[i] = (char)('0' + test_count((int)i).available);
    cr_expect_str_eq(digits, expected);
    cr_expect(test_summary().is_sound);
}

static void expect_refusal(struct order cart, enum reserve_outcome outcome, size_t line) {
    cr_expect_eq(test_buy(cart), outcome);
    cr_expect_eq(test_refused_line(0), line);
}

Test(carts, a_cart_gets_all_its_lines_or_none) {
    test_sale_open(3, 3);
    expect_refusal(test_cart(1, "k", "1x0 2x1 4x2"), RESERVE_TOO_FEW_LEFT, 2);
    expect_available("333");
    cr_expect_eq(test_buy(test_cart(1, "k", "3x2 2x0")), RESERVE_ACCEPTED);
    expect_available("130");
    cr_expect_eq(test_summary().orders, 1);
    expect_refusal(test_cart(2, "k", "2x0 1x2"), RESERVE_SOLD_OUT_FOR_NOW, 1);
    expect_available("130");
}

Test(carts, what_a_refused_cart_took_is_there_for_the_rest_of_its_batch) {
    test_sale_draft(3, 3);
    test_sale_add_quota(4, "01");
    test_sale_define();
    const struct order batch[] = {test_cart(1, "k", "3x0 1x2 2x1"), test_cart(2, "k", "3x0 1x1"),
                                  test_cart(2, "k", "1x1 3x0"), test_cart(3, "k", "1x2 1x1")};
    struct order orders[COUNT_OF(batch)];
    enum reserve_outcome outcomes[COUNT_OF(batch)];
    for (size_t i = 0; i < COUNT_OF(batch); i++) order_copy(&orders[i], &batch[i]);
    test_reserve(orders, COUNT_OF(batch), outcomes);

    cr_expect(outcomes[0] == RESERVE_TOO_FEW_LEFT && test_refused_line(0) == 2);
    cr_expect(outcomes[1] == RESERVE_ACCEPTED && outcomes[2] == RESERVE_REPEATED);
    test_assert_same_order(&orders[2], &orders[1]);
    cr_expect(outcomes[3] == RESERVE_SOLD_OUT_FOR_NOW && test_refused_line(3) == 1);
    expect_available("023");
    for (size_t i = 0; i < COUNT_OF(batch); i++) order_clear(&orders[i]);
}

Test(carts, a_key_repeats_only_the_same_units) {
    test_sale_open(3, 9);
    test_buy(test_cart(1, "k", "2x0 1x1"));
    cr_expect_eq(test_buy(test_cart(1, "k", "1x1 2x0")), RESERVE_REPEATED);
    cr_expect_eq(test_buy(test_cart(1, "k", "1x0 2x1")), RESERVE_KEY_REUSED);
    cr_expect_eq(test_buy(test_cart(1, "k", "2x0 1x1 1x2")), RESERVE_KEY_REUSED);
    cr_expect_eq(test_buy(test_order(1, "k", 0, 2)), RESERVE_KEY_REUSED);
    cr_expect_eq(test_buy(test_order(1, "k", 0, 3)), RESERVE_KEY_REUSED);
    expect_available("789");
}

Test(carts, a_double_click_is_of_the_whole_cart_and_not_of_its_first_line) {
    test_sale_open(3, 9);
    const char *const carts[] = {"1x0 1x1", "1x0", "1x0 2x1", "1x0 1x2", "1x0 1x1 1x2"};
    for (size_t i = 0; i < COUNT_OF(carts); i++) {
        cr_expect_eq(test_buy(test_cart(1, "", carts[i])), RESERVE_ACCEPTED, "%s", carts[i]);
        cr_expect_eq(test_buy(test_cart(1, "", carts[i])), RESERVE_REPEATED, "%s", carts[i]);
    }
    cr_expect_eq(test_buy(test_cart(1, "", "2x1 1x0")), RESERVE_REPEATED, "in any order");
    expect_available("457");
}

Test(carts, every_line_of_first_and_later_orders_counts_toward_the_limits) {
    test_sale_draft(3, 9);
    test_sale->per_buyer_limit = 6;
    test_sale->items[1].per_buyer_limit = 2;
    test_sale_define();
    test_buy(test_cart(1, "first", "1x0 1x1"));
    expect_refusal(test_cart(1, "later", "1x2 2x1"), RESERVE_ITEM_LIMIT, 1);
    cr_expect_eq(test_buy(test_cart(1, "later", "1x2 1x1")), RESERVE_ACCEPTED);

    cr_expect_eq(test_buy(test_order(1, "k", 1, 1)), RESERVE_ITEM_LIMIT);
    cr_expect_eq(test_buy(test_cart(1, "k", "1x0 2x2")), RESERVE_SALE_LIMIT);
    cr_expect_eq(test_buy(test_cart(1, "k", "1x0 1x2")), RESERVE_ACCEPTED);
}

Test(carts, a_cart_enters_no_draw_and_takes_no_units_from_a_line) {
    test_sale_draft(2, 1);
    test_sale_add_draw(TIME_MAX, NULL);
    test_sale_define();
    cr_expect_eq(test_buy(test_cart(1, "k", "1x0 1x1")), RESERVE_CART_IN_DRAW);
    cr_expect_eq(test_buy(test_order(2, "k", 1, 1)), RESERVE_ENTERED_DRAW);

    test_sale->draw.closes_at_ms = 1;
    test_sale_define();
    expect_refusal(test_cart(1, "k", "1x0 1x1"), RESERVE_SOLD_OUT_FOR_NOW, 1);
    expect_available("11");
}

Test(carts, each_lines_units_follow_the_order_through_its_life) {
    test_sale_open(2, 5);
    struct order cart = test_cart(1, "k", "2x0 3x1"), paid = test_order_as(cart, ORDER_PAID, 3);
    test_buy(cart);
    test_apply(test_order_as(cart, ORDER_EXPIRED, 2));
    expect_available("55");
    test_apply(paid);
    expect_available("32");
    cr_expect(test_count(1).paid == 3 && test_count(1).unpaid == 0);

    struct order partly = test_order_restocked(paid, 0, 2), further = test_order_restocked(partly, 1, 1);
    test_apply(partly);
    expect_available("52");
    test_apply(further);
    test_apply(further);
    test_apply(partly);
    expect_available("53");
    test_apply(test_order_restocked(further, 1, 2));
    expect_available("55");
    cr_expect_eq(test_summary().orders, 1);
}

Test(carts, restocked_units_free_the_limits_of_a_first_and_of_a_later_order) {
    test_sale_draft(2, 9);
    test_sale->items[1].per_buyer_limit = 4;
    test_sale_define();
    struct order first = test_order_as(test_order(1, "first", 1, 2), ORDER_PAID, 2);
    struct order later = test_order_as(test_cart(1, "later", "1x0 2x1"), ORDER_PAID, 2);
    test_apply(first);
    test_apply(later);
    cr_expect_eq(test_buy(test_order(1, "k", 1, 1)), RESERVE_ITEM_LIMIT);

    test_apply(test_order_restocked(first, 0, 1));
    test_apply(test_order_restocked(later, 1, 1));
    cr_expect_eq(test_buy(test_order(1, "k", 1, 3)), RESERVE_ITEM_LIMIT);
    cr_expect_eq(test_buy(test_order(1, "k", 1, 2)), RESERVE_ACCEPTED);
    expect_available("85");
}

/* The line's job compares `served` with the ledger's, which never falls. */
Test(carts, a_served_order_stays_served_in_full_when_some_units_are_restocked) {
    test_sale_open(1, 3);
    struct order served = test_order_placed(test_order(1, "k", 0, 3), ORDER_PAID, 3, 7);
    test_apply(served);
    for (int left = 2; left >= 0; left--) {
        test_apply(served = test_order_restocked(served, 0, 1));
        struct stock_count count = test_count(0);
        cr_expect(count.paid == left && count.line.served == 3 && count.line.serving == 7, "%d left", left);
    }
}
