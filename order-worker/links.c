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
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) kafka_fence_free(links->fences[lane]);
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

bool links_set_fence(struct links *links) {
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        if (links->fences[lane] == NULL)
            links->fences[lane] =
                kafka_fence_new(kafka_configured_brokers, worker_groups[lane], request_topics[lane]);
        if (!kafka_fence_set(links->fences[lane], &links->error)) return false;
    }
    return true;
}

bool links_check_fence(struct links *links, bool *is_passed) {
    *is_passed = true;
    for (enum lane lane = 0; *is_passed && lane < LANE_COUNT; lane++) {
        if (!kafka_fence_check(links->fences[lane], is_passed, &links->error)) return false;
    }
    return true;
}

bool links_await_workers(struct links *links) {
    if (!links_set_fence(links)) return false;
    int64_t until_us = clock_monotonic_us() + WORKERS_PATIENCE_US;
    bool is_passed;
    while (links_check_fence(links, &is_passed) && !is_passed && clock_monotonic_us() < until_us) {
        clock_sleep_ms(WORKERS_POLL_MS);
    }
    return is_passed;
}

bool links_await_kafka(struct links *links, struct kafka_batch *batch) {
    return kafka_batch_await(batch, KAFKA_TIMEOUT_MS) ||
           error_set(&links->error, "Kafka did not acknowledge");
}
