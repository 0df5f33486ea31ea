/* The shop reports a payment or a refund, or cancels an order. */
#include "order-worker/ledger/orders/payments.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/json/write.h"
#include "order-worker/api/handlers.h"
#include "order-worker/ledger/orders/expiry.h"
#include "order-worker/ledger/sales/sales.h"
#include "proto/values.h"
#include "stock/apply.h"
#include "stock/move.h"
#include "stock/summary.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SLOW_REDIS_US = 500000, SKIP_REDIS_US = 10000000 };

/* For each pool that was slow: until this time, payments do not wait for it, and only the outbox tells it. */
static _Atomic int64_t skip_until_us[REDIS_MAX_POOLS];

static const char *const *const known_members[] = {
    [ACTION_PAY] = (const char *const[]){"payment_id", "amount", NULL},
    [ACTION_REFUND] = (const char *const[]){"payment_id", "restock", NULL},
    [ACTION_CANCEL] = (const char *const[]){NULL},
};

static bool read_members(const struct json_object *object, struct order_action *action) {
    if (action->type == ACTION_CANCEL) return true;
    action->amount = AMOUNT_NONE;
    action->says_restock = cJSON_IsBool(json_member(object, "restock"));
    return json_read_id(object, "payment_id", action->payment_id, sizeof action->payment_id) &&
           money_read(object, "amount", JSON_NULLABLE, &action->amount) &&
           json_read_bool(object, "restock", JSON_NULLABLE, &action->restock);
}

static bool read_action(struct task *task, struct order_action *action) {
    struct error error;
    struct json_object object = {.path = "", .error = &error};
    bool valid = json_read_body(buffer_slice(&task->body), known_members[action->type], &object) &&
                 read_members(&object, action);
    cJSON_Delete((cJSON *)object.node);
    if (!valid) task_refuse_because(task, PROBLEM_INVALID_REQUEST, error.text);
    return valid;
}

static bool apply(struct context *context, const struct order *order, const struct sale *sale) {
    return context_use_pool_of(context, sale) &&
           SYNC_CALL(context->redis, stock_apply, sale->shards, order, 1);
}

/* A late payment should not take a unit that Redis has promised to a buyer or to the line. The order is
 * applied first, in case its expiry is still in the outbox. Without Redis, the ledger decides alone. */
static enum spare_units ask_redis(struct context *context, const struct order *order,
                                  const struct sale *sale) {
    const struct item *item = sale_find_item(sale, order->sku);
    if (item == NULL) return SPARE_NO;
    struct stock_counts *counts = alloc_zeroed(1, sizeof *counts);
    counts->sale = sale;
    bool is_known = apply(context, order, sale) && SYNC_CALL(context->redis, stock_count_items, counts) &&
                    counts->summary.presence == PRESENCE_READY;
    bool is_promised = is_known && stock_on_sale(&counts->items[item - sale->items]) < order->quantity;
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

/* Applies the order to Redis at once, so that a buyer who returns from the payment page sees it as paid. If
 * this fails, the outbox does it. A late payment may have taken units that are allotted to another shard. */
static void tell_redis(struct context *context, const struct order_action *action, bool is_late) {
    size_t pool;
    int64_t began_us = clock_monotonic_us();
    if (!redis_pool_find(action->redis_pool, &pool, &context->error) || began_us < skip_until_us[pool])
        return;
    context_use_pool(context, pool);
    if (SYNC_CALL(context->redis, stock_apply, action->shards, &action->order, 1)) {
        if (is_late && action->shards > 1) SYNC_CALL(context->redis, stock_want_move, action->order.sale);
    } else if (clock_monotonic_us() - began_us > SLOW_REDIS_US) {
        skip_until_us[pool] = clock_monotonic_us() + SKIP_REDIS_US;
    }
}

static void write_answer(struct task *task, const struct order_action *action) {
    struct buffer *out = task_answer(task, 200);
    if (action->type == ACTION_CANCEL) {
        order_write(&action->order, out);
        return;
    }
    json_begin_object(out, "payment");
    payment_write(order_find_payment(&action->order, action->payment_id), out);
    json_end_object(out);
    json_begin_object(out, "order");
    order_write(&action->order, out);
    json_end_object(out);
}

static void handle_action(struct task *task, struct context *context, enum action_type type) {
    struct order_action action = {.type = type, .order_id = task->order_id};
    if (!read_action(task, &action)) return;
    bool is_taken = ledger_apply_action(context->ledger, &action), is_late = action.outcome == ACTION_IS_LATE;
    if (!is_taken || (is_late && !take_late_payment(context, &action))) {
        if (type == ACTION_PAY && !context->ledger->txn.has_met_held_sale) expiry_note_refused_payment();
        task_refuse_for_ledger(task, context);
    } else if (action.outcome == ACTION_LACKS_ORDER) {
        await_queued_order(task, context);
    } else if (action.outcome == ACTION_REFUSED) {
        task_refuse(task, &action.problem);
    } else {
        tell_redis(context, &action, is_late);
        write_answer(task, &action);
    }
    order_clear(&action.order);
}

void handle_pay(struct task *task, struct context *context) {
    handle_action(task, context, ACTION_PAY);
}

void handle_refund(struct task *task, struct context *context) {
    handle_action(task, context, ACTION_REFUND);
}

void handle_cancel(struct task *task, struct context *context) {
    handle_action(task, context, ACTION_CANCEL);
}
