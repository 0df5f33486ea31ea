/* The queue of webhooks. A transaction's changes wait in the outbox as one row until they are next to be
 * sent. Only then does each event get a row in `webhooks`, with its own retries. So a dead receiver costs a
 * sale almost nothing, and an event that the receiver refuses delays no other. */
#pragma once

#include "order-worker/ledger/ledger.h"

#define WEBHOOKS_MAX_AT_ONCE 256
#define WEBHOOKS_MAX_LEASED 512 /* By one worker: those that it is sending, and those that are next. */
#define WEBHOOKS_PATIENCE_MS (INT64_C(72) * 3600 * 1000)

/* Makes every process queue webhooks for the next WEBHOOKS_PATIENCE_MS. As a ledger's `on_connect`, it runs
 * before the first change, however long the workers have been away. */
void webhooks_subscribe(struct db *db);

/* Takes the buyer's name and the metadata out of every webhook that waits about these orders. `ids` is
 * sorted. */
void webhooks_erase(struct db *db, const struct order_id *ids, size_t count);

struct webhook {
    int64_t row_id;
    struct buffer event_id, body;
};

struct webhook_result {
    int64_t row_id;
    bool is_delivered;
    int64_t retry_after_s; /* The least wait that the receiver asked for. */
};

/* Starts zeroed. */
struct webhook_round {
    struct webhook_result results[WEBHOOKS_MAX_LEASED];
    size_t result_count;
    size_t wanted;
    int64_t lease_ms;
    struct event_filter filter;
    bool has_split_rows; /* If so, more may wait, even if the filter has left none to lease. */
    struct webhook leased[WEBHOOKS_MAX_LEASED]; /* In the order in which to send them. */
    size_t leased_count;
    size_t started_count; /* The caller counts these. */
};

/* Records the results, gives back the leased webhooks that were not started, and leases up to `wanted`: first
 * the urgent ones, then the oldest. Afterwards no result is left, and none has been started. After a failure,
 * none is leased. */
bool webhooks_exchange(struct ledger *ledger, struct webhook_round *round);
void webhook_round_free(struct webhook_round *round);

struct webhook_backlog {
    const struct event_filter *filter;
    bool renews_subscription;
    int64_t abandoned; /* By this call. If any were, there may be more. */
    int64_t oldest_s;  /* 0 if none waits. */
};

/* Gives up webhooks that are too old, and renews the subscription if this ledger has one. */
bool webhooks_tidy(struct ledger *ledger, const struct event_filter *filter, struct webhook_backlog *backlog);
