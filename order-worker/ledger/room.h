/* The first promise: units held never pass an item's stock or a buyer's limits.
 *
 * Redis has checked both already, so a transaction normally just adds its sums, in room_settle, and lets the
 * constraints object. Only if one does, or for a late payment, does it lock first and decide order by order.
 */
#pragma once

#include "order-worker/ledger/tally.h"

/* Adds what the entries took and gave back to their buyers and items, after the orders are written. Fails
 * the transaction with DB_OVERFLOW if that is too much. */
void room_settle(struct db *db, const struct entry *entries, size_t count);

struct room {
    struct tally buyers, holdings; /* Units held, where there is a limit. */
    struct tally items;            /* Units available. */
};

/* Locks and reads the buyers and items of these entries, which must have their sales. */
struct room room_lock(struct db *db, const struct entry *entries, size_t count);

/* Counts the order's units as taken, or else says why they do not fit. */
enum order_reason room_take(struct room *room, const struct entry *entry);
void room_give_back(struct room *room, const struct entry *entry);

void room_free(struct room *room); /* A zeroed one is fine. */
