/* A sale's totals in Redis. Each shard is read atomically, but the shards are read at different moments. */
#pragma once

#include "stock/record.h"

struct stock_summary {
    enum presence presence;
    bool is_locked;

    /* The rest is 0 unless the sale is ready or closed. */
    bool is_sound;   /* The definition, the items' counts and the numbers of records fit together. */
    bool has_damage; /* A damaged record has been reported: see mend.h. */
    char halted_by[NAME_SIZE]; /* See stock_halt. Empty unless a shard is halted. */
    int64_t now_ms;            /* The earliest of the shards' clocks. */
    int64_t sent_before_ms;    /* Kafka has every purchase that is older. */
    int64_t version;           /* The oldest that any shard has. */
    int64_t epoch;             /* Changes with each repair. */
    int64_t rejected;          /* As the latest lock_open_sale noted. */
    int64_t stock, spare, unpaid, paid, orders, versions, queued;
    int64_t waiting, served, unwritten; /* As in `struct line_record`. */
    int shards_read;
};

void stock_summarize(struct redis *redis, const char *sale_id, int shards, struct stock_summary *summary,
                     redis_done_cb *done, void *arg);

/* The same, but it adds up only the shards whose items have changed since the last glance (see FEW_ITEMS).
 * The totals may then be up to TRUST_CHANGES_MS old, so a difference in them proves nothing. `is_sound` is
 * false only by the present ones. */
void stock_glance(struct redis *redis, const char *sale_id, int shards, struct stock_summary *summary,
                  redis_done_cb *done, void *arg);

/* Reads the presence of a sale's first shard, for a caller that does not know how many it has. */
void stock_find_home(struct redis *redis, const char *sale_id, enum presence *presence, redis_done_cb *done,
                     void *arg);

struct stock_counts {
    const struct sale *sale; /* Set by the caller. */
    struct stock_summary summary;
    struct stock_count items[SALE_MAX_ITEMS]; /* In the order of the sale's items. */
};

void stock_count_items(struct redis *redis, struct stock_counts *counts, redis_done_cb *done, void *arg);
