#include "order-worker/pipeline/relay.h"

#include "common/base/clock.h"
#include "common/kafka/offsets.h"
#include "common/kafka/reader.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"
#include "order-worker/ledger/activity/activity.h"
#include "order-worker/ledger/outbox/outbox.h"
#include "order-worker/ledger/recovery/publication.h"
#include "order-worker/pipeline/events_topic.h"
#include "stock/apply.h"

enum { POLL_MS = 500, ACTIVITY_POLL_MS = 250, STRAGGLERS_MS = 500, WATCH_MS = 2000, IDLE_WATCH_MS = 15000 };
enum { CALL_COSTS_ORDERS = 16, EVENTS_GATHER_MS = 30 };

METRIC(incomplete, "seckill_events_incomplete",
       "1 while the topic of events lacks some that a rebuild would need.", METRIC_GAUGE, .label = NULL)

struct relay {
    struct delivery delivery;
    struct delivery activity; /* The relay to Kafka takes this sink too. */
    int64_t activity_due_us;
    struct kafka_producer *events;
    rd_kafka_t *offsets_client;
    int64_t watched_us;
    bool has_published; /* Since `watched_us`. */
    bool is_incomplete;
    struct order gathered[STOCK_MAX_BATCH]; /* Of one sale. */
    size_t gathered_count;
};

static bool check_change_log(struct context *context, const struct unpacker *in) {
    return !in->failed || error_set(&context->error, "the outbox has a row that cannot be read");
}

static void apply_gathered(struct context *context, struct relay *relay) {
    if (relay->gathered_count == 0) return;
    SYNC_SEND(context->redis, stock_apply, delivery_shards(&relay->delivery, relay->gathered->sale),
              relay->gathered, relay->gathered_count);
    while (relay->gathered_count > 0) order_clear(&relay->gathered[--relay->gathered_count]);
}

/* Continues after a failed call while any server is up, so that one dead node does not delay the others. */
static bool deliver_to_redis(struct context *context, struct relay *relay) {
    struct unpacker in = {.rest = buffer_slice(&relay->delivery.changes)};
    bool is_delivered = true;
    size_t unanswered = 0; /* Redis's work for the calls that have been sent, in orders. */
    while ((is_delivered || redis_is_up(sync_redis_client(context->redis))) && in.rest.len > 0 &&
           !in.failed) {
        struct change change;
        change_log_read(&in, &change);
        if (relay->gathered_count == STOCK_MAX_BATCH ||
            strcmp(relay->gathered->sale, change.order.sale) != 0) {
            unanswered += CALL_COSTS_ORDERS + relay->gathered_count;
            apply_gathered(context, relay);
        }
        /* About one full call at a time, so that buyers' calls get their turn in between. */
        if (unanswered >= STOCK_MAX_BATCH) {
            is_delivered &= sync_redis_wait(context->redis);
            unanswered = 0;
        }
        if (change.sale != NULL) {
            if (strcmp(change.sale->redis_pool, redis_pool_name(context->redis->pool)) == 0)
                SYNC_SEND(context->redis, stock_define, change.sale);
        } else if (!in.failed && delivery_shards(&relay->delivery, change.order.sale) > 0) {
            order_copy(&relay->gathered[relay->gathered_count++], &change.order);
        }
        change_clear(&change);
    }
    apply_gathered(context, relay);
    return sync_redis_wait(context->redis) && is_delivered && check_change_log(context, &in);
}

static void add_event(struct kafka_batch *batch, const struct change *change, struct buffer *json) {
    char order_id[ORDER_ID_SIZE];
    json->len = 0;
    change_write_event(change, FOR_KAFKA, json);
    if (change->sale == NULL) order_id_format(&change->order.id, order_id);
    events_topic_add(batch, slice_of(change->sale != NULL ? change->sale->id : order_id), buffer_slice(json));
}

/* A worker that was paused past its lease would put old versions after another's new ones. */
static bool check_lease(struct context *context, const struct delivery *delivery) {
    return clock_monotonic_us() <= delivery->until_us ||
           error_set(&context->error, "the lease on the outbox ran out");
}

static bool publish(struct context *context, struct relay *relay) {
    struct unpacker in = {.rest = buffer_slice(&relay->delivery.changes)};
    struct buffer json = {0};
    bool is_in_time;
    struct kafka_batch *batch = kafka_batch_begin(relay->events);
    /* By the ledger's clock, so that it can tell which events came after its last heartbeat. */
    kafka_batch_set_time(batch, clock_monotonic_us() / 1000 + relay->delivery.clock_offset_ms);
    while ((is_in_time = check_lease(context, &relay->delivery)) && in.rest.len > 0 && !in.failed) {
        struct change change;
        change_log_read(&in, &change);
        if (!in.failed && change.event != EVENT_NONE) add_event(batch, &change, &json);
        change_clear(&change);
    }
    buffer_free(&json);
    return (kafka_batch_await(batch, KAFKA_PATIENCE_MS) ||
            error_set(&context->error, "Kafka did not acknowledge")) &&
           is_in_time && check_change_log(context, &in);
}

/* An attempt that was given up may still be waiting at a broker that hung, and land after this one. Then
 * compaction would keep an old version; so a retry is published again after such stragglers. */
