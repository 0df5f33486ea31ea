/* Reads a sale's figures, all from one snapshot, and locks nothing. */
#pragma once

#include "order-worker/ledger/ledger.h"
#include "order-worker/ledger/report/figures.h"

bool ledger_read_figures(struct ledger *ledger, struct sale_figures *figures);
void sale_figures_clear(struct sale_figures *figures);
