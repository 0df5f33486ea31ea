/* What a gateway has read of a sale, and may trust for a moment.
 *
 * Nearly all buyers lose, and a lease lets them lose without Redis. While it lasts, Redis reserves nothing
 * that the lease shows as closed, sold out or full. With it comes a Bloom filter of the buyers who have an
 * order: only they can be repeating a purchase, so everyone else can be refused for certain. */
#pragma once

#include "common/base/bloom.h"
#include "stock/record.h"
#include "stock/reserve.h"

#define STOCK_LEASE_MS 100
#define STOCK_RENEW_AFTER_US (STOCK_LEASE_MS * 700) /* So that a busy sale's requests never wait. */

struct lease_shard {
    struct shard_tag tag;
    enum sale_state state;
    struct stock_count *counts;
    struct items_read {
        int64_t changes;     /* See FEW_ITEMS. Negative if the shard notes none. */
        int64_t all_read_us; /* Since then, only the items that changed have been read. */
        bool may_refuse;     /* An item has been sold out, or its line full, since then. */
    } items;
    int64_t epoch; /* Changes with each repair. */
    struct bloom winners;
    int64_t winners_bytes;
    bool has_all_winners;
};

/* Starts zeroed, with `sale_id` set. */
struct lease {
    char sale_id[NAME_SIZE];
    bool wants_winners;     /* Set this to keep the filter current even while the lease refuses nothing. */
    int64_t sent_us;        /* When the latest read was sent, on the monotonic clock. */
    int64_t read_us;        /* When the latest read that was answered was sent. */
    int64_t until_us;       /* The lease is valid for every request that arrived by then. */
    enum presence presence; /* The fields below are current only if the sale is ready. */

    /* As last read, even once the sale is gone. A renewal may free and replace them. */
    struct sale *sale;
    struct stock_count *counts; /* Of all shards together, in the order of the sale's items. */
    struct lease_shard *shards[SALE_MAX_SHARDS];
    int64_t read_at_ms;      /* On Redis's clock. */
    int64_t clock_offset_ms; /* Redis's clock less the monotonic one. */
};

/* Reads the sale again. Only one renewal of a lease may be under way. */
void lease_renew(struct redis *redis, struct lease *lease, redis_done_cb *done, void *arg);

enum winner_answer {
    WINNER_NO,
    WINNER_LIKELY,
    WINNER_UNKNOWN, /* The filter has not caught up. */
};

/* Whether this buyer had an order when the lease was read. */
enum winner_answer lease_find_winner(const struct lease *lease, const struct order_id *buyer);

/* True, with the reason, if this buyer's purchase of this item is certain to be refused. */
bool lease_refuses(const struct lease *lease, const struct item *item, const struct order_id *buyer,
                   enum lane lane, bool may_wait, enum reserve_outcome *outcome);

/* True, with the reason and the line that it blames, if a buyer with no order could not have had this one
 * when the lease was read, for its quantities. Redis has not promised that this stays so. */
bool lease_shows_excess(const struct lease *lease, const struct order *order, enum lane lane, bool may_wait,
                        enum reserve_outcome *outcome, size_t *line);

/* Whether the sale's draw took entries when the lease was read. */
bool lease_shows_open_draw(const struct lease *lease);

/* Whether units that no purchase can have now may come on sale without a change of stock. */
bool lease_units_may_return(const struct stock_count *count);

/* Turns RESERVE_SHARD_IS_SHORT, for a purchase that arrived at `came_us`, into a refusal if the whole sale
 * lacks the units. If it returns that outcome again, ask for the units to be moved. */
enum reserve_outcome lease_judge_shortage(const struct lease *lease, const struct order *order,
                                          int64_t came_us);

/* Whether some units are allotted to no shard, or to two. */
bool lease_shows_misplaced_units(const struct lease *lease);

/* The time on Redis's clock, which is the clock that opens and ends the sale. */
int64_t lease_now_ms(const struct lease *lease);

/* The sale's state for this lane now, which is never SALE_EARLY. */
enum sale_state lease_state_now(const struct lease *lease, enum lane lane);

/* The refusal for a purchase in a state that is not open. */
enum reserve_outcome lease_refusal_in(enum sale_state state);

/* How many of the sale's orders are on their way to the ledger. */
int64_t lease_backlog(const struct lease *lease);

void lease_clear(struct lease *lease);
