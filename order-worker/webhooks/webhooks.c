/* The `webhooks` job posts each event to the shop, at least once. A step records the webhooks that have
 * ended, leases more and sends them. A worker with no URL only abandons those that are too old.
 *
 * A transaction costs as much as 50 webhooks. So while the receiver is quick, a step leases more than can be
 * in flight at once: as many as it is likely to take within AHEAD_MS. */
#include "order-worker/ledger/outbox/webhooks.h"
#include "common/base/clock.h"
#include "common/http/client/sender.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"
#include "order-worker/runtime/job.h"
#include "order-worker/webhooks/config.h"
#include "order-worker/webhooks/signer.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    POLL_MS = 200,
    GATHER_MS = 20,
    AHEAD_MS = 50,
    TIDY_MS = 2000,
    LEASE_MARGIN_MS = 5000,
    FAREWELL_MS = 1000,
    WARNING_MS = 10000
};
enum { REFUSALS_IN_A_ROW = 64, REFUSED_PAUSE_MS = 100 };
enum outcome { DELIVERED, FAILED, ABANDONED };

static const char *const outcome_names[] = {"delivered", "failed", "abandoned", NULL};

METRIC(outcomes, "seckill_webhooks_total", "Attempts to deliver a webhook, and events that were given up.",
       METRIC_COUNTER, .label = "outcome", .values = outcome_names)
METRIC(oldest, "seckill_webhook_oldest_seconds", "The age of the oldest event that the shop has not taken.",
       METRIC_GAUGE, .label = NULL)

struct sender {
    struct http_sender *http_sender; /* NULL without a URL. */
    struct signer *signer;
    struct webhook_round round;
    size_t ahead;                           /* How many to lease beyond those that can start at once. */
    unsigned outages, refusals;             /* Since the last delivery. */
    int64_t resume_us, tidy_us, warning_us; /* When each may next happen. */
};

static int64_t in_ms(int64_t delay_ms) {
    return clock_monotonic_us() + delay_ms * 1000;
}

static size_t count_in_flight(const struct sender *sender) {
    return (size_t)webhook_config.concurrency - http_sender_capacity_left(sender->http_sender);
}

static bool tidy(struct context *context, struct sender *sender) {
    struct webhook_backlog backlog;
    if (!webhooks_tidy(context->ledger, &webhook_config.filter, &backlog)) return false;
    metric_set(&oldest, 0, backlog.oldest_s);
    metric_add(&outcomes, ABANDONED, backlog.abandoned);
    if (backlog.abandoned > 0) {
        char count[24];
        snprintf(count, sizeof count, "%" PRId64, backlog.abandoned);
        log_error("webhooks were given up", "count", count);
    } else {
        sender->tidy_us = in_ms(TIDY_MS);
    }
    return true;
}

static void warn(struct sender *sender, const struct http_send_result *ending) {
    if (clock_monotonic_us() < sender->warning_us) return;
    sender->warning_us = in_ms(WARNING_MS);
    char status[48];
    snprintf(status, sizeof status, "the answer has status %ld", ending->status);
    log_warn("a webhook failed, and will be sent again", "error",
             ending->status != 0 ? status : ending->reason);
}

/* Whether the receiver seems down or overloaded. Any other failure may concern one kind of event only. */
static bool is_outage(long status) {
    return status == 0 || status == 429 || (status >= 502 && status <= 504);
}

static void note_ending(struct sender *sender, const struct http_send_result *ending) {
    bool is_delivered = ending->status / 100 == 2;
    sender->round.results[sender->round.result_count++] =
        (struct webhook_result){ending->tag, is_delivered, ending->retry_after_s};
    metric_add(&outcomes, is_delivered ? DELIVERED : FAILED, 1);
    if (is_delivered) {
        sender->outages = sender->refusals = 0;
        sender->resume_us = 0;
        return;
    }
    warn(sender, ending);
    if (clock_monotonic_us() < sender->resume_us) return;
    if (is_outage(ending->status)) {
        sender->resume_us = in_ms(backoff_next_ms(&sender->outages));
    } else if (++sender->refusals >= REFUSALS_IN_A_ROW) {
        sender->resume_us = in_ms(REFUSED_PAUSE_MS);
    }
}

