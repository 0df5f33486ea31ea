#include "order-worker/pipeline/events_topic.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/kafka/offsets.h"
#include "common/kafka/reader.h"
#include "order-worker/ledger/recovery/publication.h"

#include <inttypes.h>
#include <sys/param.h>

void events_topic_add(struct kafka_batch *batch, struct slice key, struct slice event) {
    rd_kafka_headers_t *headers = must(rd_kafka_headers_new(1));
    rd_kafka_header_add(headers, "content-type", strlen("content-type"), EVENT_CONTENT_TYPE,
                        strlen(EVENT_CONTENT_TYPE));
    kafka_batch_add_with_headers(batch, key, event, headers);
}

static bool announce(struct context *context, struct ledger_event *event) {
    struct kafka_producer *producer =
        kafka_producer_new(context->redis->loop, kafka_configured_brokers, events_topic, SPREAD_BY_KEY);
    struct buffer json = {0};
    event->time_ms = clock_now_ms();
    ledger_event_write(event, &json);
    struct kafka_batch *batch = kafka_batch_begin(producer);
    events_topic_add(batch, SLICE(LEDGER_EVENT_KEY), buffer_slice(&json));
    bool is_done = kafka_batch_await(batch, KAFKA_PATIENCE_MS);
    buffer_free(&json);
    kafka_producer_free(producer);
    return is_done || error_set(&context->error, "Kafka did not acknowledge");
}

/* An offset for each partition. */
struct offsets {
    int64_t each[LEDGER_EVENT_MAX_PARTITIONS];
    size_t count;
};

static int64_t add_up(const int64_t *offsets, size_t count) {
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += offsets[i];
    return sum;
}

static bool read_offsets(struct context *context, rd_kafka_t *offsets_client, int64_t edge,
                         struct offsets *offsets) {
    rd_kafka_topic_partition_list_t *list =
        kafka_offsets_at(offsets_client, events_topic, edge, &context->error);
    if (list == NULL) return false;
    offsets->count = MIN((size_t)list->cnt, LEDGER_EVENT_MAX_PARTITIONS);
    for (size_t i = 0; i < offsets->count; i++) offsets->each[i] = kafka_offset_in(list, (int32_t)i);
    kafka_offsets_free(list);
    return true;
}

/* The ledger's record is read first, so that a topic which is growing cannot seem shorter. */
struct observation {
    struct topic_record record;
    struct offsets starts, ends;
    int64_t end_offset;
};

static bool read_state(struct context *context, rd_kafka_t *offsets_client, struct observation *seen) {
    if (!ledger_read_topic_record(context->ledger, &seen->record)) return false;
    if (!read_offsets(context, offsets_client, RD_KAFKA_OFFSET_BEGINNING, &seen->starts) ||
        !read_offsets(context, offsets_client, RD_KAFKA_OFFSET_END, &seen->ends))
        return false;
    seen->end_offset = add_up(seen->ends.each, seen->ends.count);
    return true;
}

/* A snapshot on the topic outranks a gap: emptying the topic again would have removed the snapshot. */
static bool keep_latest(rd_kafka_message_t *const *messages, size_t count, int64_t left, void *arg) {
    (void)left;
    struct ledger_event *latest = arg, event;
    struct error ignored;
    for (size_t i = 0; i < count; i++) {
        if (slice_equals(kafka_key(messages[i]), SLICE(LEDGER_EVENT_KEY)) &&
            ledger_event_parse(kafka_value(messages[i]), &event, &ignored) &&
            (!event.is_gap || latest->partition_count == 0))
            *latest = event;
    }
    return true;
}

/* `latest` is zeroed if the topic has none. */
static bool find_ledger_event(struct context *context, struct ledger_event *latest) {
    *latest = (struct ledger_event){0};
    return kafka_read(kafka_configured_brokers, events_topic, KAFKA_FROM_BEGINNING, keep_latest, latest,
                      &context->error);
}

#define LOSS_ADVICE                                                                                          \
    ". If the ledger is whole, run `seckill-worker publish`; if not, --accept-missing-events rebuilds it "   \
    "from what is left"

