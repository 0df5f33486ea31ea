/* With no options, `seckill-worker replay` rebuilds an empty or restored ledger from Kafka and Redis:
 *
 *     events ─► Redis's orders ─► recount and close the affected sales ─► requests ─► load those sales anew
 *
 * Events go first, since requests alone would turn paid orders into unpaid ones. Redis adds the changes that
 * had not reached Kafka, and without Kafka it is the only source. A ledger that has lost nothing is not
 * changed, and its sales are not closed.
 *
 * With --from or --dead-letters, it only reads requests again. */
#include "order-worker/replay/replay.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/json/write.h"
#include "common/telemetry/log.h"
#include "order-worker/ledger/outbox/webhooks.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "order-worker/ledger/sales/redis_state.h"
#include "order-worker/pipeline/consume.h"
#include "order-worker/pipeline/events_topic.h"
#include "order-worker/reconcile/reload.h"
#include "order-worker/replay/passes.h"
#include "order-worker/replay/verify.h"
#include "order-worker/webhooks/config.h"
#include "stock/apply.h"
#include "stock/catalogue.h"
#include "stock/export.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define MIN_TIMEOUT_MS 600000 /* Recounting a sale is one statement. */

enum letters { LETTERS_LIST, LETTERS_REDRIVE, LETTERS_UNASKED };
static const char *const letter_actions[] = {"list", "redrive", NULL};

static struct from_option {
    bool is_given;
    struct kafka_start start;
} from;
static int dead_letters = LETTERS_UNASKED;
static int lane = LANE_COUNT;
static bool accepts_missing_events;

struct report {
    struct pass events, redis, requests;
    int64_t sales;         /* Sales that were recounted and loaded anew. */
    int64_t unsound_sales; /* Those among them that lack a definition, or whose orders pass the stock. */
};

static bool parse_from(const char *text, void *value, struct error *error) {
    struct from_option *option = value;
    struct kafka_start *start = &option->start;
    *option = (struct from_option){true, KAFKA_FROM_BEGINNING};
    if (strcmp(text, "beginning") == 0) return true;
    struct error why;
    if (strchr(text + 1, '-') != NULL)
        return clock_parse(slice_of(text), &start->time_ms, &why) ||
               error_set(error, "the time %s", why.text);
    const char *colon = strchr(text, ':');
    int64_t partition = KAFKA_EVERY_PARTITION;
    if ((colon != NULL &&
         !text_to_integer(slice_bytes(text, (size_t)(colon - text)), INT32_MAX, &partition)) ||
        !text_to_integer(slice_of(colon != NULL ? colon + 1 : text), INT64_MAX, &start->offset)) {
        return error_set(error, "must be `beginning`, an RFC 3339 time, OFFSET or PARTITION:OFFSET");
    }
    start->partition = (int32_t)partition;
    return true;
}

const struct setting replay_settings[] = {
    {"FROM", SETTING_PARSED, &from, .optional = true, .is_option = true, .parse = parse_from,
     .help = "For replay: only the requests, from `beginning`, an RFC 3339 time, an OFFSET in every "
             "partition, or PARTITION:OFFSET. Refused on a ledger that has lost changes."},
    {"TOPIC", SETTING_CHOICE, &lane, .optional = true, .is_option = true, .choices = request_topics,
     .help = "For replay --from: only this topic of the two, each of which has offsets of its own."},
    {"DEAD_LETTERS", SETTING_CHOICE, &dead_letters, .optional = true, .is_option = true,
     .choices = letter_actions, .help = "For replay: print the dead letters, or try them again."},
    {"DRY_RUN", SETTING_SWITCH, &ledger_configured.is_dry_run, .optional = true, .is_option = true,
     .help = "For replay: count what would change, and change nothing but a missing schema."},
    {"ACCEPT_MISSING_EVENTS", SETTING_SWITCH, &accepts_missing_events, .optional = true, .is_option = true,
     .help = "For replay: go on although the topic of events has lost some. Units that only those showed as "
             "paid sell again."},
    {0},
};

typedef bool sale_step(struct context *context, const char *sale_id, int shards, struct report *report);

/* Calls `step` for each sale that the replay has changed, with the sale's pool selected. The default pool
 * stands in for orders without a sale, and for an archived sale whose pool has been removed. */
static bool for_each_unfinished(struct context *context, sale_step *step, struct report *report) {
    for (char sale_id[NAME_SIZE] = ""; ledger_next_unfinished(context->ledger, sale_id);) {
        if (sale_id[0] == '\0') return true;
        struct sale_report found = {0};
        context_use_pool(context, 0);
        bool is_located =
            ledger_find_sale(context->ledger, sale_id, &found) &&
            (found.sale == NULL || context_use_pool_of(context, found.sale) || found.sale->archived);
        int shards = found.sale != NULL ? found.sale->shards : 1;
        sale_free(found.sale);
        if (!is_located || !step(context, sale_id, shards, report)) return false;
    }
    return false;
}