static bool deliver_to_events(struct context *context, struct relay *relay) {
    if (relay->delivery.is_retry) {
        if (!publish(context, relay)) return false;
        clock_sleep_ms(STRAGGLERS_MS);
    }
    bool is_published = publish(context, relay);
    relay->has_published = true;
    if (!is_published) relay->watched_us = 0; /* Kafka may come back empty. */

    /* This worker was paused past its lease, and what it had handed to Kafka may have come after another's
     * newer versions. Snapshots put the present state last. */
    if (clock_monotonic_us() > relay->delivery.until_us)
        ledger_publish_subjects(context->ledger, buffer_slice(&relay->delivery.changes));
    return is_published;
}

/* Checks now and then that the topic is complete. Publishing will meet and report any failure. */
static void watch_topic(struct context *context, struct relay *relay) {
    int64_t now_us = clock_monotonic_us();
    bool is_whole;
    if (now_us - relay->watched_us < (relay->has_published ? WATCH_MS : IDLE_WATCH_MS) * INT64_C(1000))
        return;
    if (!events_topic_watch(context, relay->offsets_client, &is_whole)) return;
    relay->watched_us = now_us;
    relay->has_published = false;
    if (!is_whole && !relay->is_incomplete)
        log_error("the topic has lost events that a rebuild would need: run `seckill-worker publish`",
                  "topic", events_topic);
    relay->is_incomplete = !is_whole;
    metric_set(&incomplete, 0, !is_whole);
}

/* An entry has only one version, so these need no order. */
static bool deliver_activity(struct context *context, struct relay *relay) {
    struct unpacker in = {.rest = buffer_slice(&relay->activity.changes)};
    struct kafka_batch *batch = kafka_batch_begin(relay->events);
    kafka_batch_set_time(batch, clock_monotonic_us() / 1000 + relay->activity.clock_offset_ms);
    while (in.rest.len > 0 && !in.failed) {
        struct slice key, event = activities_read_event(&in, &key);
        if (!in.failed) events_topic_add(batch, key, event);
    }
    return (kafka_batch_await(batch, KAFKA_PATIENCE_MS) ||
            error_set(&context->error, "Kafka did not acknowledge")) &&
           check_change_log(context, &in);
}

static enum step relay_rows(struct context *context, struct relay *relay, struct delivery *delivery,
                            bool (*deliver)(struct context *, struct relay *)) {
    if (!outbox_lease(context->ledger, delivery)) return STEP_FAILED;
    if (delivery->row_count == 0) return STEP_IDLE;

    bool is_delivered = deliver(context, relay);
    if (!outbox_finish(context->ledger, delivery, is_delivered)) is_delivered = false;
    if (!is_delivered) return STEP_FAILED;
    return delivery->is_full ? STEP_BUSY : STEP_IDLE;
}

static enum step step_to_redis(struct context *context, void *state) {
    struct relay *relay = state;
    return relay_rows(context, relay, &relay->delivery, deliver_to_redis);
}

/* Purchases make no activity, so after finding none it does not look again with each of their batches. */
static enum step step_to_events(struct context *context, void *state) {
    struct relay *relay = state;
    watch_topic(context, relay);
    enum step step = relay_rows(context, relay, &relay->delivery, deliver_to_events);
    if (step == STEP_FAILED) return step;
    if (relay->activity.row_count == 0 && clock_monotonic_us() < relay->activity_due_us) return step;
    relay->activity_due_us = clock_monotonic_us() + ACTIVITY_POLL_MS * 1000;
    enum step activity_step = relay_rows(context, relay, &relay->activity, deliver_activity);
    return activity_step != STEP_IDLE ? activity_step : step;
}

/* Each delivery costs the broker a request for each partition, so the next one gathers for a moment. */
static void await_events(int64_t timeout_ms) {
    clock_sleep_ms(EVENTS_GATHER_MS);
    ledger_await_changes(timeout_ms);
}

static void open_to_redis(struct context *context, void *state) {
    /* The rows were committed, even if the ledger was restored since. Verifying is faster without them. */
    context->ledger->options.needs_verifying = false;
    ((struct relay *)state)->delivery.sink = SINK_REDIS;
}

static void open_to_events(struct context *context, void *state) {
    struct relay *relay = state;
    relay->delivery.sink = SINK_EVENTS;
    relay->activity.sink = SINK_ACTIVITY;
    relay->events =
        kafka_producer_new(context->redis->loop, kafka_configured_brokers, events_topic, SPREAD_BY_KEY);
    relay->offsets_client = kafka_offsets_client_new(kafka_configured_brokers, kafka_readers_group);
}

static void close_job(struct context *context, void *state) {
    (void)context;
    struct relay *relay = state;
    if (relay->events != NULL) kafka_producer_free(relay->events);
    if (relay->offsets_client != NULL) kafka_offsets_client_free(relay->offsets_client);
    delivery_free(&relay->delivery);
    delivery_free(&relay->activity);
}

const struct job relay_to_redis_job = {
    THREADS_PER_POOL, sizeof(struct relay),        open_to_redis, step_to_redis, close_job,
    POLL_MS,          .wait = ledger_await_changes};

/* While the topic's settings are unsafe, events stay in the outbox. */
const struct job relay_to_events_job = {THREADS_IF_KAFKA,
                                        sizeof(struct relay),
                                        open_to_events,
                                        step_to_events,
                                        close_job,
                                        POLL_MS,
                                        await_events,
                                        .needs_topics = true,
                                        .needs_events_topic = true};
