/* The ledger's own guard, for when Redis has let through more than there is. */
#include "support/lines.h"

TEST_LEDGER_SUITE(capacity);

/* Item 1 is in both quotas. */
static void open_chain(int64_t first, int64_t second) {
    test_sale_draft(3, 5);
    test_sale_add_quota(first, "01");
    test_sale_add_quota(second, "12");
    cr_assert_eq(test_ledger_define(), -1);
}

static void expect_left(int64_t first, int64_t second) {
    cr_expect_eq(test_quota_left("q0"), first);
    cr_expect_eq(test_quota_left("q1"), second);
    test_assert_sound_line();
}

static void expect_rejected(struct order order, enum order_reason reason) {
    order = test_stored(order);
    cr_expect(order.status == ORDER_REJECTED && order.reason == reason, "%s", order.buyer);
}

Test(capacity, a_cart_takes_and_returns_room_in_every_quota_of_every_line) {
    open_chain(9, 9);
    struct order cart = test_cart(1, "k", "1x2 2x1 4x0");
    TAKE(PURCHASE(cart), PURCHASE(cart));
    expect_left(3, 6);
    test_assert_counts(1, 2, 0);
    TAKE(CANCEL(cart));
    expect_left(9, 9);
}

Test(capacity, a_cart_that_passes_a_quota_is_rejected_whole_and_the_rest_of_its_batch_has_the_room) {
    open_chain(4, 9);
    struct order cart = test_cart(1, "k", "5x2 3x0 2x1"), next = test_cart(2, "k", "5x2 4x0"),
                 last = test_order(3, "k", 1, 1);
    TAKE(PURCHASE(cart), PURCHASE(next), PURCHASE(last));

    expect_rejected(cart, REASON_SOLD_OUT);
    cr_expect_eq(test_stored(next).status, ORDER_PENDING_PAYMENT);
    expect_rejected(last, REASON_SOLD_OUT);
    test_assert_counts(1, 0, 0);
    expect_left(0, 4);
}

Test(capacity, a_later_line_cannot_pass_its_stock_or_the_buyers_limits) {
    test_sale_draft(3, 5);
    test_sale->per_buyer_limit = 7;
    test_sale->items[1].per_buyer_limit = 2;
    test_ledger_define();
    struct order carts[] = {test_cart(1, "k", "1x0 6x2"), test_cart(2, "k", "4x0 4x2"),
                            test_cart(3, "b", "1x2 2x1")};
    TAKE(PURCHASE(test_cart(3, "a", "1x0 1x1")));
    for (size_t i = 0; i < 3; i++) {
        TAKE(PURCHASE(carts[i]));
        expect_rejected(carts[i], i == 0 ? REASON_SOLD_OUT : REASON_LIMIT_REACHED);
    }
    test_assert_counts(2, 0, 0);
    test_assert_sound_line();
}

Test(capacity, a_cart_with_an_item_that_the_sale_has_dropped_is_rejected) {
    test_ledger_open(1, 5);
    struct order carts[] = {test_cart(1, "k", "1x0 1x1"), test_cart(2, "k", "1x1 1x0")};
    TAKE(PURCHASE(carts[0]), PURCHASE(carts[1]));
    expect_rejected(carts[0], REASON_SOLD_OUT);
    expect_rejected(carts[1], REASON_SOLD_OUT);
    test_assert_sound_line();
}

Test(capacity, a_new_quota_counts_what_was_sold_and_can_fall_to_that_and_no_further) {
    test_ledger_open(3, 5);
    TAKE(PURCHASE(test_cart(1, "k", "2x0 1x1")));
    test_sale_draft(3, 5);
    test_sale_add_quota(2, "01");
    cr_expect_eq(test_ledger_define(), PROBLEM_STOCK_BELOW_TAKEN);
    open_chain(3, 3);
    expect_left(0, 2);

    struct order order = test_order(2, "k", 0, 1);
    TAKE(PURCHASE(order));
    expect_rejected(order, REASON_SOLD_OUT);
}