static bool recount_and_close(struct context *context, const char *sale_id, int shards,
                              struct report *report) {
    enum recount_outcome outcome;
    if (!ledger_recount(context->ledger, sale_id, &outcome)) return false;
    report->sales++;
    if (outcome != RECOUNT_DONE) {
        report->unsound_sales++;
        log_error(outcome == RECOUNT_NO_SALE ? "no event defines the sale of some orders"
                                             : "the restored orders pass the stock",
                  "sale", sale_id);
    }
    SYNC_SEND(context->redis, catalogue_add, &sale_id, 1);
    return SYNC_CALL(context->redis, stock_close, sale_id, shards);
}

/* Frees `requests`. */
static bool write_requests(struct ledger *ledger, struct incoming_request *requests, size_t count,
                           struct pass *pass) {
    bool is_done = count == 0 || consume_requests_again(ledger, requests, count);
    for (size_t i = 0; is_done && i < count; i++) pass->changes += requests[i].is_news;
    free(requests);
    return is_done;
}

/* Writes the purchases that Redis has as queued, and then the requests parked while the sale was held. */
static bool write_waiting_requests(struct context *context, const char *sale_id, int shards,
                                   struct pass *pass) {
    struct order_export export = {.sale_id = sale_id, .shards = shards, .queued_until_ms = TIME_MAX};
    bool is_done = true;
    while (is_done && !export.is_over &&
           (is_done = SYNC_CALL(context->redis, stock_export_orders, &export))) {
        struct incoming_request *requests = alloc_zeroed(export.count, sizeof *requests);
        for (size_t i = 0; i < export.count; i++)
            requests[i].request = (struct order_request){.type = REQUEST_PURCHASE, .order = export.orders[i]};
        is_done = write_requests(context->ledger, requests, export.count, pass);
    }
    orders_free(export.orders, export.count);

    struct held_requests *page = alloc_zeroed(1, sizeof *page);
    page->sale_id = sale_id;
    while (is_done && (is_done = ledger_read_held_requests(context->ledger, page)) && page->count > 0) {
        struct incoming_request *requests = alloc_zeroed(page->count, sizeof *requests);
        for (size_t i = 0; i < page->count; i++) requests[i].request = page->each[i];
        is_done = write_requests(context->ledger, requests, page->count, pass);
    }
    for (size_t i = 0; i < page->count; i++) order_clear(&page->each[i].order);
    free(page);
    return is_done;
}

static bool load_sale(struct context *context, const char *sale_id, int shards) {
    struct reload reload;
    struct claim claim = {0};
    bool is_done =
        reload_lock(context->redis, &reload, sale_id, shards, 2 * LOCK_MS) &&
        (reload.is_locked || error_set(&context->error, "a worker is loading the sale %s", sale_id)) &&
        ledger_claim_sale(context->ledger, sale_id, &claim) &&
        (claim.sale == NULL || reload_at_once(context, &reload, claim.sale));
    reload_end(context->redis, &reload);
    sale_free(claim.sale);
    return is_done;
}

/* Loads the sale into Redis from scratch, once the ledger has all that Redis knew. Without Kafka, the queue
 * may still hold requests that Redis has no record of. Only the `repair` job waits for those, so it loads. */
static bool finish_sale(struct context *context, const char *sale_id, int shards, struct report *report) {
    struct sale_summary stored;
    if (!write_waiting_requests(context, sale_id, shards, &report->requests) ||
        !SYNC_CALL(context->redis, stock_drop, sale_id, shards) ||
        !ledger_find_sale_summary(context->ledger, sale_id, &stored))
        return false;
    if (stored.sale[0] != '\0' && queue_is_kafka() && !load_sale(context, sale_id, shards)) return false;
    return ledger_note_finished(context->ledger, sale_id);
}

