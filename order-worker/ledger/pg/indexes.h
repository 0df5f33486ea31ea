/* The indexes that were added to tables which may already be large. A migration would keep writers waiting
 * while it built them, so they are built after it, concurrently. Queries are only slower until then. */
#pragma once

#include "order-worker/ledger/pg/db.h"

/* The next step towards having them all. */
struct index_step {
    const char *name;    /* The first index that is lacking, or NULL. */
    char statement[256]; /* For db_run_alone, at once. Empty while the turn is another worker's. */
};

/* In a migration: creates those whose tables are so small that it takes no time. */
void indexes_create_small(struct db *db);

/* In a transaction, which must commit before the statement runs. */
void indexes_claim_step(struct db *db, struct index_step *step);
