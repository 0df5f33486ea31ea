/* What a transaction has in hand: the orders that it has locked or is creating, and the journal
 * of what it did to them. Code changes orders in memory; draft_write works out the rest. */
#pragma once

#include "order-worker/ledger/db.h"
#include "order-worker/ledger/journal.h"

struct entry {
    struct order order;
    const struct sale *sale;     /* Needed only if the order may take units. */
    int64_t stored_version;      /* 0 if the ledger does not have the order yet. */
    enum holding stored_holding; /* HOLDING_NOTHING then. */
    bool is_of_new_buyer;        /* The ledger was seen to have no order of its buyer's. */
};

/* Starts zeroed. */
struct draft {
    struct entry *entries;
    size_t count;
    size_t loaded_count,
        passed_count; /* How many came from the ledger, and how far draft_entry is in them. */
    struct journal journal;
};

/* Runs the statement in hand, which locks orders, and makes them the entries. Leaves room for `extra` more.
 */
void draft_load(struct draft *draft, struct db *db, size_t extra);

/* The entry with this id, which is a zeroed one with only that if the ledger lacks the order. Orders must
 * have been loaded, and be asked for, in the order of their ids; new ones are so inserted in order too. */
struct entry *draft_entry(struct draft *draft, const struct order_id *id);

/* Call with the result of every transition. */
void draft_note(struct draft *draft, const struct order *order, enum event_type event);

/* Writes orders, the outbox, buyers and then items, so that the hottest row is locked for the shortest time.
 */
void draft_write(const struct draft *draft, struct db *db);

/* The first part of that alone, whatever the journal holds. */
void draft_write_orders(const struct draft *draft, struct db *db);

/* Leaves it empty and usable. */
void draft_clear(struct draft *draft);
