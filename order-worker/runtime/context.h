/* One thread's connections. Code that needs both the ledger and Redis takes the context; code that needs one
 * of them takes that member alone. Whichever part fails writes the reason to `error`. */
#pragma once

#include "order-worker/ledger/ledger.h"
#include "order-worker/runtime/sync_redis.h"
#include "proto/sale.h"

/* How far the workers have consumed the queue. A fence marks the end of a lane at one moment: once the
 * workers have passed it, the ledger has every request that was queued by then. */
struct queue_progress {
    struct sync_redis *redis; /* Its current pool is the queue, when there is no Kafka. */
    struct queue_fence *fences[REDIS_MAX_POOLS][LANE_COUNT];
    int64_t fence_set_us; /* 0 unless a fence is waiting to be passed. */
    int64_t written_us;   /* The ledger has every request queued before this time, on the monotonic clock. */
};

/* Must not move while it is open. */
struct context {
    struct ledger *ledger;
    struct sync_redis *redis;
    struct queue_progress progress;
    struct error error;
    bool is_worker_ready; /* For a job: whether the worker had started, and was not draining, at this step. */
    const atomic_bool *is_stopping; /* For a job whose step may be long. */
};

/* Connects to nothing yet: each part connects when it is first used. */
void context_open(struct context *context);
void context_close(struct context *context);

/* Selects the Redis pool that calls go to, and that the ledger's queries are about. */
void context_use_pool(struct context *context, size_t pool);
bool context_use_pool_of(struct context *context, const struct sale *sale); /* False if not configured. */

/* Moves `written_us` towards `wanted_us` without waiting: one call sets the fences, and a later call sees
 * that the workers have passed them. The pool must be the same in both calls. */
bool queue_progress_poll(struct queue_progress *progress, int64_t wanted_us);

/* Whether the workers write, within two seconds, every request that is in the queue now. */
bool queue_progress_await(struct queue_progress *progress);
