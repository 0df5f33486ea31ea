/* Compares a sale's totals in Redis and the ledger. Work in flight makes them differ all the time, so a
 * difference counts only if it is still there after all that was in flight has arrived, and nothing new
 * began. */
#pragma once

#include "order-worker/ledger/residence.h"
#include "order-worker/links.h"
#include "stock/summary.h"

enum drift {
    DRIFT_NONE, /* Or it is too busy to tell. */
    DRIFT_NOT_READY,
    DRIFT_REJECTIONS, /* Since the last reload, the ledger has rejected what Redis accepted. */
    DRIFT_MISPLACED,  /* Units belong to no shard or to two, and the move that was asked for is lost. */
    DRIFT_DIFFERS,
    DRIFT_STRANDED, /* Redis holds units for purchases that the ledger will never hear of. */
    DRIFT_DAMAGED,  /* Redis disagrees with itself. */
    DRIFT_AHEAD,    /* Redis has seen changes that the ledger has lost. */
};

/* Whether Redis has seen changes that the ledger lacks. Read Redis first. */
bool drift_is_ahead(const struct stock_summary *redis, const struct standing *ledger);

/* `standing` may be stale. `*may_wait` is cleared if the workers are found to be behind, which spares the
 * next sale the wait. */
bool drift_measure(struct links *links, const struct standing *standing, bool *may_wait, enum drift *drift);
