#include "order-worker/links.h"

#include "common/clock.h"
#include "proto/request.h"

#include <signal.h>

/* Beyond the producer's own timeout, so that a batch given up is no longer being retried. */
#define KAFKA_TIMEOUT_MS 7000

enum { WORKERS_PATIENCE_US = 2000000, WORKERS_POLL_MS = 50 };

void links_open(struct links *links) {
    signal(SIGPIPE, SIG_IGN); /* hiredis needs this, and a command has no service to do it. */
    *links = (struct links){.ledger = ledger_new(&ledger_configured), .loop = loop_new(), .is_idle = true};
}

void links_close(struct links *links) {
    if (links->redis != NULL) redis_free(links->redis);
    kafka_fence_free(links->fence);
    loop_free(links->loop);
    ledger_free(links->ledger);
}

bool links_blame_ledger(struct links *links) {
    return error_set(&links->error, "%s", ledger_error(links->ledger));
}

bool links_reach_redis(struct links *links) {
    if (links->redis == NULL) links->redis = redis_new(links->loop, &redis_configured);
    return redis_await(links->redis) || error_set(&links->error, "Redis cannot be reached");
}

struct redis *links_redis(struct links *links) {
    if (links->is_idle) links_reach_redis(links); /* If it is not there, the calls fail at once. */
    links->open_calls++;
    links->is_idle = false;
    return links->redis;
}

void links_on_done(bool ok, void *arg) {
    struct links *links = arg;
    if (!ok) links->has_failed = true;
    links->is_idle = --links->open_calls == 0;
}

bool links_await(struct links *links) {
    loop_run_until(links->loop, &links->is_idle);
    bool has_failed = links->has_failed;
    links->has_failed = false;
    return !has_failed || error_set(&links->error, "Redis gave no usable answer");
}

struct kafka_fence *links_fence(struct links *links) {
    if (links->fence == NULL)
        links->fence = kafka_fence_new(kafka_configured_brokers, WORKERS_GROUP, REQUESTS_TOPIC);
    return links->fence;
}

bool links_await_workers(struct links *links) {
    if (!kafka_fence_set(links_fence(links), &links->error)) return false;
    int64_t until_us = clock_monotonic_us() + WORKERS_PATIENCE_US;
    bool is_passed;
    while (kafka_fence_check(links->fence, &is_passed, &links->error) && !is_passed &&
           clock_monotonic_us() < until_us) {
        clock_sleep_ms(WORKERS_POLL_MS);
    }
    return is_passed;
}

bool links_await_kafka(struct links *links, struct kafka_batch *batch) {
    return kafka_batch_await(batch, KAFKA_TIMEOUT_MS) ||
           error_set(&links->error, "Kafka did not acknowledge");
}
