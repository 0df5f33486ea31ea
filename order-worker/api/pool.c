#include "order-worker/api/pool.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/json/write.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"
#include "order-worker/api/gathering.h"
#include "order-worker/api/handlers.h"
#include "order-worker/ledger/orders/expiry.h"

#include <pthread.h>
#include <stdlib.h>

// clang-format off
static const struct class_limits {
    const char *thread_name;
    size_t threads;                   /* 0 for as many as pool_new is told. */
    size_t max_tasks, max_body_bytes; /* Of all unanswered tasks together. */
    int64_t max_wait_ms;              /* For a thread. */
} class_limits[WORK_CLASS_COUNT] = {
    [WORK_PAYMENTS] = {"merchant_pay",   0, 4096,  8 << 20,  5000},
    [WORK_PAUSES]   = {"merchant_pause", 1, 1024,  8 << 20,  5000},
    [WORK_SALES]    = {"merchant_sales", 2, 4096, 32 << 20,  5000},
    [WORK_LISTINGS] = {"merchant_list",  2, 1024,  8 << 20,  5000},
    [WORK_AUDITS]   = {"merchant_audit", 1,   16,  8 << 20, 60000},
};
// clang-format on

static const char *const status_classes[] = {"2xx", "4xx", "5xx", NULL};

METRIC(durations, "seckill_merchant_request_duration_seconds", "Time to answer a merchant request.",
       METRIC_DURATIONS, .label = "status", .values = status_classes)

struct work_queue {
    const struct class_limits *limits;
    size_t task_count, body_bytes; /* Of all that are not yet answered. */
    pthread_t *threads;
    size_t thread_count;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    STAILQ_HEAD(, task) tasks;
    STAILQ_HEAD(, task) batches; /* The first of each batch of several payments, until it has come back. */
    bool is_stopping;
};

struct pool {
    struct loop *loop;
    struct work_queue queues[WORK_CLASS_COUNT];
    struct gathering *payments;
};

static struct work_queue *queue_of(const struct task *task) {
    return &task->pool->queues[task->work_class];
}

/* The shop will report a refused payment again, and its order must not expire meanwhile. */
static void refuse_for_load(struct task *task, const char *detail) {
    if (task->handle == handle_pay) expiry_note_refused_payment();
    task_refuse_because(task, PROBLEM_UNAVAILABLE, detail);
}

/* A payment that came in time must not expire while it waits: for a thread, or in a batch, which may not have
 * its order locked. Call with the lock held. */
static void note_first_in_line(const struct work_queue *queue) {
    const struct task *first = STAILQ_FIRST(&queue->tasks), *batch = STAILQ_FIRST(&queue->batches);
    if (batch != NULL && (first == NULL || batch->queued_us < first->queued_us)) first = batch;
    if (queue->limits == &class_limits[WORK_PAYMENTS])
        expiry_note_waiting_payment(first != NULL ? first->queued_us : 0);
}

