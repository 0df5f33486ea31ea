/* A thread's own connections, and a way for straight-line code to wait for `stock`:
 *
 *     stock_apply(links_redis(links), orders, count, links_on_done, links);
 *     stock_define(links_redis(links), sale, links_on_done, links);
 *     if (!links_await(links)) ...
 */
#pragma once

#include "common/kafka/fence.h"
#include "common/kafka/producer.h"
#include "order-worker/ledger/ledger.h"
#include "proto/lane.h"
#include "stock/stock.h"

struct links {
    struct ledger *ledger;
    struct loop *loop;  /* Runs only while the thread waits. */
    struct error error; /* Why a function here returned false. */

    struct redis *redis;
    struct kafka_fence *fences[LANE_COUNT];
    size_t open_calls;
    bool is_idle, has_failed;
};

/* Each connects when it is first used. */
void links_open(struct links *links);
void links_close(struct links *links);

/* Takes over the ledger's error. Always false. */
bool links_blame_ledger(struct links *links);

/* Connects to Redis if need be. */
bool links_reach_redis(struct links *links);

/* Redis, for exactly one call that ends in links_on_done. */
struct redis *links_redis(struct links *links);
void links_on_done(bool ok, void *links);

/* Waits for all open calls. True if every one went well. */
bool links_await(struct links *links);

/* One call, and the wait for it: LINKS_AWAIT(links, stock_define, sale). */
#define LINKS_AWAIT(links, function, ...)                                                                    \
    (function(links_redis(links), __VA_ARGS__, links_on_done, links), links_await(links))

/* A fence tells when the workers have written all the requests that Kafka had when it was set, in every lane.
 */
bool links_set_fence(struct links *links);
bool links_check_fence(struct links *links, bool *is_passed);

/* Sets that fence, and waits a couple of seconds for it. False if it is not known to be passed. */
bool links_await_workers(struct links *links);

/* Ends a batch and waits for it. */
bool links_await_kafka(struct links *links, struct kafka_batch *batch);
