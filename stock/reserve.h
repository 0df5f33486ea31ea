/* Holds units for buyers. One script decides a whole batch, so two gateways cannot race. There is no way to
 * give a hold back: only the ledger frees units, through stock_apply. */
#pragma once

#include "stock/stock.h"
#include "stock/unsent.h"

enum reserve_outcome {
    RESERVE_ACCEPTED,
    RESERVE_REPEATED, /* The same key, or a double click: the order is now the earlier one. */
    RESERVE_KEY_REUSED,
    RESERVE_NOT_STARTED,
    RESERVE_PAUSED,
    RESERVE_ENDED,
    RESERVE_SOLD_OUT,
    RESERVE_SOLD_OUT_FOR_NOW, /* Unpaid units may return. */
    RESERVE_TOO_FEW_LEFT,
    RESERVE_SALE_LIMIT,
    RESERVE_ITEM_LIMIT,
    RESERVE_NO_SALE,
    RESERVE_UNAVAILABLE, /* Nothing happened. */
    RESERVE_UNKNOWN,     /* No usable reply: the hold may exist. Retry with the same key. */
    RESERVE_OUTCOME_COUNT,
};

struct reservation {
    struct order *order; /* Queued; Redis sets its time. */
    enum reserve_outcome outcome;
};

/* Every outcome is set. `entry` notes the accepted orders as unsent; it is NULL if there are none. */
typedef void stock_reserve_cb(const struct unsent_entry *entry, void *arg);

/* From 1 to STOCK_MAX_BATCH reservations of one sale. */
void stock_reserve(struct redis *redis, struct reservation *const *reservations, size_t count,
                   stock_reserve_cb *done, void *arg);
