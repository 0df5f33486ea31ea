/* The shop reports a payment or a refund, or patches or cancels an order. */
#include "order-worker/ledger/orders/payments.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/json/write.h"
#include "order-worker/api/handlers.h"
#include "order-worker/ledger/orders/expiry.h"
#include "order-worker/ledger/sales/sales.h"
#include "proto/order_json.h"
#include "stock/apply.h"
#include "stock/move.h"
#include "stock/summary.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SLOW_REDIS_US = 500000, SKIP_REDIS_US = 10000000, LONGEST_HALVING_US = 3000000 };

/* For each pool that was slow: until this time, payments do not wait for it, and only the outbox tells it. */
static _Atomic int64_t skip_until_us[REDIS_MAX_POOLS];

static bool read_payment(struct slice body, struct order_action *action, struct error *error) {
    static const char *const members[] = {"payment_id", "amount", NULL};
    struct json_object object = {.path = "", .error = error};
    action->amount = AMOUNT_NONE;
    bool valid = json_read_body(body, members, &object) &&
                 json_read_id(&object, "payment_id", action->payment_id, sizeof action->payment_id) &&
                 money_read(&object, "amount", JSON_NULLABLE, &action->amount);
    cJSON_Delete((cJSON *)object.node);
    return valid;
}

static bool read_body(struct slice body, struct order_action *action, struct error *error) {
    switch (action->type) {
    case ACTION_PAY: return read_payment(body, action, error);
    case ACTION_REFUND: return refund_read(body, &action->refund, error);
    case ACTION_PATCH: return order_patch_read(body, &action->patch, error);
    case ACTION_CANCEL: break;
    }
    return json_expect_no_body(body, error);
}

/* False if the task is refused. */
static bool read_action(struct task *task, enum action_type type, struct order_action *action) {
    *action = (struct order_action){.type = type, .order_id = task->order_id, .key = task->key.name};
    if (type == ACTION_PATCH) action->if_match = buffer_string(&task->if_match);
    struct error error;
    if (read_body(buffer_slice(&task->body), action, &error)) return true;
    task_refuse_because(task, PROBLEM_INVALID_REQUEST, error.text);
    return false;
}

static bool apply(struct context *context, const struct order *order, const struct sale *sale) {
    return context_use_pool_of(context, sale) &&
           SYNC_CALL(context->redis, stock_apply, sale->shards, order, 1);
}

/* A late payment should not take a unit that Redis has promised to a buyer or to the line. The order is
 * applied first, in case its expiry is still in the outbox. Without Redis, the ledger decides alone. */
static enum spare_units ask_redis(struct context *context, const struct order *order,
                                  const struct sale *sale) {
    struct stock_counts *counts = alloc_zeroed(1, sizeof *counts);
    counts->sale = sale;
    bool is_known = apply(context, order, sale) && SYNC_CALL(context->redis, stock_count_items, counts) &&
                    counts->summary.presence == PRESENCE_READY;
    bool is_promised = is_known && !stock_has_on_sale(sale, counts->items, order);
    free(counts);
    return is_promised ? SPARE_NO : SPARE_YES;
}

static bool take_late_payment(struct context *context, struct order_action *action) {
    struct sale_report report = {0};
    bool is_read = ledger_find_sale(context->ledger, action->order.sale, &report);
    if (is_read)
        action->spare_units = report.sale ? ask_redis(context, &action->order, report.sale) : SPARE_NO;
    sale_free(report.sale);
    return is_read && ledger_apply_action(context->ledger, action);
}

/* Applies one sale's orders to Redis at once, so that a buyer who returns from the payment page sees theirs
 * as paid. If this fails, the outbox does it. A late payment may have taken units that are allotted to
 * another shard. */
static void tell_redis(struct context *context, struct order_action *const *actions, size_t count) {
    const struct order_action *first = actions[0];
    size_t pool;
    int64_t began_us = clock_monotonic_us();
    if (!redis_pool_find(first->redis_pool, &pool, &context->error) || began_us < skip_until_us[pool]) return;
    context_use_pool(context, pool);
    struct order *orders = alloc_zeroed(count, sizeof *orders); /* Borrowed. */
    for (size_t i = 0; i < count; i++) orders[i] = actions[i]->order;
    if (SYNC_CALL(context->redis, stock_apply, first->shards, orders, count)) {
        if (first->spare_units != SPARE_UNASKED && first->shards > 1)
            SYNC_CALL(context->redis, stock_want_move, orders->sale);
    } else if (clock_monotonic_us() - began_us > SLOW_REDIS_US) {
        skip_until_us[pool] = clock_monotonic_us() + SKIP_REDIS_US;
    }
    free(orders);
}

static void write_answer(struct task *task, const struct order_action *action) {
    if (action->type == ACTION_PATCH || action->type == ACTION_CANCEL) {
        answer_with_order(task, &action->order);
        return;
    }
    struct buffer *out = task_answer(task, 200);
    const char *payment_id = action->type == ACTION_PAY ? action->payment_id : action->refund.payment_id;
    json_begin_object(out, "payment");
    payment_write(&action->order, order_find_payment(&action->order, payment_id), out);
    json_end_object(out);
    json_begin_object(out, "order");
    order_write(&action->order, out);
    json_end_object(out);
}

