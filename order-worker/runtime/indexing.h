/* Builds the indexes that a migration has left for later: see ledger/pg/indexes.h. */
#pragma once

#include "order-worker/ledger/ledger.h"

/* Returns once they all exist, whoever has built them. The ledger must have an `error_out`. */
bool indexing_finish(struct ledger *ledger);