/* Waits up to `first_ms` for a webhook to end, and then `rest_ms` for more, so a hung one delays none. */
static void await_endings(struct sender *sender, int64_t first_ms, int64_t rest_ms) {
    int64_t until_us = in_ms(sender->round.result_count == 0 ? first_ms : rest_ms);
    struct http_send_result ending;
    while (count_in_flight(sender) > 0 && http_sender_await(sender->http_sender, until_us, &ending)) {
        if (sender->round.result_count == 0) until_us = in_ms(rest_ms);
        note_ending(sender, &ending);
    }
}

/* Starts each leased webhook as a place comes free, for up to POLL_MS, or until the receiver needs a pause.
 */
static void start_leased(struct sender *sender) {
    struct webhook_round *round = &sender->round;
    int64_t until_us = in_ms(POLL_MS);
    while (round->started_count < round->leased_count) {
        if (http_sender_capacity_left(sender->http_sender) == 0) {
            struct http_send_result ending;
            if (!http_sender_await(sender->http_sender, until_us, &ending)) return;
            note_ending(sender, &ending);
            if (clock_monotonic_us() > until_us || clock_monotonic_us() < sender->resume_us) return;
        }
        const struct webhook *webhook = &round->leased[round->started_count++];
        struct slice body = buffer_slice(&webhook->body);
        struct curl_slist *headers =
            signer_headers(sender->signer, buffer_slice(&webhook->event_id), clock_now_ms(), body);
        http_sender_start(sender->http_sender, webhook->row_id, headers, body);
    }
}

/* Keeps the results until the ledger has recorded them, and leases no new webhook before that. */
static bool exchange(struct context *context, struct webhook_round *round, size_t wanted) {
    round->wanted = wanted;
    round->has_split_rows = false;
    return wanted + round->result_count + (round->leased_count - round->started_count) == 0 ||
           webhooks_exchange(context->ledger, round);
}

static size_t count_wanted(const struct sender *sender) {
    if (clock_monotonic_us() < sender->resume_us) return 0;
    return http_sender_capacity_left(sender->http_sender) + sender->ahead;
}

static void send_leased(struct sender *sender) {
    int64_t began_us = clock_monotonic_us();
    size_t earlier = sender->round.result_count;
    start_leased(sender);
    await_endings(sender, POLL_MS, GATHER_MS);
    size_t ended = sender->round.result_count - earlier;
    size_t likely = ended * AHEAD_MS * 1000 / (size_t)(clock_monotonic_us() - began_us + 1);
    bool is_taking_all = sender->outages + sender->refusals == 0;
    sender->ahead =
        is_taking_all ? MIN(MIN(likely, 2 * ended), WEBHOOKS_MAX_LEASED - WEBHOOKS_MAX_AT_ONCE) : 0;
}

static enum step step(struct context *context, void *state) {
    struct sender *sender = state;
    struct webhook_round *round = &sender->round;
    bool is_well = clock_monotonic_us() < sender->tidy_us || tidy(context, sender);
    if (sender->http_sender != NULL) {
        is_well = is_well && exchange(context, round, count_wanted(sender));
        if (!is_well) round->leased_count = round->started_count; /* The others' leases may have run out. */
        send_leased(sender);
    }
    if (!is_well) return STEP_FAILED;
    bool is_busy = sender->http_sender != NULL && count_in_flight(sender) + round->result_count > 0;
    return is_busy || round->has_split_rows ? STEP_BUSY : STEP_IDLE;
}

static void open_job(struct context *context, void *state) {
    (void)context;
    struct sender *sender = state;
    if (webhook_config.target.url == NULL) return;
    sender->http_sender = http_sender_new(&webhook_config.target, (size_t)webhook_config.concurrency);
    sender->signer = signer_new(webhook_config.secret, webhook_config.secret_previous);
    sender->round.filter = webhook_config.filter;
    sender->round.lease_ms = webhook_config.target.timeout_ms + LEASE_MARGIN_MS;
}

/* A webhook that is still unanswered at shutdown is sent again when its lease runs out. */
static void close_job(struct context *context, void *state) {
    struct sender *sender = state;
    if (sender->http_sender == NULL) return;
    await_endings(sender, FAREWELL_MS, FAREWELL_MS);
    exchange(context, &sender->round, 0);
    http_sender_free(sender->http_sender);
    signer_free(sender->signer);
    webhook_round_free(&sender->round);
}

/* This job polls: waking it for each commit would cost a sale more than the shop would gain. */
const struct job webhooks_job = {THREADS_ONE, sizeof(struct sender), open_job, step,
                                 close_job,   .idle_ms = POLL_MS};
