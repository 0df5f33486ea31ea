/* A job is a step that its own thread repeats. Jobs pass work to each other only through the servers.
 * serve.c lists them all. */
#pragma once

#include "order-worker/runtime/context.h"

enum step {
    STEP_BUSY,   /* There is more to do: step again at once. */
    STEP_IDLE,   /* Step again after `idle_ms`. */
    STEP_UNUSED, /* Nothing needs this job: step again after five times that. */
    STEP_FAILED, /* The context's error says why. Nothing is lost: the step is retried after a backoff. */
};

/* A job that waits for Redis has a thread for each pool, so that a hung pool delays no other. */
enum job_threads {
    THREADS_ONE,
    THREADS_PER_POOL,
    THREADS_PER_QUEUE, /* One with Kafka, and otherwise one for each pool. */
    THREADS_IF_KAFKA,  /* One with Kafka, and otherwise none. */
};

struct job {
    enum job_threads threads;
    size_t state_size;                                  /* The state starts zeroed. */
    void (*open)(struct context *context, void *state); /* Optional. */
    enum step (*step)(struct context *context, void *state);
    void (*close)(struct context *context, void *state); /* Optional. */
    int64_t idle_ms;
    void (*wait)(int64_t idle_ms); /* Optional: replaces the sleep after an idle step. */

    bool needs_topics;        /* Opens only after Kafka has answered, and missing topics have been made. */
    bool needs_events_topic;  /* Steps only while the settings of seckill_events are safe. */
    bool runs_without_ledger; /* Starts even while PostgreSQL is down. */
    bool blocks_readiness;    /* The worker is not ready until a step has succeeded. */
};
