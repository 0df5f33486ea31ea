/* The shop's PATCH of an order: its adjustments, its deadline and its metadata. */
#pragma once

#include "proto/order.h"
#include "proto/problem.h"

struct order_patch {
    bool has_adjustments, has_metadata;
    struct order values; /* Only those two, and `pay_by_ms`, which is TIME_NONE if it is not given. */
};

/* Clear `values` afterwards, even on failure. */
bool order_patch_read(struct slice body, struct order_patch *patch, struct error *error);

/* Changes `order`, a copy to give to order_update. False if the order does not allow the patch. A member that
 * would change nothing is allowed in any status, so that a patch can be repeated. */
bool order_patch_apply(const struct order_patch *patch, struct order *order, int64_t now_ms,
                       struct problem *problem);
