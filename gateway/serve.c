/* Each thread has its own event loop, listener and connections. Threads share only the port. The main thread
 * serves the operations port, and hears from the others when they have started and when they have drained. */
#include "gateway/serve.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/login/config.h"
#include "common/runtime/service.h"
#include "common/telemetry/log.h"
#include "gateway/api/handlers.h"
#include "gateway/auth/login.h"
#include "gateway/config.h"
#include "gateway/purchase/batches.h"
#include "proto/topics.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_BODY_BYTES = 16384, WARM_UP_US = 3000000, WARM_UP_POLL_MS = 5 };

struct thread {
    struct process *process;
    pthread_t id;
    struct loop *loop;
    struct http_server *server;
    struct redis *pools[REDIS_MAX_POOLS];
    struct api api;
    struct timer *warm_up;
    int64_t warm_up_ends_us;
    bool is_drained;
};

struct process {
    struct service *service;
    struct thread **threads;
    int64_t thread_count, started_count, drained_count;
};

static loop_cb on_part_started, on_thread_ended;

/* One serving thread. */

/* Waits for the connections to Redis and Kafka, so that the first buyers do not get 503. It does not wait for
 * long: during an outage, a gateway that refuses is better than none. */
static void on_warm_up(void *arg) {
    struct thread *thread = arg;
    bool is_warm = true;
    for (size_t pool = 0; pool < redis_pool_count(); pool++) is_warm &= redis_is_whole(thread->pools[pool]);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        is_warm &= queue_is_ready(thread->api.requests.queues[lane], thread->pools[0]);
    if (!is_warm && clock_monotonic_us() < thread->warm_up_ends_us) {
        timer_set(thread->warm_up, WARM_UP_POLL_MS);
        return;
    }
    http_server_start(thread->server);
    loop_post(service_loop(thread->process->service), on_part_started, thread->process);
}

static void *run_thread(void *arg) {
    struct thread *thread = arg;
    struct loop *loop = thread->loop;
    struct api *api = &thread->api;
    struct request_context *requests = &api->requests;

    for (size_t pool = 0; pool < redis_pool_count(); pool++) {
        /* Only gateways refuse an unfit Redis. Workers go on, since they only settle what was sold on it. */
        struct redis_options options = redis_pool_options(pool);
        options.refuses_unfit = true;
        thread->pools[pool] = redis_new(loop, &options);
    }
    *requests = (struct request_context){
        .loop = loop,
        .limits = gateway_config.limits,
        .sales = sale_cache_new(loop, thread->pools),
        .id_filter = id_filter_new(thread->pools),
        .quotas = quotas_new(gateway_config.limits.buyer_lookups),
    };
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        requests->queues[lane] = queue_writer_new(loop, request_topics[lane]);
    api->purchases.batches = batches_new(loop);
    api->long_polls = long_polls_new(requests);
    api->login = login_new();
    api->proxies = &gateway_config.proxies;
    thread->warm_up = timer_new(loop, on_warm_up, thread);
    thread->warm_up_ends_us = clock_monotonic_us() + WARM_UP_US;
    timer_set_end_of_turn(thread->warm_up);

    loop_run_until(loop, &thread->is_drained);

    batches_flush(api->purchases.batches);
    sale_cache_close(requests->sales);
    loop_poll(loop); /* Sends what those two gave to Redis. */
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) queue_writer_free(requests->queues[lane]);
    /* Freeing a pool ends its calls, whose callbacks still need the parts below. */
    for (size_t pool = 0; pool < redis_pool_count(); pool++) redis_free(thread->pools[pool]);
    timer_free(thread->warm_up);
    login_free(api->login);
    long_polls_free(api->long_polls);
    batches_free(api->purchases.batches);
    buffer_free(&api->purchases.last_body.text);
    quotas_free(requests->quotas);
    id_filter_free(requests->id_filter);
    sale_cache_free(requests->sales);
    buffer_free(&requests->body);
    buffer_free(&requests->headers);
    loop_post(service_loop(thread->process->service), on_thread_ended, thread->process);
    return NULL;
}

static void on_thread_drained(void *arg) {
    ((struct thread *)arg)->is_drained = true;
}

static void drain_thread(void *arg) {
    struct thread *thread = arg;
    thread->api.requests.is_draining = true;
    sale_cache_drain(thread->api.requests.sales);
    timer_cancel(thread->warm_up);
    http_server_drain(thread->server, on_thread_drained, thread);
}

/* The main thread. */

static void free_thread(struct thread *thread) {
    http_server_free(thread->server);
    loop_free(thread->loop);
    free(thread);
}

/* False, after logging why, if the port cannot be bound. */
static bool start_thread(struct process *process) {
    struct thread *thread = alloc_zeroed(1, sizeof *thread);
    thread->process = process;
    thread->loop = loop_new();
    struct http_options options = {
        .address = gateway_config.listen,
        .shares_port = gateway_config.threads > 1,
        .max_body_bytes = MAX_BODY_BYTES,
        .cors = gateway_config.cors,
        .handler = routes_dispatch,
        .arg = &thread->api,
    };
    thread->server = http_server_open(thread->loop, &options);
    if (thread->server == NULL) {
        free_thread(thread);
        return false;
    }
    if (pthread_create(&thread->id, NULL, run_thread, thread) != 0) abort();
    process->threads[process->thread_count++] = thread;
    return true;
}

/* Runs once for each thread, and once when buyers' tokens can be verified. */
static void on_part_started(void *arg) {
    struct process *process = arg;
    if (++process->started_count == gateway_config.threads + 1) service_set_ready(process->service);
}

static void on_drain(void *arg) {
    const struct process *process = arg;
    for (int64_t i = 0; i < process->thread_count; i++)
        loop_post(process->threads[i]->loop, drain_thread, process->threads[i]);
}

static void on_thread_ended(void *arg) {
    struct process *process = arg;
    if (++process->drained_count == process->thread_count) service_stop(process->service);
}

static bool check_servers(struct error *fault, void *arg) {
    (void)arg;
    return queue_check_servers(fault);
}

int gateway_serve(const char *operand) {
    (void)operand;
    struct error error;
    if (!login_config_check(&error)) {
        fprintf(stderr, "seckill-gateway: %s\n", error.text);
        return EXIT_USAGE;
    }
    struct process process = {0};
    process.service = service_open(gateway_config.ops_listen, on_drain, &process);
    if (process.service == NULL) return EXIT_FAILURE;
    service_set_check(process.service, check_servers);

    log_info("starting", "version", SECKILL_VERSION, "listen", gateway_config.listen);
    error_responses_render();
    login_start(service_loop(process.service), on_part_started, &process);
    process.threads = alloc_zeroed((size_t)gateway_config.threads, sizeof *process.threads);
    bool has_started = true;
    while (has_started && process.thread_count < gateway_config.threads) has_started = start_thread(&process);
    if (has_started) {
        service_run(process.service);
    } else {
        on_drain(&process);
    }

    for (int64_t i = 0; i < process.thread_count; i++) {
        pthread_join(process.threads[i]->id, NULL);
        free_thread(process.threads[i]);
    }
    free(process.threads);
    login_stop();
    service_close(process.service);
    return has_started ? EXIT_SUCCESS : EXIT_FAILURE;
}
