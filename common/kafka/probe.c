#include "common/kafka/probe.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/telemetry/fitness.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { REST_WHILE_DOWN_MS = 50, REST_WHILE_UP_MS = 1000, ANSWER_TIMEOUT_MS = 2000 };
enum { INSPECT_FIT_US = 5000000, INSPECT_UNFIT_US = 500000 };

METRIC(producers_down, "seckill_kafka_producers_down", "Producers that cannot write to their topic.",
       METRIC_GAUGE, .label = NULL)

struct kafka_probe {
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    const struct topic_needs *needs;
    int64_t inspected_us;
    bool is_unfit;
    pthread_t thread;
    sem_t woken; /* Ends the thread's rest. */
    atomic_bool is_up, saw_outage, is_stopping;
};

static rd_kafka_resp_err_t check_topic(const struct rd_kafka_metadata *metadata) {
    if (metadata->topic_cnt != 1) return RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    const struct rd_kafka_metadata_topic *topic = metadata->topics;
    if (topic->err != RD_KAFKA_RESP_ERR_NO_ERROR) return topic->err;
    for (int i = 0; i < topic->partition_cnt; i++) {
        if (topic->partitions[i].leader < 0) return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static void mark_down(struct kafka_probe *probe, const char *reason) {
    if (!atomic_exchange(&probe->is_up, false)) return;
    probe->saw_outage = true;
    sem_post(&probe->woken);
    metric_add(&producers_down, 0, 1);
    log_warn("kafka is down", "topic", rd_kafka_topic_name(probe->topic), "error", reason);
}

/* An inspection that gets no answer leaves the probe as it was, up or down. */
static bool is_fit(struct kafka_probe *probe) {
    if (probe->needs == NULL) return true;
    if (probe->is_up && clock_monotonic_us() - probe->inspected_us < INSPECT_FIT_US) return true;
    const char *name = rd_kafka_topic_name(probe->topic);
    struct error fault;
    enum topic_state state = kafka_inspect_topic(probe->client, name, probe->needs, &fault);
    probe->inspected_us = clock_monotonic_us();
    if (state != TOPIC_FIT && state != TOPIC_UNFIT) return probe->is_up;
    probe->is_unfit = state == TOPIC_UNFIT;
    fitness_report(SERVER_KAFKA, name, probe->is_unfit ? fault.text : NULL);
    if (probe->is_unfit) mark_down(probe, fault.text);
    return !probe->is_unfit;
}

static void run_probe(struct kafka_probe *probe) {
    if (probe->is_unfit && clock_monotonic_us() - probe->inspected_us < INSPECT_UNFIT_US) return;
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t error =
        rd_kafka_metadata(probe->client, 0, probe->topic, &metadata, ANSWER_TIMEOUT_MS);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
        error = check_topic(metadata);
        rd_kafka_metadata_destroy(metadata);
    }
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR &&
        (probe->needs == NULL || error != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)) {
        mark_down(probe, rd_kafka_err2str(error));
    } else if (is_fit(probe) && !atomic_exchange(&probe->is_up, true)) {
        metric_add(&producers_down, 0, -1);
        log_info("kafka is up", "topic", rd_kafka_topic_name(probe->topic));
    }
}

static void *run(void *arg) {
    struct kafka_probe *probe = arg;
    while (!probe->is_stopping) {
        run_probe(probe);
        struct timespec until = clock_deadline(probe->is_up ? REST_WHILE_UP_MS : REST_WHILE_DOWN_MS);
        sem_clockwait(&probe->woken, CLOCK_MONOTONIC, &until);
    }
    return NULL;
}

struct kafka_probe *kafka_probe_start(rd_kafka_t *client, rd_kafka_topic_t *topic,
                                      const struct topic_needs *needs) {
    struct kafka_probe *probe = alloc_zeroed(1, sizeof *probe);
    probe->client = client;
    probe->topic = topic;
    probe->needs = needs;
    sem_init(&probe->woken, false, 0);
    metric_add(&producers_down, 0, 1);
    if (pthread_create(&probe->thread, NULL, run, probe) != 0) abort();
    return probe;
}

void kafka_probe_stop(struct kafka_probe *probe) {
    probe->is_stopping = true;
    sem_post(&probe->woken);
    pthread_join(probe->thread, NULL);
    sem_destroy(&probe->woken);
    if (!probe->is_up) metric_add(&producers_down, 0, -1);
    free(probe);
}

bool kafka_probe_is_up(const struct kafka_probe *probe) {
    return probe->is_up;
}

bool kafka_probe_saw_outage(const struct kafka_probe *probe) {
    return probe->saw_outage;
}

void kafka_probe_take_error(struct kafka_probe *probe, rd_kafka_event_t *event) {
    struct error fault;
    if (rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        mark_down(probe, rd_kafka_event_error_string(event));
    } else if (probe->needs != NULL && !probe->is_up && !kafka_check_login(event, &fault)) {
        fitness_report(SERVER_KAFKA, rd_kafka_topic_name(probe->topic), fault.text);
    }
}
