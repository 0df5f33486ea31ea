/* The orders that a transaction has locked or is creating. An operation changes them in memory with
 * proto/transition.h and logs each event, and write_orders_and_totals then works out every statement. */
#pragma once

#include "order-worker/ledger/txn/txn.h"

struct entry {
    struct order order;
    const struct sale *sale;     /* Needed only if the order may take units. */
    int64_t stored_version;      /* 0 if the ledger does not have the order yet. */
    enum holding stored_holding; /* HOLDING_NOTHING for a new order. */
    struct line_units stored_restocked;
    bool is_of_new_buyer; /* The ledger was seen to have no order of this buyer's. */
    bool is_draw_open;    /* For a waiting order: see entries.h. */
};

struct write_set {
    struct entry *entries; /* Those from the ledger come first. */
    size_t count, loaded_count;
    size_t next_loaded; /* Where write_set_entry resumes its search. */
};

/* Runs the pending statement, which selects orders. The set has room for `extra` new ones. */
struct write_set write_set_load(struct db *db, size_t extra);

/* Locks and loads those of the orders that the ledger has, with room for the others. `ids` is sorted. Unless
 * the transaction is a rerun, it also finds which buyers have no order yet, and sets `are_new_buyers`. */
struct write_set write_set_lock(struct txn *txn, const struct order_id *ids, size_t count,
                                bool *are_new_buyers);

/* Locks and loads those of the orders that the ledger has. `ids` may be in any order. */
struct write_set write_set_lock_known(struct db *db, const struct order_id *ids, size_t count);

/* The same, but it waits for no lock, and leaves out the orders that another transaction has. */
struct write_set write_set_lock_free(struct db *db, const struct order_id *ids, size_t count);

/* Like write_set_lock_known, for the ids that the pending statement selects. The orders may have changed in
 * between. */
struct write_set write_set_lock_found(struct db *db);

/* The entry of an order that was loaded by its id, or NULL. */
struct entry *write_set_find(const struct write_set *set, const struct order_id *id);

/* The entry with this id. If the ledger lacks the order, that is a new entry with only the id set. Orders
 * must have been loaded, and be asked for, in the order of their ids. */
struct entry *write_set_entry(struct write_set *set, const struct order_id *id);

/* Writes the orders that have changed, but neither the outbox nor any totals. */
void write_set_write_orders(const struct write_set *set, struct db *db);

void write_set_free(struct write_set *set);
