/* The part of the audit that checks promises 7 and 8 in the ledger. */
#pragma once

#include "order-worker/audit/orders.h"

bool audit_line(struct ledger *ledger, const struct sale *sale, struct findings *findings);
