/* Which sales belong in Redis, and what Redis should show of them. A sale belongs there from when it is
 * created, changed or loaded on demand, until it is evicted or archived. Queries are about the ledger's
 * `pool`. */
#pragma once

#include "order-worker/ledger/ledger.h"

struct claim {
    struct sale *sale; /* NULL if the pool has none. Free it afterwards, even after a failure. */
    bool was_cached;   /* If not, no purchase can be on its way to the ledger. */
    bool is_held;      /* The sale must not be loaded, and `sale` is NULL. */
};

/* Records that a sale belongs in Redis. Call it before loading the sale. */
bool ledger_claim_sale(struct ledger *ledger, const char *sale_id, struct claim *claim);

struct sale_summary {
    char sale[NAME_SIZE]; /* Empty if it does not belong in Redis. */
    int shards;
    int64_t version;
    bool is_held;
    int64_t held, paid, versions, rejected, waiting, served; /* Over all its items. */
    int64_t oldest_row, newest_row; /* Of the whole outbox to Redis; 0 if that is empty. */
};

#define SALE_SUMMARIES_MAX 256

struct sale_summaries {
    char after[NAME_SIZE]; /* Starts empty. A full page moves it on, and the last one empties it again. */
    struct sale_summary each[SALE_SUMMARIES_MAX];
    size_t count;
};

bool ledger_list_sale_summaries(struct ledger *ledger, struct sale_summaries *summaries);
bool ledger_find_sale_summary(struct ledger *ledger, const char *sale_id, struct sale_summary *summary);

/* Reads a sale's summary, and later some of its orders as they were at that same moment. The transaction
 * stays open in between, but only reads, so it delays no writer. */
struct snapshot {
    const char *sale_id;
    /* Runs once `sale_summary` is set, and fills in `seen`. False ends the snapshot early. */
    bool (*meanwhile)(struct snapshot *snapshot, void *arg);
    void *arg;

    struct sale_summary sale_summary;
    const struct order_version *seen;
    size_t seen_count;
    int64_t versions_beyond; /* The sum of how far each version in `seen` is ahead of the snapshot. */
};

bool ledger_take_snapshot(struct ledger *ledger, struct snapshot *snapshot);

/* Leaves in the list only the sales that do not belong in the pool, or that the ledger lacks. */
bool ledger_keep_unexpected_sales(struct ledger *ledger, char (*sale_ids)[NAME_SIZE], size_t *count);

#define EVICTIONS_MAX 64

struct evictions {
    int64_t retention_seconds; /* Set this. */
    struct eviction {
        char sale[NAME_SIZE];
        int shards;
        int64_t version, cached_at_ms;
    } each[EVICTIONS_MAX];
    size_t count;
};

bool ledger_list_evictions(struct ledger *ledger, struct evictions *evictions);

/* Call once Redis has dropped it. Does nothing if it has been changed or claimed since it was listed. */
bool ledger_evict_sale(struct ledger *ledger, struct eviction *eviction);

/* Start it zeroed, and free `each` afterwards, even after a failure. */
struct order_sales {
    struct order_sale {
        char id[NAME_SIZE];
        char redis_pool[REDIS_POOL_NAME_SIZE];
        int shards;
    } * each;
    size_t count; /* Seldom more than one. */
};

/* The sales, of any pool, in which this order could be queued: an id begins with bytes of its sale's salt. */
bool ledger_find_order_sales(struct ledger *ledger, const struct order_id *id, struct order_sales *sales);
