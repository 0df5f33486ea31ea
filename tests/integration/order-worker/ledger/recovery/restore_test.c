#include "order-worker/ledger/recovery/restore.h"

#include "order-worker/ledger/sales/totals.h"
#include "proto/transition.h"
#include "support/ledgers.h"

TEST_LEDGER_SUITE(restore);

static enum restore_outcome restore(struct announcement announcement) {
    struct seen_state seen_state = {.announcement = announcement};
    cr_assert(ledger_check_states(test_ledger, SOURCE_EVENTS, ON_LOSS_RESTORE, &seen_state, 1), "%s",
              ledger_error(test_ledger));
    return seen_state.outcome;
}

static struct announcement pending(int buyer, const char *key, int64_t quantity) {
    struct order order = test_order(buyer, key, 0, quantity);
    order_set_queued(&order, 1000);
    order_admit(&order, REASON_NONE, PAY_WITHIN(1), 1000);
    return (struct announcement){.order = order};
}

static struct announcement expired(struct announcement announcement) {
    order_expire(&announcement.order, 5000);
    return announcement;
}

static enum recount_outcome recount(void) {
    enum recount_outcome outcome;
    cr_assert(ledger_recount(test_ledger, test_sale->id, &outcome), "%s", ledger_error(test_ledger));
    struct sale_totals totals = {0};
    cr_assert(ledger_read_totals(test_ledger, test_sale->id, &totals) && totals_balance(&totals));
    totals_clear(&totals);
    return outcome;
}

Test(restore, events_may_come_in_any_order_and_are_not_announced_again) {
    test_sale_draft(1, 2);
    test_sale->version = 1;
    cr_expect_eq(restore(pending(2, "k", 2)), RESTORE_NEWER);
    cr_expect_eq(restore(pending(1, "k", 2)), RESTORE_NEWER);
    cr_expect_eq(recount(), RECOUNT_NO_SALE);
    cr_expect_eq(restore((struct announcement){.sale = test_sale}), RESTORE_NEWER);
    cr_expect_eq(recount(), RECOUNT_PASSES_STOCK);
    cr_expect_eq(restore(expired(pending(1, "k", 2))), RESTORE_NEWER);
    cr_expect_eq(restore(pending(1, "k", 2)), RESTORE_KNOWN);

    cr_expect_eq(recount(), RECOUNT_DONE);
    test_assert_counts(0, 2, 0);
    cr_expect_eq(test_sql("SELECT stock FROM items"), 2);
    cr_expect_eq(test_sql("SELECT count(*) FROM outbox"), 0);
}

Test(restore, a_recount_waits_while_the_orders_pass_a_quota) {
    test_sale_draft(2, 5);
    test_sale_add_quota(3, "01");
    test_sale->version = 1;
    struct announcement cart = {.order = test_cart(2, "k", "1x0 2x1")};
    order_admit(&cart.order, REASON_NONE, PAY_WITHIN(1), cart.order.created_at_ms);
    restore((struct announcement){.sale = test_sale});
    restore(cart);
    restore(pending(1, "k", 1));
    cr_expect_eq(recount(), RECOUNT_PASSES_STOCK);

    restore(expired(pending(1, "k", 1)));
    cr_expect_eq(restore(cart), RESTORE_KNOWN);
    cr_expect_eq(recount(), RECOUNT_DONE);
    test_assert_counts(1, 2, 0);
    cr_expect_eq(test_sql("SELECT taken FROM quotas"), 3);
}

Test(restore, another_state_under_the_same_version_is_a_conflict) {
    struct announcement cancelled = pending(1, "k", 1);
    order_cancel(&cancelled.order, 5000);
    restore(expired(pending(1, "k", 1)));

    cr_expect_eq(restore(expired(pending(1, "k", 1))), RESTORE_KNOWN);
    cr_expect_eq(restore(cancelled), RESTORE_CONFLICT);
    cr_expect_eq(test_stored(cancelled.order).status, ORDER_EXPIRED);
}

Test(restore, a_recount_makes_the_same_buyers_as_selling_did) {
    test_ledger_open(2, 1000);
    for (int buyer = 0; buyer < 50; buyer++) {
        TAKE(PURCHASE(test_order(buyer, "a", 0, buyer + 1)), CANCEL(test_order(buyer, "b", 1, 1)),
             PURCHASE(test_order(buyer, "c", 1, 2)));
    }
    test_sql("CREATE TABLE sold AS SELECT sale, tag, units FROM buyers; CREATE TABLE counted AS TABLE items");
    test_sql(
        "UPDATE buyers SET units = 0; UPDATE items SET held = 0, orders = 0, rejected = 0, versions = 0");

    cr_expect_eq(recount(), RECOUNT_DONE);
    cr_expect_eq(test_sql("SELECT count(*) FROM buyers NATURAL JOIN sold"), 50);
    cr_expect_eq(test_sql("SELECT count(*) FROM items NATURAL JOIN counted"), 2);
}

Test(restore, a_backups_stale_events_are_not_sent_after_newer_ones) {
    test_ledger_open(1, 10);
    TAKE(PURCHASE(test_order(1, "k", 0, 1)));
    TAKE(CANCEL(test_order(2, "k", 0, 1)));
    restore(expired(pending(1, "k", 1)));
    test_sale->version++;
    restore((struct announcement){.sale = test_sale});

    cr_expect_str_eq(test_drain(SINK_EVENTS), "pending_payment cancelled");
}