static void enqueue_since(struct task *task, int64_t since_us) {
    struct work_queue *queue = queue_of(task);
    task->queued_us = since_us;
    pthread_mutex_lock(&queue->lock);
    STAILQ_INSERT_TAIL(&queue->tasks, task, link);
    if (task->next_in_batch != NULL) STAILQ_INSERT_TAIL(&queue->batches, task, batch_link);
    note_first_in_line(queue);
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

static void enqueue(struct task *task) {
    enqueue_since(task, clock_monotonic_us());
}

static void enqueue_batch(struct task *first) {
    first->leads_batch = true;
    enqueue_since(first, first->arrived_us);
}

/* NULL when it is time to stop. */
static struct task *dequeue(struct work_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    while (STAILQ_EMPTY(&queue->tasks) && !queue->is_stopping)
        pthread_cond_wait(&queue->changed, &queue->lock);
    struct task *task = STAILQ_FIRST(&queue->tasks);
    if (task != NULL) STAILQ_REMOVE_HEAD(&queue->tasks, link);
    note_first_in_line(queue);
    pthread_mutex_unlock(&queue->lock);
    return task;
}

static void finish(struct task *task) {
    if (task->key.name[0] != '\0')
        log_debug("merchant request", "caller", task->key.name, "route", task->route);
    metric_observe(&durations, (task->status >= 400) + (task->status >= 500),
                   clock_monotonic_us() - task->arrived_us);
    queue_of(task)->task_count--;
    queue_of(task)->body_bytes -= task->body.len;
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

/* Those that were set aside go to the front of the queue, as they came before all that is in it. */
static void take_batch_apart(struct task *first) {
    struct work_queue *queue = queue_of(first);
    STAILQ_HEAD(, task) aside = STAILQ_HEAD_INITIALIZER(aside), handled = STAILQ_HEAD_INITIALIZER(handled);
    pthread_mutex_lock(&queue->lock);
    STAILQ_REMOVE(&queue->batches, first, task, batch_link);
    for (struct task *task = first, *next; task != NULL; task = next) {
        next = task->next_in_batch;
        task->next_in_batch = NULL;
        task->queued_us = task->arrived_us;
        if (task->is_set_aside) {
            STAILQ_INSERT_TAIL(&aside, task, link);
            pthread_cond_signal(&queue->changed);
        } else {
            STAILQ_INSERT_TAIL(&handled, task, link);
        }
    }
    STAILQ_CONCAT(&aside, &queue->tasks);
    STAILQ_CONCAT(&queue->tasks, &aside);
    note_first_in_line(queue);
    pthread_mutex_unlock(&queue->lock);

    for (struct task *task = STAILQ_FIRST(&handled), *next; task != NULL; task = next) {
        next = STAILQ_NEXT(task, link);
        answer(task);
    }
}

static void on_handled(void *arg) {
    struct task *task = arg;
    if (task->leads_batch) {
        task->leads_batch = false;
        gathering_end_batch(task->pool->payments);
    }
    if (task->next_in_batch != NULL) {
        take_batch_apart(task);
    } else if (task->delay_ms == 0) {
        answer(task);
    } else {
        if (task->delay == NULL) task->delay = timer_new(task->pool->loop, on_delay_over, task);
        timer_set(task->delay, task->delay_ms);
    }
}

static void *run(void *arg) {
    struct work_queue *queue = arg;
    struct context context;
    pthread_setname_np(pthread_self(), queue->limits->thread_name);
    context_open(&context);
    context.ledger->options.refuses_lost_sales = true; /* The shop would take a 404 as final. */
    for (struct task *task; (task = dequeue(queue)) != NULL;) {
        bool is_overdue =
            !task->goes_on && clock_monotonic_us() - task->queued_us > queue->limits->max_wait_ms * 1000;
        task->goes_on = false;
        task->delay_ms = 0;
        if (is_overdue) {
            for (struct task *late = task; late != NULL; late = late->next_in_batch)
                refuse_for_load(late, "the request waited too long for its turn");
            halt_refused_pause(task, &context);
        } else {
            task->handle(task, &context);
        }
        loop_post(task->pool->loop, on_handled, task);
    }
    context_close(&context);
    return NULL;
}

void pool_submit(struct pool *pool, struct task *task, struct http_exchange *exchange) {
    task->pool = pool;
    task->exchange = exchange;
    task->arrived_us = clock_monotonic_us();
    struct work_queue *queue = queue_of(task);
    queue->task_count++;
    queue->body_bytes += task->body.len;
    /* Reads, refunds and cancels leave half of their queue's places to payments. */
    bool yields = task->work_class == WORK_PAYMENTS && task->handle != handle_pay;
    bool is_full = queue->task_count > queue->limits->max_tasks / (yields ? 2 : 1) ||
                   queue->body_bytes > queue->limits->max_body_bytes;
    if (task->status == 0 && is_full)
        refuse_for_load(task, "too many requests of this kind are waiting; try again");
    if (task->status != 0) {
        answer(task);
    } else if (task->handle == handle_pay) {
        gathering_add(pool->payments, task);
    } else {
        enqueue(task);
    }
}

struct pool *pool_new(struct loop *loop, size_t payment_threads) {
    struct pool *pool = alloc_zeroed(1, sizeof *pool);
    pool->loop = loop;
    pool->payments = gathering_new(loop, enqueue_batch);
    for (enum work_class work_class = 0; work_class < WORK_CLASS_COUNT; work_class++) {
        struct work_queue *queue = &pool->queues[work_class];
        queue->limits = &class_limits[work_class];
        pthread_mutex_init(&queue->lock, NULL);
        pthread_cond_init(&queue->changed, NULL);
        STAILQ_INIT(&queue->tasks);
        STAILQ_INIT(&queue->batches);
        queue->thread_count = work_class == WORK_PAYMENTS ? payment_threads : queue->limits->threads;
        queue->threads = alloc_zeroed(queue->thread_count, sizeof *queue->threads);
        for (size_t i = 0; i < queue->thread_count; i++) {
            if (pthread_create(&queue->threads[i], NULL, run, queue) != 0) abort();
        }
    }
    return pool;
}

void pool_free(struct pool *pool) {
    for (struct work_queue *queue = pool->queues; queue < pool->queues + WORK_CLASS_COUNT; queue++) {
        pthread_mutex_lock(&queue->lock);
        queue->is_stopping = true;
        pthread_cond_broadcast(&queue->changed);
        pthread_mutex_unlock(&queue->lock);
        for (size_t i = 0; i < queue->thread_count; i++) pthread_join(queue->threads[i], NULL);
        pthread_cond_destroy(&queue->changed);
        pthread_mutex_destroy(&queue->lock);
        free(queue->threads);
    }
    gathering_free(pool->payments);
    free(pool);
}
