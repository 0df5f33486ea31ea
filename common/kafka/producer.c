#include "common/kafka/producer.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/kafka/probe.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#define PARTITION_TURN_US 25000
#define MAX_PENDING 512

/* A batch lives until its callback has run and librdkafka has reported on every message. */
struct kafka_batch {
    struct kafka_producer *producer;
    LIST_ENTRY(kafka_batch) link;
    size_t unreported;
    int64_t time_ms; /* 0 for now. */
    rd_kafka_resp_err_t error;
    struct timer *deadline; /* librdkafka's own timeouts fire up to a second late. */
    kafka_batch_cb *done;   /* NULL once answered. */
    void *arg;
};

struct kafka_producer {
    struct loop *loop;
    const char *brokers, *topic_name;
    enum kafka_spread spread;
    const struct topic_needs *needs; /* Or NULL. */
    int wakeup_fd;
    struct event *wakeup;
    LIST_HEAD(, kafka_batch) batches;
    size_t unreported;

    /* The open batch's messages. They go to librdkafka together, or the first would get a request of its
     * own. */
    rd_kafka_message_t pending[MAX_PENDING];
    int pending_count;
    struct buffer pending_bytes; /* Their keys and values. */

    /* Replaced together if the client goes fatal, or its producer id may be stale. */
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *events;
    struct kafka_probe *probe;
};

METRIC(failed_batches, "seckill_kafka_failures_total", "Batches that Kafka did not acknowledge in time.",
       METRIC_COUNTER, .label = NULL)

static void finish_batch(struct kafka_batch *batch) {
    kafka_batch_cb *done = batch->done;
    void *arg = batch->arg;
    rd_kafka_resp_err_t error = batch->error;
    if (done != NULL && error != RD_KAFKA_RESP_ERR_NO_ERROR) {
        metric_add(&failed_batches, 0, 1);
        log_warn("kafka did not acknowledge", "topic", batch->producer->topic_name, "error",
                 rd_kafka_err2str(error));
    }
    batch->done = NULL;
    if (batch->unreported == 0) {
        LIST_REMOVE(batch, link);
        timer_free(batch->deadline);
        free(batch);
    }
    if (done != NULL) done(error == RD_KAFKA_RESP_ERR_NO_ERROR, arg);
}

static void on_deadline(void *arg) {
    struct kafka_batch *batch = arg;
    if (batch->unreported > 0) batch->error = RD_KAFKA_RESP_ERR__TIMED_OUT;
    finish_batch(batch);
}

static void on_delivery_reports(struct kafka_producer *producer, rd_kafka_event_t *event) {
    for (const rd_kafka_message_t *message; (message = rd_kafka_event_message_next(event)) != NULL;) {
        struct kafka_batch *batch = message->_private;
        if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) batch->error = message->err;
        producer->unreported--;
        if (--batch->unreported == 0) finish_batch(batch);
    }
}

/* Adding the topic handle's address makes different producers use different partitions at any one time. */
static int32_t partition_by_time(const rd_kafka_topic_t *topic, const void *key, size_t key_len,
                                 int32_t count, void *topic_arg, void *message_arg) {
    (void)key, (void)key_len, (void)topic_arg, (void)message_arg;
    uint64_t turn = (uint64_t)clock_monotonic_us() / PARTITION_TURN_US + (uintptr_t)topic % 65521;
    for (int32_t skipped = 0; skipped < count; skipped++, turn++) {
        if (rd_kafka_topic_partition_available(topic, (int32_t)(turn % (uint64_t)count))) break;
    }
    return (int32_t)(turn % (uint64_t)count);
}

/* SPREAD_BY_KEY needs idempotence to keep a key's order through retries. It also lingers: keys spread a batch
 * over all partitions, at a request each, and a request costs the broker as much as 500 messages.
 * SPREAD_BY_TIME needs no linger: each request takes what accumulated during the one before. */
static rd_kafka_t *new_client(const struct kafka_producer *producer) {
    bool is_ordered = producer->spread == SPREAD_BY_KEY;
    const struct kafka_property properties[] = {
        {"enable.idempotence", is_ordered ? "true" : "false"},
        {"acks", "all"},
        {"partitioner", "murmur2_random"},
        {"linger.ms", is_ordered ? "10" : "0"},
        {"max.in.flight", is_ordered ? "5" : "1"},
        {"retry.backoff.ms", "50"},
        {"message.timeout.ms", "5000"},
        {"message.max.bytes", KAFKA_MAX_MESSAGE_BYTES},
        {"queue.buffering.max.messages", "200000"}, /* Twice KAFKA_READY_CAPACITY. */
        {"enable.sparse.connections", "false"},     /* Connect before the first buyer comes. */
        {0},
    };
    return kafka_client_new(RD_KAFKA_PRODUCER, producer->brokers, properties);
}

