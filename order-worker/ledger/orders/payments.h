/* The shop's actions on one order: recording a payment, recording a refund, patching it or cancelling it. */
#pragma once

#include "order-worker/ledger/ledger.h"
#include "proto/order_patch.h"
#include "proto/refund.h"

enum action_type { ACTION_PAY, ACTION_REFUND, ACTION_PATCH, ACTION_CANCEL };

/* For a late payment: whether Redis, which also counts queued orders, has the order's units on sale. */
enum spare_units { SPARE_UNASKED, SPARE_YES, SPARE_NO };

enum action_outcome {
    ACTION_APPLIED,      /* Now, or by an earlier call. */
    ACTION_REFUSED,      /* See `problem`. */
    ACTION_LACKS_ORDER,  /* There is no such order, or it is still queued. */
    ACTION_IS_LATE,      /* Nothing was recorded: set `spare_units` and apply the action again. */
    ACTION_IS_SET_ASIDE, /* Nothing was recorded: apply the action again by itself. */
};

struct order_action {
    enum action_type type;
    struct order_id order_id;
    const char *key; /* Who asks, for the activity log. */

    /* For ACTION_PAY. */
    char payment_id[PAYMENT_ID_SIZE];
    int64_t amount; /* Or AMOUNT_NONE. */
    enum spare_units spare_units;

    struct refund_report refund;

    /* For ACTION_PATCH. */
    struct order_patch patch;
    const char *if_match;

    /* The results. Start these zeroed, and clear the order afterwards. */
    enum action_outcome outcome;
    struct problem problem;
    struct order order;
    char redis_pool[REDIS_POOL_NAME_SIZE]; /* Where the order's sale is. */
    int shards;
};

bool ledger_apply_action(struct ledger *ledger, struct order_action *action);

/* Records payments in one transaction, in turn. Their `spare_units` must be unasked. No one order can hold up
 * the others: one that is missing or locked, or whose sale is held, is set aside. */
bool ledger_apply_payments(struct ledger *ledger, struct order_action *const *actions, size_t count);
