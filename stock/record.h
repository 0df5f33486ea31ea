/* The binary records that Redis stores, and that the scripts take and return. The structs are their one
 * definition: the build gives Lua their offsets and formats (see common/embed.cmake).
 *
 * An order's id is its buyer's tag and then a link. Most buyers have one order, and cost one hash field:
 *
 *     orders[tag]         the buyer's first order, after its own link
 *     orders[tag + link]  each later order, after the link of the later order before it, or zeros
 *     buyers[tag]         the link of the latest order; then for each SKU its length (1), the SKU, and the
 *                         units that the later orders hold or wait for (COUNT_BYTES)
 *     sale["abandoned:" + tag]  how many of the later orders count toward `max_abandoned`, if any ever did */
#pragma once

#include "proto/packed.h"
#include "proto/quota.h"
#include "stock/stock.h"

#define COUNT_BYTES 6
#define WINNER_BYTES 4
#define MAX_LOG_LENGTH 1000 /* Batches in a version log: see compare.h. */

/* A shard with more than FEW_ITEMS notes which of them change, so that its readers need not read them all:
 *
 *     sale["item_changes"]                    how many times items have been stored
 *     sale["changed:" + that % CHANGES_KEPT]  a MessagePack array of the SKUs in the next change, which is
 * empty if they were more than FEW_ITEMS
 *
 * The release before notes nothing, and damage is not noted either. So readers trust the notes for only
 * TRUST_CHANGES_MS, or at most twice that, and then read all items again. */
#define FEW_ITEMS 32
#define CHANGES_KEPT 32
#define TRUST_CHANGES_MS 10000

/* The start of a value in the `orders` hash. The rest of the packed order follows. */
struct order_record {
    uint8_t link[LINK_BYTES];
    struct packed_head head;
};

/* The start of an order as an argument of a script, or in a reply. */
struct order_entry {
    uint8_t tag[BUYER_TAG_BYTES];
    uint8_t link[LINK_BYTES];
    struct packed_head head;
};

struct item_record {
    uint8_t stock[COUNT_BYTES]; /* Of the whole sale. */
    uint8_t limit[COUNT_BYTES]; /* For each buyer, or 0. */
    uint8_t unpaid[COUNT_BYTES];
    uint8_t paid[COUNT_BYTES];
    uint8_t orders[COUNT_BYTES];         /* In any status, whose first line is of this item. */
    uint8_t versions[COUNT_BYTES];       /* The sum of the orders' versions. */
    uint8_t written[COUNT_BYTES];        /* Orders that are past version 0. */
    uint8_t sold_out_until[COUNT_BYTES]; /* Nothing is reserved before this time. */
    uint8_t allotment[COUNT_BYTES];      /* The part of the stock that this shard may sell. */
    uint8_t wanted[COUNT_BYTES];         /* Units in all the purchases that last found the shard short. */
    uint8_t least_wanted[COUNT_BYTES];   /* Units in the smallest such purchase. */
    uint8_t wanted_at[COUNT_BYTES];
};

/* Follows the item record once the item has had a waiting order. Its counts follow from the order records
 * too. After it comes a `struct size_record` for each quantity that orders wait for. */
struct line_record {
    uint8_t waiting[COUNT_BYTES];    /* Orders, whether or not the ledger has them yet. */
    uint8_t smallest[COUNT_BYTES];   /* The least quantity among them. */
    uint8_t unwritten[COUNT_BYTES];  /* Those that are in a draw, and at version 0. */
    uint8_t served[COUNT_BYTES];     /* Units in all the orders whose turn has come. */
    uint8_t serving[COUNT_BYTES];    /* The highest place among those. */
    uint8_t is_full[1];              /* Leases may show the line as full. */
    uint8_t full_until[COUNT_BYTES]; /* Nobody joins before this time. */
};

struct size_record {
    uint8_t quantity[4];
    uint8_t orders[4];
};

/* An item's line. Fields named as in line_record mean the same. */
struct line_count {
    int64_t waiting, smallest, served, serving;
    bool is_full;
    /* The free units fit an order that waits for this item, or for another in one of its quotas. So no
     * purchase can have them. */
    bool keeps_units;
};

/* An item's counts, in one shard or in all together. Fields named as in item_record mean the same. */
struct stock_count {
    int64_t stock, limit, unpaid, paid, orders, versions, wanted, least_wanted;
    int64_t available; /* Of the whole stock. Never below 0. */
    int64_t spare;     /* Allotted and not taken. Over all shards, it should equal `available`. */
    int64_t queued;    /* Orders that the ledger is not known to have. */

    /* These are all 0 in a sale of several shards. */
    struct line_count line;
    int64_t beyond_quota;  /* The part of `available` for which a quota has no room. */
    bool quota_may_return; /* Such a quota is full, and has unpaid units. */
};

/* The units for which the item and its quotas have room. */
static inline int64_t stock_free(const struct stock_count *count) {
    return count->available - count->beyond_quota;
}

/* The units that a purchase could have now. */
static inline int64_t stock_on_sale(const struct stock_count *count) {
    return count->line.keeps_units ? 0 : stock_free(count);
}

/* These take a count for each of the sale's items. */
void stock_count_room(const struct sale *sale, const struct stock_count *counts, struct quota_room *room);
bool stock_has_on_sale(const struct sale *sale, const struct stock_count *counts, const struct order *order);

/* From an HGETALL of the items, fills one count for each of the sale's items, in their order. */
void record_read_counts(const redisReply *items, const struct sale *sale, struct stock_count *counts);

/* Replaces only the counts of the items in such a reply. Not for a sale with quotas. */
void record_update_counts(const redisReply *items, const struct sale *sale, struct stock_count *counts);

/* Adds another shard's count to a total. */
void record_add_count(struct stock_count *total, const struct stock_count *count);

/* Adds an order entry as one argument. */
void record_add_order(struct redis_call *call, const struct order *order, struct buffer *scratch);

/* Each reads an order but for its sale: from an entry, or from a record, which lacks the id too. False, with
 * nothing to clear, if the bytes are damaged or of an unknown format. */
bool record_read_entry(struct slice entry, struct order *order);
bool record_read_order(struct slice record, struct order *order);
bool record_is_readable(struct slice record);

/* Reads the entries of a reply from `first` on, and leaves out the damaged. Returns whether there were none.
 * Free the orders with orders_free. */
bool record_read_entries(const redisReply *reply, size_t first, const char *sale_id, struct order **orders,
                         size_t *count);

/* What the `winners` key holds for this order's buyer. */
uint32_t record_winner_hash(const struct order_id *id);
