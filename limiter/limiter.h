/* Admits buyers by a sale's token buckets. The buckets are in Redis, so all gateways share them. */
#pragma once

#include "common/redis/client.h"
#include "proto/sale.h"

#define LIMITER_MAX_BATCH 256

struct admission {
    const struct order_id *buyer; /* Set this: only the buyer's tag matters. */
    int64_t wait_ms;              /* 0 if admitted. A request that is refused spends no token. */
    enum rule_scope refused_by;
};

/* Not `decided`: Redis gave no answer, and nobody is admitted. */
typedef void limiter_cb(bool decided, void *arg);

/* Decides from 1 to LIMITER_MAX_BATCH requests, in order. `done` runs exactly once, later; each admission
 * must live until then. The sale and the array are only borrowed. */
void limiter_admit(struct redis *redis, const struct sale *sale, struct admission *const *admissions,
                   size_t count, limiter_cb *done, void *arg);
