#include "order-worker/ledger/orders/payments.h"

#include "ledger_sql.h"
#include "order-worker/ledger/orders/capacity.h"
#include "order-worker/ledger/orders/entries.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "proto/transition.h"

static bool accepts_late_payments(const struct sale *sale) {
    return sale != NULL && !sale->archived && sale->late_payment == LATE_PAYMENT_ACCEPT;
}

/* An edit locks the items too, so the sale is read again under that lock: it may just have been archived. */
static bool can_revive(struct txn *txn, struct entry *entry) {
    struct capacity *capacity = capacity_lock(txn->db, entry, 1);
    bool fits = !line_fits_units(txn->db, &entry->order, capacity_free_units(capacity, entry)) &&
                capacity_take(capacity, entry) == REASON_NONE;
    capacity_free(capacity);
    entry->sale = sale_cache_read(txn->sales, txn->db, entry->order.sale);
    return fits && accepts_late_payments(entry->sale);
}

static enum action_outcome pay(struct txn *txn, struct order_action *action, struct entry *entry) {
    struct order *order = &entry->order;
    if (order_find_payment(order, action->payment_id) != NULL) return ACTION_APPLIED;
    if (order->payment_count == ORDER_MAX_PAYMENTS) {
        problem_set(&action->problem, PROBLEM_INVALID_STATE, "an order records at most %d payments",
                    ORDER_MAX_PAYMENTS);
        return ACTION_REFUSED;
    }
    bool may_revive = order->status == ORDER_EXPIRED && accepts_late_payments(entry->sale);
    if (may_revive && action->spare_units == SPARE_UNASKED) return ACTION_IS_LATE;
    may_revive = may_revive && action->spare_units == SPARE_YES && can_revive(txn, entry);
    change_log_add_transition(
        &txn->changes, order,
        order_pay(order, action->payment_id, action->amount, may_revive, txn->db->now_ms));
    return ACTION_APPLIED;
}

static enum action_outcome refund(struct txn *txn, struct order_action *action, struct entry *entry) {
    struct order *order = &entry->order;
    struct payment *payment = order_find_payment(order, action->payment_id);
    if (payment == NULL) {
        problem_set(&action->problem, PROBLEM_NOT_FOUND, "the order has no payment with this `payment_id`");
        return ACTION_REFUSED;
    }
    if (payment->status == PAYMENT_ACCEPTED && !action->says_restock) {
        problem_set(&action->problem, PROBLEM_INVALID_REQUEST,
                    "`restock` is required for the accepted payment: true sells its units again");
        return ACTION_REFUSED;
    }
    change_log_add_transition(&txn->changes, order,
                              order_refund(order, payment, action->restock, txn->db->now_ms));
    return ACTION_APPLIED;
}

static enum action_outcome cancel(struct txn *txn, struct order_action *action, struct entry *entry) {
    struct order *order = &entry->order;
    if (order->status == ORDER_PAID || order->status == ORDER_REFUNDED) {
        problem_set(&action->problem, PROBLEM_INVALID_STATE, "the order is %s, and cannot be cancelled",
                    order_status_names[order->status]);
        return ACTION_REFUSED;
    }
    if (entry->sale != NULL && txn->db->now_ms < entry->sale->draw.closes_at_ms) {
        line_prepare_entries(txn->db, entry, 1);
        line_leave_open_draw(entry);
    }
    change_log_add_transition(&txn->changes, order, order_cancel(order, txn->db->now_ms));
    return ACTION_APPLIED;
}

static void apply_action(struct txn *txn, void *arg) {
    struct order_action *action = arg;
    query_begin(txn->db, orders_lock_sql);
    query_add_row(txn->db);
    query_put_id(txn->db, &action->order_id);
    struct write_set set = write_set_load(txn->db, 0);
    action->outcome = ACTION_LACKS_ORDER;
    if (set.count > 0) {
        struct entry *entry = set.entries;
        fail_if_sale_held(txn,
                          entry->order.sale); /* Even a refusal would rest on an old state of the order. */
        entry->sale = sale_cache_read(txn->sales, txn->db, entry->order.sale);
        action->shards = entry->sale != NULL ? entry->sale->shards : 1;
        if (entry->sale != NULL)
            memcpy(action->redis_pool, entry->sale->redis_pool, sizeof action->redis_pool);
        switch (action->type) {
        case ACTION_PAY: action->outcome = pay(txn, action, entry); break;
        case ACTION_REFUND: action->outcome = refund(txn, action, entry); break;
        case ACTION_CANCEL: action->outcome = cancel(txn, action, entry); break;
        }
        order_clear(&action->order);
        order_copy(&action->order, &entry->order);
        write_orders_and_totals(txn, &set);
    }
    write_set_free(&set);
}

bool ledger_apply_action(struct ledger *ledger, struct order_action *action) {
    return ledger_transact(ledger, apply_action, action);
}