static void refuse_for_ledger(struct task *task, struct context *context, const struct order_action *action) {
    /* More time to pay is owed the same wait as a payment. */
    bool stops_expiry = action->type == ACTION_PAY ||
                        (action->type == ACTION_PATCH && action->patch.values.pay_by_ms != TIME_NONE);
    if (stops_expiry && !context->ledger->txn.has_met_held_sale) expiry_note_refused_payment();
    task_refuse_for_ledger(task, context);
}

static void take_action(struct task *task, struct context *context, struct order_action *action) {
    if (!ledger_apply_action(context->ledger, action) ||
        (action->outcome == ACTION_IS_LATE && !take_late_payment(context, action))) {
        refuse_for_ledger(task, context, action);
    } else if (action->outcome == ACTION_LACKS_ORDER) {
        await_queued_order(task, context);
    } else if (action->outcome == ACTION_REFUSED) {
        task_refuse(task, &action->problem);
    } else {
        tell_redis(context, &action, 1);
        write_answer(task, action);
    }
}

static void handle_action(struct task *task, struct context *context, enum action_type type) {
    struct order_action action;
    if (read_action(task, type, &action)) take_action(task, context, &action);
    order_clear(&action.patch.values);
    order_clear(&action.order);
}

/* A batch of payments. */

struct report {
    struct order_action action;
    struct task *task;
};

static struct task *task_of(const struct order_action *action) {
    return CONTAINER_OF(action, struct report, action)->task;
}

/* By order, which keeps each sale's together, and then by arrival. */
static int compare_actions(const void *a, const void *b) {
    const struct order_action *left = *(struct order_action *const *)a,
                              *right = *(struct order_action *const *)b;
    int sign = order_id_compare(&left->order_id, &right->order_id);
    return sign != 0 ? sign : (left > right) - (left < right);
}

static void answer_payments(struct context *context, struct order_action *const *actions, size_t count) {
    struct order_action *applied[STOCK_MAX_BATCH];
    size_t applied_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct order_action *action = actions[i];
        if (action->outcome == ACTION_REFUSED) {
            task_refuse(task_of(action), &action->problem);
        } else if (action->outcome != ACTION_APPLIED) {
            task_of(action)->is_set_aside = true;
        } else {
            if (applied_count == STOCK_MAX_BATCH ||
                (applied_count > 0 && strcmp(applied[0]->order.sale, action->order.sale) != 0)) {
                tell_redis(context, applied, applied_count);
                applied_count = 0;
            }
            applied[applied_count++] = action;
            write_answer(task_of(action), action);
        }
    }
    if (applied_count > 0) tell_redis(context, applied, applied_count);
}

/* If PostgreSQL objects to a transaction, one of its orders may be the cause, so each half is tried by
 * itself. */
static void take_payments(struct context *context, struct order_action *const *actions, size_t count,
                          int64_t until_us) {
    struct ledger *ledger = context->ledger;
    if (ledger_apply_payments(ledger, actions, count)) {
        answer_payments(context, actions, count);
    } else if (count > 1 && ledger_has_objected(ledger) && clock_monotonic_us() < until_us) {
        take_payments(context, actions, count / 2, until_us);
        take_payments(context, actions + count / 2, count - count / 2, until_us);
    } else {
        for (size_t i = 0; i < count; i++) refuse_for_ledger(task_of(actions[i]), context, actions[i]);
    }
}

static void handle_payments(struct task *first, struct context *context) {
    size_t task_count = 0, count = 0;
    for (const struct task *task = first; task != NULL; task = task->next_in_batch) task_count++;
    struct report *reports = alloc_zeroed(task_count, sizeof *reports);
    struct order_action **actions = alloc_zeroed(task_count, sizeof *actions);
    for (struct task *task = first; task != NULL; task = task->next_in_batch) {
        reports[count].task = task;
        actions[count] = &reports[count].action;
        count += read_action(task, ACTION_PAY, actions[count]);
    }
    qsort(actions, count, sizeof *actions, compare_actions);
    if (count > 0) take_payments(context, actions, count, clock_monotonic_us() + LONGEST_HALVING_US);
    for (size_t i = 0; i < count; i++) order_clear(&reports[i].action.order);
    free(actions);
    free(reports);
}

void handle_pay(struct task *task, struct context *context) {
    if (task->next_in_batch != NULL) {
        handle_payments(task, context);
    } else {
        handle_action(task, context, ACTION_PAY);
    }
}

void handle_refund(struct task *task, struct context *context) {
    handle_action(task, context, ACTION_REFUND);
}

void handle_patch_order(struct task *task, struct context *context) {
    handle_action(task, context, ACTION_PATCH);
}

void handle_cancel(struct task *task, struct context *context) {
    handle_action(task, context, ACTION_CANCEL);
}
