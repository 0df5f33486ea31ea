#include "order-worker/setup.h"

#include "common/base/clock.h"
#include "common/login/config.h"
#include "common/login/key_set.h"
#include "common/queue/queue.h"
#include "common/redis/pools.h"
#include "common/telemetry/log.h"
#include "order-worker/ledger/ledger.h"
#include "order-worker/runtime/indexing.h"
#include "order-worker/runtime/topics.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum result { RESULT_OK, RESULT_SKIPPED, RESULT_FAILED };
static const char *const result_names[] = {"ok", "skipped", "FAILED"};

enum { GROUP_PATIENCE_US = 5000000, GROUP_RETRY_MS = 200 };

struct check {
    size_t pool; /* The one being listed. */
    bool has_requests[LANE_COUNT];
    bool has_failed;
};

/* Each row is printed as it is found, since a server that does not answer takes seconds. */
static void print_columns(const char *part, const char *name, const char *result, const char *detail) {
    printf("%-9s %-28s ", part, name);
    printf("%-*s", detail[0] != '\0' ? 8 : 0, result);
    for (const char *at = detail; *at != '\0'; at++) putchar((unsigned char)*at < ' ' ? ' ' : *at);
    putchar('\n');
    fflush(stdout);
}

static void add_row(struct check *check, const char *part, const char *name, enum result result,
                    const char *detail) {
    check->has_failed |= result == RESULT_FAILED;
    print_columns(part, name, result_names[result], detail);
}

static void add_verdict(struct check *check, const char *part, const char *name, const char *problem) {
    add_row(check, part, name, problem == NULL ? RESULT_OK : RESULT_FAILED, problem == NULL ? "" : problem);
}

static void check_login(struct check *check) {
    if (login_config.jwt_secret == NULL && login_config.jwks_url == NULL) {
        add_row(check, "login", "settings", RESULT_SKIPPED,
                "give it the gateways' settings too, to have them tried");
        return;
    }
    struct error error;
    add_verdict(check, "login", "settings", login_config_check(&error) ? NULL : error.text);
    if (login_config.jwks_url != NULL)
        add_verdict(check, "login", "provider", provider_check(&(size_t){0}, &error) ? NULL : error.text);
}

static void on_redis_server(const char *host, int port, bool is_up, const char *problem, void *arg) {
    struct check *check = arg;
    struct buffer name = {0};
    if (check->pool > 0) buffer_printf(&name, "%s=", redis_pool_name(check->pool));
    buffer_printf(&name, "%s:%d", host, port);
    struct error down;
    if (!is_up) error_set(&down, "cannot connect (%s): start it, or correct its URL", problem);
    add_verdict(check, "redis", buffer_string(&name), is_up ? problem : down.text);
    buffer_free(&name);
}

/* A cluster's replicas are tried too, since any may become a primary in mid-sale. */
static void check_redis(struct check *check, struct loop *loop) {
    for (check->pool = 0; check->pool < redis_pool_count(); check->pool++) {
        struct redis_options options = redis_pool_options(check->pool);
        options.finds_replicas = true;
        struct redis *redis = redis_new(loop, &options);
        redis_await(redis);
        redis_list_servers(redis, on_redis_server, check);
        redis_free(redis);
    }
}

static void on_topic(const char *name, enum topic_state state, const char *why, void *arg) {
    struct check *check = arg;
    if (state == TOPIC_MISSING) {
        add_row(check, "kafka", name, RESULT_OK, "missing, and a worker can make it");
    } else if (state == TOPIC_UNKNOWN) {
        struct error silent;
        error_set(&silent, "no answer (%s): start it, or correct SECKILL_KAFKA_BROKERS and _PROPERTIES", why);
        add_verdict(check, "kafka", "brokers", silent.text);
    } else {
        add_verdict(check, "kafka", name, state == TOPIC_FIT ? NULL : why);
    }
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        check->has_requests[lane] |= state == TOPIC_FIT && strcmp(name, request_topics[lane]) == 0;
}

/* Retries for a while, since a new broker needs a moment to choose a group's coordinator. */
static void check_group(struct check *check, enum lane lane) {
    struct queue_fence *fence = queue_fence_new(NULL, worker_groups[lane], request_topics[lane]);
    struct error error;
    int64_t until_us = clock_monotonic_us() + GROUP_PATIENCE_US;
    bool is_read;
    while (!(is_read = queue_measure_lag(fence, &(int64_t){0}, &error)) && clock_monotonic_us() < until_us)
        clock_sleep_ms(GROUP_RETRY_MS);
    queue_fence_free(fence);
    if (!is_read) {
        error_set(&error,
                  "cannot read this group's offsets (%s): grant the account Read on it, and keep "
                  "offsets.topic.replication.factor within the number of brokers",
                  error.text);
    }
    add_verdict(check, "kafka", worker_groups[lane], is_read ? NULL : error.text);
}

static void check_kafka(struct check *check) {
    if (!queue_is_kafka()) {
        add_row(check, "kafka", "brokers", RESULT_SKIPPED, "SECKILL_QUEUE is redis");
        return;
    }
    topics_inspect(on_topic, check);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        if (check->has_requests[lane]) check_group(check, lane);
    }
}

static void check_postgres(struct check *check) {
    struct ledger *ledger = ledger_new(&ledger_configured);
    add_verdict(check, "postgres", "ledger", ledger_check_server(ledger) ? NULL : ledger_error(ledger));
    ledger_free(ledger);
}

int check_command(const char *operand) {
    (void)operand;
    signal(SIGPIPE, SIG_IGN); /* hiredis needs this. */
    log_set_level(LOG_LEVEL_ERROR);
    struct check check = {0};
    struct loop *loop = loop_new();
    print_columns("PART", "NAME", "RESULT", "DETAIL");
    check_login(&check);
    check_redis(&check, loop);
    check_kafka(&check);
    check_postgres(&check);
    loop_free(loop);
    return check.has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int migrate_command(const char *operand) {
    (void)operand;
    struct error error;
    struct ledger *ledger = ledger_new(&ledger_configured);
    ledger->options.needs_verifying = false;
    ledger->error_out = &error;
    bool is_done = ledger_connect(ledger) && topics_ensure_fit(&error) && indexing_finish(ledger);
    ledger_free(ledger);
    if (is_done) {
        log_info("the schema and the topics are up to date");
    } else {
        log_error("cannot migrate", "error", error.text);
    }
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