/* A dry run stops after the first pass that finds changes, since the next pass would not see them. */
static bool rebuild_ledger(struct context *context, struct report *report) {
    struct ledger *ledger = context->ledger;
    struct error *error = &context->error;
    bool is_dry_run = ledger_configured.is_dry_run, has_kafka = queue_is_kafka();
    struct incarnation incarnation;
    if (!ledger_connect(ledger) || !ledger_read_incarnation(ledger, &incarnation)) return false;

    if (has_kafka && !accepts_missing_events && !events_topic_expect_whole(context)) return false;
    if (has_kafka && !replay_events(ledger, ON_LOSS_RESTORE, from.start, &report->events, error))
        return false;
    if (is_dry_run && report->events.changes > 0) return true;
    if (!losses_scan_redis(context, ON_LOSS_RESTORE, &report->redis)) return false;
    if (is_dry_run && report->redis.changes > 0) return true;
    if (is_dry_run) return !has_kafka || replay_requests(ledger, NULL, from.start, &report->requests, error);

    if (!ledger_note_held_unfinished(ledger) || !for_each_unfinished(context, recount_and_close, report))
        return false;
    if (report->sales > 0) clock_sleep_ms(PURCHASE_DEADLINE_MS); /* The last purchases reach the queue. */
    if (has_kafka && !replay_requests(ledger, NULL, from.start, &report->requests, error)) return false;
    return for_each_unfinished(context, finish_sale, report) && ledger_mark_verified(ledger, &incarnation);
}

/* Refuses a ledger that has lost changes. Even a dry run records what verifying finds, as a worker would. */
static bool replay_only_requests(struct context *context, struct report *report) {
    struct ledger *ledger = context->ledger;
    int64_t held_count = 0;
    ledger->options.is_dry_run = false;
    if (!verify_ledger(context) || !verify_close_held_sales(context, &held_count)) return false;
    if (held_count > 0)
        return error_set(&context->error, "the ledger has lost changes, and requests alone would turn paid "
                                          "orders into unpaid ones: " HOW_TO_RELEASE " with no options");
    ledger->options.is_dry_run = ledger_configured.is_dry_run;
    ledger->options.needs_verifying = true;

    const char *topic = lane != LANE_COUNT ? request_topics[lane] : NULL;
    if (dead_letters == LETTERS_REDRIVE) topic = dead_letters_topic;
    return replay_requests(ledger, topic, from.start, &report->requests, &context->error);
}

static void write_pass(struct buffer *out, const char *name, const struct pass *pass) {
    json_begin_object(out, name);
    json_put_integer(out, "read", pass->read);
    json_put_integer(out, "changes", pass->changes);
    json_put_integer(out, "unreadable", pass->unreadable);
    json_end_object(out);
}

/* Returns its `ok`. Unreadable requests do not count against that: they were dead letters before too. */
static bool print_report(const struct report *report) {
    int64_t conflicts = report->events.conflicts + report->redis.conflicts;
    bool is_ok = report->events.unreadable + conflicts + report->unsound_sales == 0;
    struct buffer out = {0};
    json_begin(&out);
    json_put_bool(&out, "ok", is_ok);
    json_put_bool(&out, "dry_run", ledger_configured.is_dry_run);
    write_pass(&out, "events", &report->events);
    write_pass(&out, "redis", &report->redis);
    write_pass(&out, "requests", &report->requests);
    json_put_integer(&out, "conflicts", conflicts);
    json_put_integer(&out, "restored_sales", report->sales);
    json_put_integer(&out, "unsound_sales", report->unsound_sales);
    json_end_object(&out);
    puts(buffer_string(&out));
    buffer_free(&out);
    return is_ok;
}

int replay_command(const char *operand) {
    (void)operand;
    if (lane != LANE_COUNT && (!from.is_given || dead_letters != LETTERS_UNASKED)) {
        fputs("seckill-worker: --topic goes with --from, and not with --dead-letters\n", stderr);
        return EXIT_USAGE;
    }
    ledger_configured.is_rebuilding = !from.is_given && dead_letters == LETTERS_UNASKED;
    if (!queue_is_kafka() && !ledger_configured.is_rebuilding) {
        fputs("seckill-worker: there are no requests to read again, as SECKILL_QUEUE is `redis`\n", stderr);
        return EXIT_USAGE;
    }
    if (!from.is_given) from.start = KAFKA_FROM_BEGINNING;
    ledger_configured.timeout_ms = MAX(ledger_configured.timeout_ms, MIN_TIMEOUT_MS);
    ledger_configured.needs_verifying = false;
    if (webhook_config.target.url != NULL) ledger_configured.on_connect = webhooks_subscribe;

    struct context context;
    struct report report = {0};
    context_open(&context);
    bool is_done;
    if (dead_letters == LETTERS_LIST) {
        is_done = replay_list_dead_letters(from.start, &context.error);
    } else if (ledger_configured.is_rebuilding) {
        is_done = rebuild_ledger(&context, &report);
    } else {
        is_done = replay_only_requests(&context, &report);
    }
    if (!is_done) log_error("cannot replay", "error", context.error.text);
    context_close(&context);
    return is_done && (dead_letters == LETTERS_LIST || print_report(&report)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