bool events_topic_expect_whole(struct context *context) {
    struct observation seen;
    struct ledger_event latest;
    rd_kafka_t *offsets_client = kafka_offsets_client_new(kafka_configured_brokers, kafka_readers_group);
    bool is_read = read_state(context, offsets_client, &seen) && find_ledger_event(context, &latest);
    kafka_offsets_client_free(offsets_client);
    if (!is_read) return false;

    bool has_shrunk = seen.end_offset < seen.record.end_offset || seen.record.whole_from == NOWHERE;
    if (latest.is_gap || (latest.partition_count == 0 && has_shrunk))
        return error_set(&context->error,
                         "%s has been emptied, and lacks all events from before then" LOSS_ADVICE,
                         events_topic);
    for (size_t i = 0; i < seen.starts.count; i++) {
        int64_t needed = i < latest.partition_count ? latest.offsets[i] : 0;
        if (seen.starts.each[i] <= needed) continue;
        return error_set(&context->error,
                         "%s has lost its start: partition %zu lacks the offsets %" PRId64
                         " to %" PRId64 LOSS_ADVICE,
                         events_topic, i, needed, seen.starts.each[i] - 1);
    }
    struct topic_record record = {seen.end_offset, add_up(latest.offsets, latest.partition_count)};
    return ledger_write_topic_record(context->ledger, &seen.record, &record);
}

/* A restored ledger may remember a topic that was emptied, and made whole again, long ago. */
static bool note_shrinking(struct context *context, struct topic_record *record) {
    struct ledger_event latest;
    if (!find_ledger_event(context, &latest)) return false;
    record->whole_from =
        latest.partition_count > 0 ? add_up(latest.offsets, latest.partition_count) : NOWHERE;
    return record->whole_from != NOWHERE || latest.is_gap ||
           announce(context, &(struct ledger_event){.is_gap = true});
}

bool events_topic_watch(struct context *context, rd_kafka_t *offsets_client, bool *is_whole) {
    struct observation seen;
    if (!read_state(context, offsets_client, &seen)) return false;
    struct topic_record record = {seen.end_offset, seen.record.whole_from};
    if (seen.end_offset < seen.record.end_offset && !note_shrinking(context, &record)) return false;
    *is_whole = add_up(seen.starts.each, seen.starts.count) <= record.whole_from;
    return seen.end_offset == seen.record.end_offset ||
           ledger_write_topic_record(context->ledger, &seen.record, &record);
}

/* The time of the latest ledger event, after writing a `ledger.gap` if the topic has shrunk. */
static bool find_latest_time(struct context *context, rd_kafka_t *offsets_client, int64_t *time_ms) {
    struct ledger_event latest;
    bool is_whole;
    if (!events_topic_watch(context, offsets_client, &is_whole) || !find_ledger_event(context, &latest))
        return false;
    *time_ms = latest.time_ms;
    return true;
}

bool events_topic_begin_snapshot(struct context *context, rd_kafka_t *offsets_client,
                                 struct topic_snapshot *snapshot) {
    struct offsets ends;
    if (!find_latest_time(context, offsets_client, &snapshot->earlier_event_ms) ||
        !read_offsets(context, offsets_client, RD_KAFKA_OFFSET_END, &ends))
        return false;
    snapshot->event = (struct ledger_event){.partition_count = ends.count};
    memcpy(snapshot->event.offsets, ends.each, ends.count * sizeof *ends.each);
    return true;
}

bool events_topic_end_snapshot(struct context *context, rd_kafka_t *offsets_client,
                               struct topic_snapshot *snapshot) {
    int64_t latest_ms, whole_from = add_up(snapshot->event.offsets, snapshot->event.partition_count);
    if (!find_latest_time(context, offsets_client, &latest_ms)) return false;
    if (latest_ms != snapshot->earlier_event_ms)
        return error_set(&context->error,
                         "%s was emptied, or published to by another, meanwhile: run this again",
                         events_topic);
    /* The topic is at least one message longer than where the snapshot began. */
    return announce(context, &snapshot->event) &&
           (ledger_write_topic_record(context->ledger, NULL,
                                      &(struct topic_record){whole_from + 1, whole_from}));
}
