/* The ledger's tables. Their version is the number of migrations applied. */
#pragma once

#include "order-worker/ledger/pg/db.h"

enum { SCHEMA_TIMEOUT_MS = 600000 }; /* For a statement that changes the schema: it may read all orders. */

/* Applies what is missing, in one transaction. Any number of connections may do this at once. It fails on a
 * database that is being restored, and on an empty one unless `may_create`. */
bool schema_migrate(struct db *db, bool may_create);
