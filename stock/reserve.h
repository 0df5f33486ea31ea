/* Holds units for buyers, or lets them wait. One script decides a whole batch, so two gateways cannot race. A
 * gateway cannot give a hold back: only the ledger frees units, through stock_apply.
 *
 * The script also adds the batch to the shard's `unsent` stream, where it stays until Kafka has it. If the
 * gateway dies in between, a worker finds the batch there and publishes it. */
#pragma once

#include "stock/stock.h"

enum reserve_outcome {
    RESERVE_ACCEPTED,
    RESERVE_JOINED_LINE,
    RESERVE_ENTERED_DRAW,
    RESERVE_REPEATED, /* The same key, or a double click: `order` is set to the earlier one. */
    RESERVE_KEY_REUSED,
    RESERVE_NOT_STARTED,
    RESERVE_PAUSED,
    RESERVE_ENDED,
    RESERVE_SOLD_OUT,
    RESERVE_SOLD_OUT_FOR_NOW, /* Unpaid units may return. */
    RESERVE_TOO_FEW_LEFT,
    RESERVE_SALE_LIMIT,
    RESERVE_ITEM_LIMIT,
    RESERVE_TOO_MANY_ABANDONED,
    RESERVE_LINE_FULL,
    RESERVE_TOO_LARGE_TO_WAIT,
    RESERVE_CART_IN_DRAW,
    RESERVE_NO_REPEAT,      /* With `must_repeat`, there was no earlier order. */
    RESERVE_SHARD_IS_SHORT, /* Other shards may have the units: see lease_judge_shortage. */
    RESERVE_NOT_READY,
    RESERVE_UNAVAILABLE, /* Redis did not run the call. */
    RESERVE_UNKNOWN,     /* No usable reply: the hold may exist. Retry with the same key. */
    RESERVE_OUTCOME_COUNT,
};

static inline bool reserve_made_order(enum reserve_outcome outcome) {
    return outcome == RESERVE_ACCEPTED || outcome == RESERVE_JOINED_LINE || outcome == RESERVE_ENTERED_DRAW;
}

/* Whether a refusal of a cart is because of one of its lines. */
static inline bool reserve_blames_line(enum reserve_outcome outcome) {
    return outcome == RESERVE_SOLD_OUT || outcome == RESERVE_SOLD_OUT_FOR_NOW ||
           outcome == RESERVE_TOO_FEW_LEFT || outcome == RESERVE_ITEM_LIMIT;
}

struct reservation {
    struct order *order; /* Queued; Redis sets its time. Only a repeat may have no SKU. */
    int64_t waited_ms;   /* For its turn in a leaky bucket. A double click counts from the arrival. */
    bool may_wait;    /* If the units are not to be had, join the line. Before a draw's close, all do. A cart
                         cannot. */
    bool must_repeat; /* Find the buyer's earlier order for this key, and reserve nothing. */
    enum reserve_outcome outcome;
    size_t refused_line; /* See reserve_blames_line. */
    bool is_damaged; /* With RESERVE_UNKNOWN: the earlier order is unreadable. Call stock_report_damage. */
};

/* A batch in a shard's `unsent` stream. */
struct unsent_entry {
    struct shard_tag tag;
    char id[48];
};

/* The call that decides from 1 to STOCK_MAX_BATCH reservations, all of the shard with this tag. */
struct redis_call *reserve_call(const char *tag, const struct sale *sale,
                                struct reservation *const *reservations, size_t count, enum lane lane);

/* Sets every outcome, however the call ended. If any is accepted, it sets the entry's id and returns true. */
bool reserve_read(enum call_status status, const redisReply *reply, struct reservation *const *reservations,
                  size_t count, struct unsent_entry *entry);

/* Call this once Kafka has all of the entry's orders. If the call is lost, they are only published again, so
 * `done` may be NULL. */
void stock_mark_sent(struct redis *redis, const struct unsent_entry *entry, redis_done_cb *done, void *arg);

/* Set `sale_id` and the entry's tag. */
struct unsent_batch {
    const char *sale_id;
    struct unsent_entry entry; /* The id comes back empty if nothing is overdue. */
    struct order *orders;      /* The orders that are still queued. Call orders_free, even if not ok. */
    size_t count;
    enum lane lane;
};

/* Reads the shard's oldest unsent batch, if that is at least `age_ms` old. */
void stock_find_unsent(struct redis *redis, struct unsent_batch *batch, int64_t age_ms, redis_done_cb *done,
                       void *arg);