static void open_client(struct kafka_producer *producer) {
    static const uint64_t one = 1;
    producer->client = new_client(producer);
    rd_kafka_topic_conf_t *conf = rd_kafka_default_topic_conf_dup(producer->client);
    if (producer->spread == SPREAD_BY_TIME) rd_kafka_topic_conf_set_partitioner_cb(conf, partition_by_time);
    producer->topic = must(rd_kafka_topic_new(producer->client, producer->topic_name, conf));
    producer->events = rd_kafka_queue_get_main(producer->client);
    rd_kafka_queue_io_event_enable(producer->events, producer->wakeup_fd, &one, sizeof one);
    event_active(producer->wakeup, EV_READ, 0); /* For events queued before wakeups were enabled. */
    producer->probe = kafka_probe_start(producer->client, producer->topic, producer->needs);
}

/* Open batches lose their delivery reports, and fail at the end of the turn, when there is a client again. */
static void close_client(struct kafka_producer *producer) {
    kafka_probe_stop(producer->probe);
    rd_kafka_purge(producer->client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    for (rd_kafka_event_t *event; (event = rd_kafka_queue_poll(producer->events, 0)) != NULL;)
        rd_kafka_event_destroy(event);
    rd_kafka_queue_io_event_enable(producer->events, -1, NULL, 0);
    rd_kafka_queue_destroy(producer->events);
    rd_kafka_topic_destroy(producer->topic);
    rd_kafka_destroy(producer->client);

    struct kafka_batch *batch;
    LIST_FOREACH (batch, &producer->batches, link) {
        if (batch->unreported > 0) batch->error = RD_KAFKA_RESP_ERR__DESTROY;
        batch->unreported = 0;
        timer_set_end_of_turn(batch->deadline);
    }
    producer->unreported = 0;
}

/* The descriptor fires only when the queue stops being empty, so the queue is always emptied. */
static void on_wakeup(evutil_socket_t fd, short what, void *arg) {
    (void)what;
    struct kafka_producer *producer = arg;
    eventfd_t count;
    eventfd_read(fd, &count);

    for (rd_kafka_event_t *event; (event = rd_kafka_queue_poll(producer->events, 0)) != NULL;) {
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR) {
            on_delivery_reports(producer, event);
        } else {
            kafka_probe_take_error(producer->probe, event);
        }
        rd_kafka_event_destroy(event);
    }

    char reason[256];
    if (rd_kafka_fatal_error(producer->client, reason, sizeof reason) == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    log_error("replacing the kafka producer", "topic", producer->topic_name, "error", reason);
    close_client(producer);
    open_client(producer);
}

struct kafka_producer *kafka_producer_new(struct loop *loop, const char *brokers, const char *topic,
                                          enum kafka_spread spread) {
    return kafka_producer_new_inspected(loop, brokers, topic, spread, NULL);
}

struct kafka_producer *kafka_producer_new_inspected(struct loop *loop, const char *brokers, const char *topic,
                                                    enum kafka_spread spread,
                                                    const struct topic_needs *needs) {
    struct kafka_producer *producer = alloc_zeroed(1, sizeof *producer);
    producer->loop = loop;
    producer->brokers = brokers;
    producer->topic_name = topic;
    producer->spread = spread;
    producer->needs = needs;
    producer->wakeup_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (producer->wakeup_fd < 0) abort();
    producer->wakeup =
        must(event_new(loop_base(loop), producer->wakeup_fd, EV_READ | EV_PERSIST, on_wakeup, producer));
    event_add(producer->wakeup, NULL);
    open_client(producer);
    return producer;
}

void kafka_producer_free(struct kafka_producer *producer) {
    close_client(producer);
    for (struct kafka_batch *batch = LIST_FIRST(&producer->batches), *next; batch != NULL; batch = next) {
        next = LIST_NEXT(batch, link);
        finish_batch(batch);
    }
    event_free(producer->wakeup);
    close(producer->wakeup_fd);
    buffer_free(&producer->pending_bytes);
    free(producer);
}

bool kafka_producer_is_ready(const struct kafka_producer *producer) {
    return kafka_probe_is_up(producer->probe) && producer->unreported < KAFKA_READY_CAPACITY;
}

struct kafka_batch *kafka_batch_begin(struct kafka_producer *producer) {
    /* A Kafka that comes back empty hands out the same producer ids again, and would drop one producer's
     * messages as repeats of another's. So after an outage, get a new id. */
    if (producer->spread == SPREAD_BY_KEY && producer->unreported == 0 &&
        kafka_probe_saw_outage(producer->probe)) {
        close_client(producer);
        open_client(producer);
    }
    struct kafka_batch *batch = alloc_zeroed(1, sizeof *batch);
    batch->producer = producer;
    batch->deadline = timer_new(producer->loop, on_deadline, batch);
    LIST_INSERT_HEAD(&producer->batches, batch, link);
    return batch;
}

static void count_produced(struct kafka_batch *batch, rd_kafka_resp_err_t error) {
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
        batch->error = error;
        return;
    }
    batch->unreported++;
    batch->producer->unreported++;
}

