#include "order-worker/ledger/orders/payments.h"

#include "common/base/alloc.h"
#include "order-worker/ledger/activity/activity.h"
#include "order-worker/ledger/orders/capacity.h"
#include "order-worker/ledger/orders/entries.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "proto/transition.h"

#include <inttypes.h>
#include <stdlib.h>

static bool accepts_late_payments(const struct sale *sale) {
    return sale != NULL && !sale->archived && sale->late_payment == LATE_PAYMENT_ACCEPT;
}

/* An edit locks the items too, so the sale is read again under that lock: it may just have been archived. */
static bool can_revive(struct txn *txn, struct entry *entry) {
    struct capacity *capacity = capacity_lock(txn->db, entry, 1);
    bool fits =
        !line_keeps_units_from(txn->db, &entry->order) && capacity_take(capacity, entry) == REASON_NONE;
    capacity_free(capacity);
    entry->sale = sale_cache_read(txn->sales, txn->db, entry->order.sale);
    return fits && accepts_late_payments(entry->sale);
}

static enum action_outcome pay(struct txn *txn, struct order_action *action, struct entry *entry) {
    struct order *order = &entry->order;
    if (!payment_check_room(order, action->payment_id, &action->problem)) return ACTION_REFUSED;
    bool may_revive =
        order_would_revive(order, action->payment_id, action->amount) && accepts_late_payments(entry->sale);
    if (may_revive && action->spare_units == SPARE_UNASKED) return ACTION_IS_LATE;
    may_revive = may_revive && action->spare_units == SPARE_YES && can_revive(txn, entry);
    change_log_add_transition(
        &txn->changes, order,
        order_pay(order, action->payment_id, action->amount, may_revive, txn->db->now_ms));
    return ACTION_APPLIED;
}

static enum action_outcome refund(struct txn *txn, struct order_action *action, struct entry *entry) {
    struct order *order = &entry->order;
    struct refund refund;
    if (!refund_check(order, &action->refund, &refund, &action->problem)) return ACTION_REFUSED;
    change_log_add_transition(&txn->changes, order,
                              order_refund(order, action->refund.payment_id, &refund, txn->db->now_ms));
    return ACTION_APPLIED;
}

static enum action_outcome cancel(struct txn *txn, struct order_action *action, struct entry *entry) {
    struct order *order = &entry->order;
    if (order_find_buying_payment(order) != NULL) {
        problem_set(&action->problem, PROBLEM_INVALID_STATE, "the order is %s, and cannot be cancelled",
                    order_status_names[order->status]);
        return ACTION_REFUSED;
    }
    if (entry->sale != NULL && txn->db->now_ms < entry->sale->draw.closes_at_ms) {
        line_prepare_entries(txn->db, entry, 1);
        line_leave_open_draw(entry);
    }
    change_log_add_transition(&txn->changes, order, order_cancel_for_shop(order, txn->db->now_ms));
    return ACTION_APPLIED;
}

static enum action_outcome patch(struct txn *txn, struct order_action *action, struct entry *entry) {
    struct order *order = &entry->order, next;
    if (!if_match_allows(action->if_match, order->version)) {
        problem_set(&action->problem, PROBLEM_PRECONDITION_FAILED,
                    "`If-Match` does not name the order's version, which is %" PRId64, order->version);
        return ACTION_REFUSED;
    }
    order_copy(&next, order);
    bool is_allowed = order_patch_apply(&action->patch, &next, txn->db->now_ms, &action->problem);
    if (is_allowed)
        change_log_add_transition(&txn->changes, order, order_update(order, &next, txn->db->now_ms));
    order_clear(&next);
    return is_allowed ? ACTION_APPLIED : ACTION_REFUSED;
}

static void apply_to_order(struct txn *txn, struct order_action *action, struct entry *entry,
                           struct activities *log) {
    static const char *const names[] = {[ACTION_PAY] = "order.pay",
                                        [ACTION_REFUND] = "order.refund",
                                        [ACTION_PATCH] = "order.change",
                                        [ACTION_CANCEL] = "order.cancel"};
    action->shards = entry->sale != NULL ? entry->sale->shards : 1;
    if (entry->sale != NULL) memcpy(action->redis_pool, entry->sale->redis_pool, sizeof action->redis_pool);
    struct order before;
    order_copy(&before, &entry->order);
    switch (action->type) {
    case ACTION_PAY: action->outcome = pay(txn, action, entry); break;
    case ACTION_REFUND: action->outcome = refund(txn, action, entry); break;
    case ACTION_PATCH: action->outcome = patch(txn, action, entry); break;
    case ACTION_CANCEL: action->outcome = cancel(txn, action, entry); break;
    }
    if (entry->order.version != before.version)
        activity_of_order(activities_add(log), action->key, names[action->type], &before, &entry->order);
    order_clear(&before);
    order_clear(&action->order);
    order_copy(&action->order, &entry->order);
}

static void apply_action(struct txn *txn, void *arg) {
    struct order_action *action = arg;
    struct write_set set = write_set_lock_known(txn->db, &action->order_id, 1);
    action->outcome = ACTION_LACKS_ORDER;
    if (set.count > 0) {
        struct entry *entry = set.entries;
        struct activities log = {0};
        fail_if_sale_held(txn, entry->order.sale); /* Even a refusal would rest on an old state. */
        entry->sale = sale_cache_read(txn->sales, txn->db, entry->order.sale);
        apply_to_order(txn, action, entry, &log);
        activities_write(txn, &log);
        write_orders_and_totals(txn, &set);
    }
    write_set_free(&set);
}

bool ledger_apply_action(struct ledger *ledger, struct order_action *action) {
    return ledger_transact(ledger, apply_action, action);
}

struct payments {
    struct order_action *const *each;
    size_t count;
};

/* Sets each entry's sale, unless that is held. */
static void find_sales(struct txn *txn, struct write_set *set) {
    const char **ids = alloc_zeroed(set->count, sizeof *ids);
    for (size_t i = 0; i < set->count; i++) ids[i] = set->entries[i].order.sale;
    sale_cache_load(txn->sales, txn->db, ids, set->count);
    free(ids);
    for (struct entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        if (entry > set->entries && strcmp(entry[-1].order.sale, entry->order.sale) == 0) {
            entry->sale = entry[-1].sale;
        } else if (!sale_is_held(txn, entry->order.sale)) {
            entry->sale = sale_cache_find(txn->sales, entry->order.sale);
        }
    }
}

static void apply_payments(struct txn *txn, void *arg) {
    const struct payments *payments = arg;
    struct order_id *ids = alloc_zeroed(payments->count, sizeof *ids);
    for (size_t i = 0; i < payments->count; i++) ids[i] = payments->each[i]->order_id;
    struct write_set set = write_set_lock_free(txn->db, ids, payments->count);
    find_sales(txn, &set);
    txn->is_unhurried = true; /* The caller tells Redis. */

    struct activities log = {0};
    for (size_t i = 0; i < payments->count; i++) {
        struct entry *entry = write_set_find(&set, &ids[i]);
        payments->each[i]->outcome = ACTION_IS_SET_ASIDE;
        if (entry != NULL && entry->sale != NULL) apply_to_order(txn, payments->each[i], entry, &log);
    }
    activities_write(txn, &log);
    write_orders_and_totals(txn, &set);
    write_set_free(&set);
    free(ids);
}

bool ledger_apply_payments(struct ledger *ledger, struct order_action *const *actions, size_t count) {
    return ledger_transact(ledger, apply_payments, &(struct payments){actions, count});
}
