/* One transaction in the ledger. An operation is a function that is given a txn, and runs statements on it.
 * A failure is sticky (see pg/db.h), so an operation is straight-line code. After a conflict the whole
 * operation runs again, so it must overwrite any results of its earlier run. */
#pragma once

#include "order-worker/ledger/pg/query.h"
#include "order-worker/ledger/txn/change_log.h"
#include "order-worker/ledger/txn/sale_cache.h"

struct txn {
    struct db *db;
    struct sale_cache *sales;  /* Lasts from one transaction to the next. */
    struct change_log changes; /* What this one has changed, for outbox_add. */

    /* Copied from the connection: see ledger.h. */
    const char *pool;
    bool is_dry_run, is_rebuilding, refuses_lost_sales;

    bool is_unhurried; /* The operation may set this, so that the relays take its changes with later ones. */

    bool is_rerun;                    /* An earlier run of the operation failed. */
    bool has_overflowed;              /* An earlier run passed an item's stock or a buyer's limit. */
    bool is_verified, has_held_sales; /* Read as the transaction begins: see sales/held_sales.h. */
    bool has_met_held_sale;           /* The transaction failed because a sale is held. */
};

typedef void txn_operation(struct txn *txn, void *arg);
