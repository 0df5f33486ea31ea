/* Purchases move through three steps, a batch at a time:
 *
 *     admit ─────────► reserve ─────────────► publish ──────────► 202, or 200 for a repeat
 *       └► 429           ├► 409, 422            └► 503 outcome_unknown
 *                        └► 200 for a repeat that the ledger has
 *
 * Nothing here gives stock back. A call or a message that timed out may still take effect, so the buyer is
 * told to retry with the same key, and a worker publishes whatever stays unsent. */
#include "gateway/checkout.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/metrics.h"
#include "gateway/sale_cache.h"
#include "gateway/verdicts.h"
#include "proto/request.h"

#include <assert.h>
#include <stdlib.h>

static_assert(STOCK_MAX_BATCH <= LIMITER_MAX_BATCH, "one batch must suit both scripts");

METRIC(batch_sizes, "seckill_reserve_batch_size", "Purchases in one call to the reserve script.",
       METRIC_SIZES, .label = NULL)

/* The purchases of one reserve call that are waiting for Kafka. */
struct publication {
    struct gateway *gateway;
    struct visit_list visits;
    bool has_entry;
    struct unsent_entry entry;
};

static batcher_send admit, reserve;
static limiter_cb on_admitted;
static stock_reserve_cb on_reserved;
static kafka_batch_cb on_published;

void checkout_begin(struct purchase *purchase) {
    struct visit *visit = &purchase->visit;
    purchase->admission.buyer = &visit->order.id;
    purchase->reservation.order = &visit->order;
    if (visit->sale->lease.sale->rule_count > 0) {
        batcher_add(&visit->sale->admissions, admit, visit);
    } else {
        batcher_add(&visit->sale->reservations, reserve, visit);
    }
}

static void admit(struct batcher *batcher) {
    struct admission *admissions[STOCK_MAX_BATCH];
    size_t count = 0;
    struct visit *visit;
    STAILQ_FOREACH (visit, &batcher->flying, link) admissions[count++] = &purchase_of(visit)->admission;

    visit = STAILQ_FIRST(&batcher->flying);
    limiter_admit(visit->gateway->redis, visit->sale->lease.sale, admissions, count, on_admitted, batcher);
}

static void on_admitted(bool decided, void *batcher) {
    struct visit_list visits;
    batcher_land(batcher, &visits);
    for (struct visit *visit; (visit = visit_list_pop(&visits)) != NULL;) {
        const struct admission *admission = &purchase_of(visit)->admission;
        if (!decided) {
            visit_refuse_without_redis(visit);
        } else if (admission->wait_ms > 0) {
            verdict_rate_limited(visit, admission);
        } else {
            batcher_add(&visit->sale->reservations, reserve, visit);
        }
    }
}

static void refuse_without_kafka(struct batcher *batcher) {
    struct visit_list visits;
    batcher_land(batcher, &visits);
    for (struct visit *visit; (visit = visit_list_pop(&visits)) != NULL;) {
        visit_refuse_without_kafka(visit);
    }
}

static void reserve(struct batcher *batcher) {
    const struct gateway *gateway = STAILQ_FIRST(&batcher->flying)->gateway;
    if (!kafka_producer_is_ready(gateway->requests)) {
        refuse_without_kafka(batcher);
        return;
    }
    struct reservation *reservations[STOCK_MAX_BATCH];
    size_t count = 0;
    struct visit *visit;
    STAILQ_FOREACH (visit, &batcher->flying, link) reservations[count++] = &purchase_of(visit)->reservation;

    metric_observe(&batch_sizes, 0, (int64_t)count);
    stock_reserve(gateway->redis, reservations, count, on_reserved, batcher);
}

/* Takes the visits. */
static void publish(struct visit_list *visits, const struct unsent_entry *entry, int64_t reserved_us) {
    struct gateway *gateway = STAILQ_FIRST(visits)->gateway;
    struct publication *publication = alloc_zeroed(1, sizeof *publication);
    publication->gateway = gateway;
    publication->has_entry = entry != NULL;
    if (entry != NULL) publication->entry = *entry;
    STAILQ_INIT(&publication->visits);
    STAILQ_CONCAT(&publication->visits, visits);

    struct kafka_batch *batch = kafka_batch_begin(gateway->requests);
    struct visit *visit;
    STAILQ_FOREACH (visit, &publication->visits, link) {
        struct request_message message = request_write(REQUEST_PURCHASE, &visit->order, &gateway->body);
        kafka_batch_add(batch, message.key, message.value, NULL);
    }
    int64_t spent_ms = (clock_monotonic_us() - reserved_us) / 1000;
    kafka_batch_end(batch, PURCHASE_DEADLINE_MS - spent_ms, on_published, publication);
}

static void on_reserved(const struct unsent_entry *entry, void *arg) {
    struct batcher *batcher = arg;
    struct visit_list visits, queued = STAILQ_HEAD_INITIALIZER(queued);
    batcher_land(batcher, &visits);
    for (struct visit *visit; (visit = visit_list_pop(&visits)) != NULL;) {
        enum reserve_outcome outcome = purchase_of(visit)->reservation.outcome;
        if (outcome != RESERVE_ACCEPTED && outcome != RESERVE_REPEATED) {
            verdict_refuse(visit, outcome);
        } else if (visit->order.status == ORDER_QUEUED) {
            STAILQ_INSERT_TAIL(&queued, visit, link); /* A repeat too: its first message may be lost. */
        } else {
            visit_answer_order(visit, 200);
        }
    }
    if (!STAILQ_EMPTY(&queued)) publish(&queued, entry, batcher->sent_us);
}

static void on_published(bool acknowledged, void *arg) {
    struct publication *publication = arg;
    if (acknowledged && publication->has_entry) {
        stock_mark_sent(publication->gateway->redis, &publication->entry, NULL, NULL);
    }
    for (struct visit *visit; (visit = visit_list_pop(&publication->visits)) != NULL;) {
        if (acknowledged) {
            visit_answer_order(visit,
                               purchase_of(visit)->reservation.outcome == RESERVE_ACCEPTED ? 202 : 200);
        } else {
            verdict_refuse(visit, RESERVE_UNKNOWN);
        }
    }
    free(publication);
}
