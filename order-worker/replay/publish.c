/* `seckill-worker publish` sends a snapshot event of every sale and order, and the activity log, through the
 * outbox, a page at a time. Snapshots thus keep their order with the changes of a running sale, and delay
 * those by one page at most. The command relays the outbox itself, so it needs no worker. */
#include "order-worker/replay/replay.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/kafka/offsets.h"
#include "common/kafka/reader.h"
#include "common/telemetry/log.h"
#include "order-worker/ledger/outbox/outbox.h"
#include "order-worker/ledger/recovery/publication.h"
#include "order-worker/pipeline/events_topic.h"
#include "order-worker/pipeline/relay.h"
#include "order-worker/replay/verify.h"
#include "order-worker/runtime/topics.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { POLL_MS = 20, RELAY_TIMEOUT_US = 60000000 };

/* Returns when every row that waits now has been delivered, by this process or by a worker. */
static bool relay_all(struct context *context, void *relay, enum sink sink) {
    int64_t until_us = clock_monotonic_us() + RELAY_TIMEOUT_US, newest = 0;
    error_set(&context->error, "another relay holds the outbox of events, and does not deliver it");
    for (struct outbox_span span = {.sink = sink}; outbox_find_span(context->ledger, &span);) {
        if (newest == 0) newest = span.newest;
        if (span.oldest == 0 || span.oldest > newest) return true;
        if (clock_monotonic_us() > until_us) return false;
        if (relay_to_events_job.step(context, relay) != STEP_BUSY) clock_sleep_ms(POLL_MS);
    }
    return false;
}

static bool publish(struct context *context, struct publication *publication) {
    context->ledger->options.needs_verifying = false;
    if (!verify_ledger(context) || !topics_ensure(&context->error)) return false;
    context->ledger->options.needs_verifying = true;

    struct topic_snapshot snapshot;
    rd_kafka_t *offsets_client = kafka_offsets_client_new(kafka_configured_brokers, kafka_readers_group);
    bool is_done = events_topic_begin_snapshot(context, offsets_client, &snapshot);

    void *relay = alloc_zeroed(1, relay_to_events_job.state_size);
    relay_to_events_job.open(context, relay);
    while (is_done && publication->stage != PUBLISHED_ALL) {
        enum sink sink = publication->stage == PUBLISHING_ACTIVITY ? SINK_ACTIVITY : SINK_EVENTS;
        is_done = ledger_publish_page(context->ledger, publication) && relay_all(context, relay, sink);
    }
    relay_to_events_job.close(context, relay);
    free(relay);
    is_done = is_done && events_topic_end_snapshot(context, offsets_client, &snapshot);
    kafka_offsets_client_free(offsets_client);
    return is_done;
}

int publish_command(const char *operand) {
    (void)operand;
    if (!queue_is_kafka()) {
        fputs("seckill-worker: there is no topic to publish to, as SECKILL_QUEUE is `redis`\n", stderr);
        return EXIT_USAGE;
    }
    struct context context;
    struct publication publication = {0};
    context_open(&context);
    bool is_done = publish(&context, &publication);
    if (is_done) {
        printf("{\"sales\":%" PRId64 ",\"orders\":%" PRId64 "}\n", publication.sales, publication.orders);
    } else {
        log_error("cannot publish", "error", context.error.text);
    }
    context_close(&context);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