void kafka_batch_set_time(struct kafka_batch *batch, int64_t time_ms) {
    batch->time_ms = time_ms;
}

static void flush_pending(struct kafka_batch *batch) {
    struct kafka_producer *producer = batch->producer;
    rd_kafka_message_t *first = producer->pending, *end = first + producer->pending_count;
    char *bytes = producer->pending_bytes.data;
    for (rd_kafka_message_t *message = first; message < end; message++) {
        message->key = bytes;
        message->payload = bytes + message->key_len;
        bytes += message->key_len + message->len;
    }
    rd_kafka_produce_batch(producer->topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, first,
                           producer->pending_count);
    for (const rd_kafka_message_t *message = first; message < end; message++)
        count_produced(batch, message->err);
    producer->pending_count = 0;
    producer->pending_bytes.len = 0;
}

void kafka_batch_add(struct kafka_batch *batch, struct slice key, struct slice value) {
    struct kafka_producer *producer = batch->producer;
    if (producer->pending_count == MAX_PENDING) flush_pending(batch);
    producer->pending[producer->pending_count++] =
        (rd_kafka_message_t){.key_len = key.len, .len = value.len, ._private = batch};
    buffer_add(&producer->pending_bytes, key);
    buffer_add(&producer->pending_bytes, value);
}

void kafka_batch_add_with_headers(struct kafka_batch *batch, struct slice key, struct slice value,
                                  rd_kafka_headers_t *headers) {
    if (batch->producer->pending_count > 0) flush_pending(batch);
    rd_kafka_resp_err_t error =
        rd_kafka_producev(batch->producer->client, RD_KAFKA_V_RKT(batch->producer->topic),
                          RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_KEY(key.data, key.len),
                          RD_KAFKA_V_VALUE((void *)value.data, value.len), RD_KAFKA_V_HEADERS(headers),
                          RD_KAFKA_V_TIMESTAMP(batch->time_ms), RD_KAFKA_V_OPAQUE(batch), RD_KAFKA_V_END);
    count_produced(batch, error);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) rd_kafka_headers_destroy(headers);
}

void kafka_batch_end(struct kafka_batch *batch, int64_t timeout_ms, kafka_batch_cb *done, void *arg) {
    flush_pending(batch);
    batch->done = done;
    batch->arg = arg;
    if (batch->unreported > 0 && timeout_ms > 0) {
        timer_set(batch->deadline, timeout_ms);
    } else {
        timer_set_end_of_turn(batch->deadline);
    }
}

struct outcome {
    bool is_known, acknowledged;
};

static void on_outcome(bool acknowledged, void *arg) {
    *(struct outcome *)arg = (struct outcome){.is_known = true, .acknowledged = acknowledged};
}

bool kafka_batch_await(struct kafka_batch *batch, int64_t timeout_ms) {
    struct loop *loop = batch->producer->loop;
    struct outcome outcome = {0};
    kafka_batch_end(batch, timeout_ms, on_outcome, &outcome);
    loop_run_until(loop, &outcome.is_known);
    return outcome.acknowledged; // NOLINT(clang-analyzer-core.StackAddressEscape): the batch is settled.
}
