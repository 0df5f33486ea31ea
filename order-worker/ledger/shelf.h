/* The sales that a ledger's last transaction needed. A busy one needs them again, and one with many items
 * takes as long to read as a batch of orders. */
#pragma once

#include "order-worker/ledger/db.h"
#include "proto/sale.h"

/* Starts zeroed. */
struct shelf {
    struct sale **sales; /* Sorted by id. */
    size_t count;
};

/* Leaves just these sales on it, as they are now, by one statement. The ids may repeat, and are reordered. */
void shelf_load(struct shelf *shelf, struct db *db, const char **ids, size_t count);

/* NULL if the ledger has no such sale. */
const struct sale *shelf_find(const struct shelf *shelf, const char *id);

/* Both of the above, for one sale. */
const struct sale *shelf_read(struct shelf *shelf, struct db *db, const char *id);

void shelf_clear(struct shelf *shelf);
