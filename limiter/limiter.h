/* Admits buyers by a sale's token buckets. The buckets are in Redis, so all gateways share them. */
#pragma once

#include "common/redis/request.h"
#include "proto/sale.h"

#define LIMITER_MAX_BATCH 256

struct admission {
    const struct order_id *buyer; /* Set this: only the buyer's tag matters. */
    int64_t wait_ms;              /* 0 if admitted. A request that is refused spends no token. */
    enum rule_scope refused_by;
};

/* The call that decides from 1 to LIMITER_MAX_BATCH requests, in order. Without an answer, admit nobody. */
struct redis_call *limiter_call(const struct sale *sale, struct admission *const *admissions, size_t count);

/* Gives the same admissions their verdicts. */
void limiter_read(const redisReply *reply, struct admission *const *admissions, size_t count);

/* Frees all of a sale's buckets, sooner than they would expire. `done` runs exactly once, later. */
void limiter_forget(struct redis *redis, const char *sale_id, redis_done_cb *done, void *arg);
