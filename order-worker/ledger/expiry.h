/* Unpaid orders give their units back. */
#pragma once

#include "order-worker/ledger/ledger.h"

#define EXPIRY_BATCH 1000

/* Expires up to EXPIRY_BATCH overdue orders. One that another transaction has locked waits for the next call.
 */
bool ledger_expire(struct ledger *ledger, size_t *count);
