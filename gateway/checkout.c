/* Purchases move through two round trips, a batch at a time:
 *
 *     admit and reserve ─────────► publish ──────────► 202, or 200 for a repeat
 *       ├► 429, 409, 422             └► 503 outcome_unknown
 *       └► 200 for a repeat that the ledger has
 *
 * Nothing here gives stock back. A call or a message that timed out may still take effect, so the buyer is
 * told to retry with the same key, and a worker publishes whatever stays unsent. */
#include "gateway/checkout.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/metrics.h"
#include "gateway/receipts.h"
#include "gateway/sale_cache.h"
#include "gateway/verdicts.h"
#include "gateway_lua.h"
#include "proto/request.h"

#include <assert.h>
#include <stdlib.h>

static_assert(STOCK_MAX_BATCH <= LIMITER_MAX_BATCH, "one batch must suit both scripts");

REDIS_SCRIPT(script, checkout_lua)

enum { REPLY_OF_LIMITER, REPLY_OF_STOCK };

METRIC(batch_sizes, "seckill_reserve_batch_size", "Purchases in one call to the reserve script.",
       METRIC_SIZES, .label = NULL)

/* The purchases of one reserve call that are waiting for Kafka. */
struct publication {
    struct gateway *gateway;
    struct visit_list visits;
    int64_t deadline_us;
    bool has_entry;
    struct unsent_entry entry;
};

/* The two sides of each purchase in a call. */
struct batch {
    struct admission *admissions[STOCK_MAX_BATCH];
    struct reservation *reservations[STOCK_MAX_BATCH];
    size_t count;
};

static batcher_send reserve;
static redis_reply_cb on_reserved;
static kafka_batch_cb on_published;

void checkout_begin(struct purchase *purchase) {
    struct visit *visit = &purchase->visit;
    purchase->admission = (struct admission){.buyer = &visit->order.id};
    purchase->reservation.order = &visit->order;
    batcher_add(&visit->sale->purchases, reserve, visit);
}

/* Leaves out those that the limiter has refused. */
static void gather(const struct visit_list *visits, struct batch *batch) {
    batch->count = 0;
    struct visit *visit;
    STAILQ_FOREACH (visit, visits, link) {
        if (purchase_of(visit)->admission.wait_ms > 0) continue;
        batch->admissions[batch->count] = &purchase_of(visit)->admission;
        batch->reservations[batch->count++] = &purchase_of(visit)->reservation;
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
    const struct visit *first = STAILQ_FIRST(&batcher->flying);
    if (!kafka_producer_is_ready(first->gateway->requests)) {
        refuse_without_kafka(batcher);
        return;
    }
    struct batch batch;
    gather(&batcher->flying, &batch);
    metric_observe(&batch_sizes, 0, (int64_t)batch.count);
    struct redis_call *admit = limiter_call(first->sale->lease.sale, batch.admissions, batch.count);
    struct redis_call *both = redis_call_join(&script, admit, reserve_call(batch.reservations, batch.count));
    redis_send(first->gateway->redis, both, on_reserved, batcher);
}

static bool read_verdicts(enum call_status status, const redisReply *reply, const struct visit_list *visits,
                          struct unsent_entry *entry) {
    struct batch batch;
    gather(visits, &batch);
    if (status == CALL_ANSWERED) {
        limiter_read(redis_reply_array(reply, REPLY_OF_LIMITER), batch.admissions, batch.count);
        gather(visits, &batch);
        reply = redis_reply_array(reply, REPLY_OF_STOCK);
    }
    return reserve_read(status, reply, batch.reservations, batch.count, entry);
}

/* Takes the visits. */
static void publish(struct visit_list *visits, const struct unsent_entry *entry, int64_t reserved_us) {
    struct gateway *gateway = STAILQ_FIRST(visits)->gateway;
    struct publication *publication = alloc_zeroed(1, sizeof *publication);
    publication->gateway = gateway;
    publication->deadline_us = reserved_us + PURCHASE_DEADLINE_MS * 1000;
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
    kafka_batch_end(batch, (publication->deadline_us - clock_monotonic_us()) / 1000, on_published,
                    publication);
}

static void on_reserved(enum call_status status, const redisReply *reply, void *arg) {
    struct batcher *batcher = arg;
    struct visit_list visits, queued = STAILQ_HEAD_INITIALIZER(queued);
    struct unsent_entry entry;
    batcher_land(batcher, &visits);
    bool has_entry = read_verdicts(status, reply, &visits, &entry);
    for (struct visit *visit; (visit = visit_list_pop(&visits)) != NULL;) {
        const struct purchase *purchase = purchase_of(visit);
        if (purchase->admission.wait_ms > 0) {
            verdict_rate_limited(visit, &purchase->admission);
        } else if (purchase->reservation.outcome != RESERVE_ACCEPTED &&
                   purchase->reservation.outcome != RESERVE_REPEATED) {
            verdict_refuse(visit, purchase->reservation.outcome);
        } else if (visit->order.status == ORDER_QUEUED) {
            STAILQ_INSERT_TAIL(&queued, visit, link); /* A repeat too: its first message may be lost. */
        } else {
            visit_answer_order(visit, 200);
        }
    }
    if (!STAILQ_EMPTY(&queued)) publish(&queued, has_entry ? &entry : NULL, batcher->sent_us);
}

static void on_published(bool acknowledged, void *arg) {
    struct publication *publication = arg;
    if (acknowledged && publication->has_entry) {
        receipts_add(publication->gateway->receipts, &publication->entry);
    }
    /* Repair counts on this deadline, and a process that was paused may see the answer before its timer. */
    bool is_in_time = acknowledged && clock_monotonic_us() <= publication->deadline_us;
    for (struct visit *visit; (visit = visit_list_pop(&publication->visits)) != NULL;) {
        if (is_in_time) {
            visit_answer_order(visit,
                               purchase_of(visit)->reservation.outcome == RESERVE_ACCEPTED ? 202 : 200);
        } else {
            verdict_refuse(visit, RESERVE_UNKNOWN);
        }
    }
    free(publication);
}
