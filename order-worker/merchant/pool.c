#include "order-worker/merchant/pool.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/json_write.h"
#include "common/metrics.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_TASKS = 4096, MAX_BODY_BYTES = 64 << 20, MAX_WAIT_MS = 5000 };

static const char *const status_classes[] = {"2xx", "4xx", "5xx", NULL};

METRIC(durations, "seckill_merchant_request_duration_seconds", "Time to answer a merchant request.",
       METRIC_DURATIONS, .label = "status", .values = status_classes)

struct pool {
    struct loop *loop;
    size_t task_count, body_bytes; /* Of all that are not yet answered. */
    pthread_t *threads;
    size_t thread_count;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    STAILQ_HEAD(, task) queue;
    bool is_stopping;
};

static void enqueue(struct task *task) {
    struct pool *pool = task->pool;
    task->queued_us = clock_monotonic_us();
    pthread_mutex_lock(&pool->lock);
    STAILQ_INSERT_TAIL(&pool->queue, task, link);
    pthread_cond_signal(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

/* NULL when it is time to stop. */
static struct task *dequeue(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (STAILQ_EMPTY(&pool->queue) && !pool->is_stopping) pthread_cond_wait(&pool->changed, &pool->lock);
    struct task *task = STAILQ_FIRST(&pool->queue);
    if (task != NULL) STAILQ_REMOVE_HEAD(&pool->queue, link);
    pthread_mutex_unlock(&pool->lock);
    return task;
}

static void finish(struct task *task) {
    metric_observe(&durations, (task->status >= 400) + (task->status >= 500),
                   clock_monotonic_us() - task->arrived_us);
    task->pool->task_count--;
    task->pool->body_bytes -= task->body.len;
    task_free(task);
}

static void on_part_sent(void *arg) {
    struct task *task = arg;
    if (task->has_more && http_stream_is_wanted(task->exchange)) {
        task->reply.len = 0;
        enqueue(task);
    } else {
        http_stream_end(task->exchange, true);
        finish(task);
    }
}

static void answer(void *arg) {
    struct task *task = arg;
    struct http_response response = {task->status, task->content_type, buffer_slice(&task->headers), {0}};
    if (task->is_streamed) {
        if (!task->has_sent_head) http_stream_begin(task->exchange, &response);
        task->has_sent_head = true;
        http_stream_write(task->exchange, buffer_slice(&task->reply), on_part_sent, task);
        return;
    }
    if (task->has_sent_head) {
        http_stream_end(task->exchange, false);
    } else {
        json_end_object(&task->reply);
        response.body = buffer_slice(&task->reply);
        http_respond(task->exchange, &response);
    }
    finish(task);
}

static void on_delay_over(void *arg) {
    struct task *task = arg;
    if (task->goes_on) {
        enqueue(task);
    } else {
        answer(task);
    }
}

static void on_handled(void *arg) {
    struct task *task = arg;
    if (task->delay_ms == 0) {
        answer(task);
    } else {
        if (task->delay == NULL) task->delay = timer_new(task->pool->loop, on_delay_over, task);
        timer_set(task->delay, task->delay_ms);
    }
}

static void *run(void *arg) {
    struct pool *pool = arg;
    struct links links;
    pthread_setname_np(pthread_self(), "merchant");
    links_open(&links);
    for (struct task *task; (task = dequeue(pool)) != NULL;) {
        if (!task->goes_on && clock_monotonic_us() - task->queued_us > MAX_WAIT_MS * 1000) {
            task_refuse_because(task, PROBLEM_UNAVAILABLE, "the request waited too long for its turn");
        } else {
            task->handle(task, &links);
        }
        loop_post(pool->loop, on_handled, task);
    }
    links_close(&links);
    return NULL;
}

void pool_submit(struct pool *pool, struct task *task, struct http_exchange *exchange) {
    task->pool = pool;
    task->exchange = exchange;
    task->arrived_us = clock_monotonic_us();
    pool->task_count++;
    pool->body_bytes += task->body.len;
    if (pool->task_count > MAX_TASKS || pool->body_bytes > MAX_BODY_BYTES) {
        task_refuse_because(task, PROBLEM_UNAVAILABLE, "too many requests are waiting; try again");
    }
    if (task->status != 0) {
        answer(task);
    } else {
        enqueue(task);
    }
}

struct pool *pool_new(struct loop *loop, size_t thread_count) {
    struct pool *pool = alloc_zeroed(1, sizeof *pool);
    pool->loop = loop;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    STAILQ_INIT(&pool->queue);
    pool->threads = alloc_zeroed(thread_count, sizeof *pool->threads);
    for (; pool->thread_count < thread_count; pool->thread_count++) {
        if (pthread_create(&pool->threads[pool->thread_count], NULL, run, pool) != 0) abort();
    }
    return pool;
}

void pool_free(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++) pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool->threads);
    free(pool);
}
