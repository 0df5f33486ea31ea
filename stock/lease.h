/* What a gateway has read of a sale, and may trust for a moment.
 *
 * Nearly all buyers lose, and a lease lets them lose without Redis. While it lasts, Redis reserves nothing
 * that the lease shows as closed or sold out. With it comes a Bloom filter of the buyers who have an order:
 * only they can be repeating a purchase, so everyone else can be refused for certain. */
#pragma once

#include "common/bloom.h"
#include "stock/record.h"
#include "stock/reserve.h"

#define STOCK_LEASE_MS 100

enum sale_state { SALE_OPEN, SALE_SCHEDULED, SALE_PAUSED, SALE_ENDED, SALE_STATE_COUNT };

/* Starts zeroed, with `sale_id` set. */
struct lease {
    char sale_id[NAME_SIZE];
    int64_t sent_us;        /* When the latest read was sent, on the monotonic clock. */
    int64_t until_us;       /* What is below holds for every request that arrived by then. */
    enum presence presence; /* The rest is of use only if the sale is ready. */

    /* The last that was seen, even once the sale is gone. A renewal may replace them. */
    struct sale *sale;
    struct stock_count *counts; /* In the order of the sale's items. */
    enum sale_state state;
    int64_t clock_offset_ms; /* Redis's clock less the monotonic one. */

    int64_t epoch; /* Changes with each repair. */
    struct bloom winners;
    int64_t winners_bytes;
    bool has_all_winners;
};

/* One renewal at a time. */
void lease_renew(struct redis *redis, struct lease *lease, redis_done_cb *done, void *arg);

/* True, with the reason, if this buyer's purchase of this item is certain to be refused. */
bool lease_refuses(const struct lease *lease, const struct item *item, const struct order_id *buyer,
                   enum reserve_outcome *outcome);

void lease_clear(struct lease *lease);
