/* Finds when a sale's items first sold out, from its holds in any order. Time is counted in steps from the
 * first order, each 2% longer than the one before, which bounds their number however long the sale lasts. */
#pragma once

#include "order-worker/ledger/report/figures.h"

/* Start it zeroed, with `figures` set. */
struct sell_outs {
    struct sale_figures *figures;
    struct step_takings *steps[SALE_MAX_ITEMS]; /* NULL for an item that has had no hold. */
};

/* Negative `units` came back. */
void sell_outs_add(struct sell_outs *sell_outs, const struct item *item, int64_t at_ms, int64_t units);

/* Sets each `sold_out_at_ms` of the figures, and frees the steps. */
void sell_outs_finish(struct sell_outs *sell_outs);
