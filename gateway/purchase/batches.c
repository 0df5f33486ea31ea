#include "gateway/purchase/batches.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/telemetry/metrics.h"
#include "gateway/request/batcher.h"
#include "gateway_lua.h"
#include "limiter/refusals.h"
#include "proto/request.h"
#include "stock/mend.h"

#include <assert.h>
#include <stdlib.h>

static_assert(STOCK_MAX_BATCH <= LIMITER_MAX_BATCH, "one batch must suit both scripts");

REDIS_SCRIPT(admit_and_reserve_script, admit_and_reserve_lua)

enum { REPLY_OF_LIMITER, REPLY_OF_STOCK };
enum { MAX_ACKS = 64, ACK_DELAY_MS = 50 };

METRIC(batch_sizes, "seckill_reserve_batch_size", "Purchases in one call to the reserve script.",
       METRIC_SIZES, .label = NULL)

/* A reserve call leaves an entry in the sale's unsent stream, to be deleted once the queue has its orders. */
struct unsent_ack {
    struct redis *redis;
    struct unsent_entry entry;
};

/* One thread's state. */
struct batches {
    struct ttl_cache *refused_subjects; /* Shared by the `refusals` of all sales. */
    struct request_list to_publish;     /* Of the reserve call whose purchases are being resumed. */
    struct unsent_ack acks[MAX_ACKS];   /* No request waits for these, so many go to Redis in one write. */
    size_t ack_count;
    struct timer *ack_timer;
};

/* One sale's state on one thread. VIPs have batchers of their own. */
struct sale_batchers {
    struct batcher admit[LANE_COUNT];
    struct shard_batchers {
        struct batcher admit_and_reserve[LANE_COUNT], reserve[LANE_COUNT];
    } * shards[SALE_MAX_SHARDS]; /* Each is made when it is first needed. */
    struct refusals refusals;
    int64_t long_refusal_us;
};

static void clear_batchers(void *state) {
    struct sale_batchers *batchers = state;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) batcher_clear(&batchers->admit[lane]);
    for (int i = 0; i < SALE_MAX_SHARDS; i++) {
        for (enum lane lane = 0; batchers->shards[i] != NULL && lane < LANE_COUNT; lane++) {
            batcher_clear(&batchers->shards[i]->admit_and_reserve[lane]);
            batcher_clear(&batchers->shards[i]->reserve[lane]);
        }
        free(batchers->shards[i]);
    }
}

static struct sale_batchers *batchers_of(struct cached_sale *sale) {
    static const struct sale_attachment type = {ATTACHED_BATCHES, sizeof(struct sale_batchers),
                                                clear_batchers};
    return sale_attached(sale, &type);
}

/* The purchases of one call, as the limiter and the stock take them. */
struct batch {
    struct purchase *first; /* All share its sale and lane and, in a call that reserves, its shard. */
    struct admission *admissions[STOCK_MAX_BATCH];
    struct reservation *reservations[STOCK_MAX_BATCH];
    size_t count;
};

static void gather(const struct batcher *batcher, bool only_granted, struct batch *batch) {
    batch->first = purchase_of(STAILQ_FIRST(&batcher->sent));
    batch->count = 0;
    struct buyer_request *request;
    STAILQ_FOREACH (request, &batcher->sent, link) {
        struct purchase *purchase = purchase_of(request);
        if (only_granted && purchase->admission.verdict != ADMISSION_GRANTED) continue;
        batch->admissions[batch->count] = &purchase->admission;
        batch->reservations[batch->count++] = &purchase->reservation;
    }
}

static void refuse_all(struct batcher *batcher, struct error_response error) {
    struct request_list requests;
    batcher_end_call(batcher, &requests);
    while (!STAILQ_EMPTY(&requests)) request_answer_error(request_list_pop(&requests), error);
}

static void resume_all(struct request_list *requests) {
    for (struct buyer_request *request; (request = request_list_pop(requests)) != NULL;)
        request->resume(request);
}

/* Admitting. */

static struct refusals *refusals_of(struct purchase *purchase) {
    struct refusals *refusals = &batchers_of(purchase->request.sale)->refusals;
    refusals->subjects = purchase->context->batches->refused_subjects;
    return refusals;
}

bool batches_recall_refusal(struct purchase *purchase, int64_t now_us) {
    const struct sale *sale = purchase->request.sale->lease.sale;
    purchase->is_limited_from_memory =
        refusals_recall(refusals_of(purchase), sale, &purchase->admission, now_us);
    return purchase->is_limited_from_memory;
}

int64_t *batches_long_refusal_us(struct cached_sale *sale) {
    return &batchers_of(sale)->long_refusal_us;
}

/* Checks the remembered refusals again: the previous batch may have added one for this buyer. */
static bool intercept_refused(struct buyer_request *request, int64_t now_us) {
    if (!batches_recall_refusal(purchase_of(request), now_us)) return false;
    request->resume(request);
    return true;
}

static void read_admissions(const struct batcher *batcher, const redisReply *reply) {
    struct batch batch;
    gather(batcher, false, &batch);
    limiter_read(reply, batch.admissions, batch.count);
    int64_t now_us = clock_monotonic_us();
    for (size_t i = 0; i < batch.count; i++) {
        if (batch.admissions[i]->verdict != ADMISSION_REFUSED) continue;
        refusals_note(refusals_of(batch.first), batch.first->request.sale->lease.sale, batch.admissions[i],
                      batcher->sent_us, now_us);
    }
}

static void on_admitted(enum call_status status, const redisReply *reply, void *batcher) {
    if (status != CALL_ANSWERED) {
        refuse_all(batcher, error_for_outcome(RESERVE_UNAVAILABLE));
        return;
    }
    struct request_list requests;
    read_admissions(batcher, reply);
    batcher_end_call(batcher, &requests);
    resume_all(&requests);
}

static void send_admit(struct batcher *batcher) {
    struct batch batch;
    gather(batcher, false, &batch);
    const struct cached_sale *sale = batch.first->request.sale;
    struct redis_call *call =
        limiter_call(sale->lease.sale, sale->lease.sale_id, sale->rate_cut, batch.admissions, batch.count);
    redis_send(sale->redis, call, on_admitted, batcher);
}

void batches_admit(struct purchase *purchase) {
    static const struct batcher_type type = {send_admit, intercept_refused};
    batcher_add(&batchers_of(purchase->request.sale)->admit[purchase->admission.lane], &type,
                &purchase->request);
}

/* Reserving. */

static redis_reply_cb on_reserved;
static void publish(struct batches *batches, const struct unsent_ack *ack, int64_t reserved_us);
static void send_reserve(struct batcher *batcher);

static const struct batcher_type reserve = {.send = send_reserve};
static const struct batcher_type admit_and_reserve = {send_reserve, intercept_refused};

static bool also_admits(const struct batcher *batcher) {
    return batcher->type == &admit_and_reserve;
}

static void send_reserve(struct batcher *batcher) {
    struct batch batch;
    gather(batcher, false, &batch);
    struct request_context *context = batch.first->request.context;
    const struct cached_sale *sale = batch.first->request.sale;
    enum lane lane = batch.first->admission.lane;
    if (!queue_is_ready(context->queues[lane], sale->redis)) {
        /* Take no units for orders that could not be published. */
        refuse_all(batcher, error_queue_unavailable(&context->body));
        return;
    }

    metric_observe(&batch_sizes, 0, (int64_t)batch.count);
    const char *tag = sale->lease.shards[batch.first->shard]->tag.text;
    struct redis_call *call = reserve_call(tag, sale->lease.sale, batch.reservations, batch.count, lane);
    if (also_admits(batcher)) {
        struct redis_call *admit =
            limiter_call(sale->lease.sale, tag, sale->rate_cut, batch.admissions, batch.count);
        call = redis_call_join(&admit_and_reserve_script, admit, call);
    }
    redis_send(sale->redis, call, on_reserved, batcher);
}

void batches_reserve(struct purchase *purchase) {
    struct shard_batchers **shard = &batchers_of(purchase->request.sale)->shards[purchase->shard];
    if (*shard == NULL) *shard = alloc_zeroed(1, sizeof **shard);
    enum lane lane = purchase->admission.lane;
    if (purchase->is_admitted || purchase->reservation.must_repeat) {
        batcher_add(&(*shard)->reserve[lane], &reserve, &purchase->request);
    } else {
        batcher_add(&(*shard)->admit_and_reserve[lane], &admit_and_reserve, &purchase->request);
    }
}

static void on_reserved(enum call_status status, const redisReply *reply, void *arg) {
    struct batcher *batcher = arg;
    if (also_admits(batcher) && status == CALL_ANSWERED) {
        read_admissions(batcher, redis_reply_array(reply, REPLY_OF_LIMITER));
        reply = redis_reply_array(reply, REPLY_OF_STOCK);
    }
    struct batch batch;
    gather(batcher, also_admits(batcher), &batch);
    struct batches *batches = batch.first->context->batches;
    const struct cached_sale *sale = batch.first->request.sale;
    struct unsent_ack ack = {.entry.tag = sale->lease.shards[batch.first->shard]->tag};
    if (reserve_read(status, reply, batch.reservations, batch.count, &ack.entry)) ack.redis = sale->redis;
    for (size_t i = 0; i < batch.count; i++) {
        const struct order *order = batch.reservations[i]->order;
        if (batch.reservations[i]->is_damaged)
            stock_report_damage(sale->redis, order->sale, sale->lease.sale->shards, &order->id);
    }

    int64_t reserved_us = batcher->sent_us;
    struct request_list requests;
    batcher_end_call(batcher, &requests);
    resume_all(&requests);
    if (!STAILQ_EMPTY(&batches->to_publish)) publish(batches, &ack, reserved_us);
}

/* Publishing. */

struct publication {
    struct batches *batches;
    struct request_list requests;
    int64_t deadline_us;
    struct unsent_ack ack; /* Its `redis` is NULL if the call found only repeats, and so left no entry. */
};

/* Only lists the purchase. on_reserved publishes the list, once it has resumed its whole batch. */
void batches_publish(struct purchase *purchase) {
    STAILQ_INSERT_TAIL(&purchase->context->batches->to_publish, &purchase->request, link);
}

static void on_published(bool acknowledged, void *arg) {
    struct publication *publication = arg;
    struct batches *batches = publication->batches;
    if (acknowledged && publication->ack.redis != NULL) {
        if (batches->ack_count == 0) timer_set(batches->ack_timer, ACK_DELAY_MS);
        batches->acks[batches->ack_count++] = publication->ack;
        if (batches->ack_count == MAX_ACKS) batches_flush(batches);
    }

    /* A repair assumes that no 202 is given after the deadline. A process that was paused may see the
     * acknowledgement before its timeout fires, so the clock is checked here too. */
    bool is_in_time = acknowledged && clock_monotonic_us() <= publication->deadline_us;
    struct buyer_request *request;
    STAILQ_FOREACH (request, &publication->requests, link) purchase_of(request)->is_published = is_in_time;
    resume_all(&publication->requests);
    free(publication);
}

static void publish(struct batches *batches, const struct unsent_ack *ack, int64_t reserved_us) {
    struct publication *publication = must(malloc(sizeof *publication));
    *publication = (struct publication){batches, STAILQ_HEAD_INITIALIZER(publication->requests),
                                        reserved_us + PURCHASE_DEADLINE_MS * 1000, *ack};
    STAILQ_CONCAT(&publication->requests, &batches->to_publish);

    struct buyer_request *request = STAILQ_FIRST(&publication->requests);
    struct queue_writer *queue = request->context->queues[purchase_of(request)->admission.lane];
    queue_begin(queue, request->sale->redis);
    STAILQ_FOREACH (request, &publication->requests, link) {
        struct request_message message = order_request_write(
            REQUEST_PURCHASE, &request->order, &purchase_of(request)->input.trace, &request->context->body);
        queue_add(queue, message.key, message.value);
    }
    queue_end(queue, (publication->deadline_us - clock_monotonic_us()) / 1000, on_published, publication);
}

void batches_flush(void *arg) {
    struct batches *batches = arg;
    for (size_t i = 0; i < batches->ack_count; i++)
        stock_mark_sent(batches->acks[i].redis, &batches->acks[i].entry, NULL, NULL);
    batches->ack_count = 0;
}

struct batches *batches_new(struct loop *loop) {
    struct batches *batches = alloc_zeroed(1, sizeof *batches);
    batches->refused_subjects = ttl_cache_new(REFUSALS_CAPACITY);
    STAILQ_INIT(&batches->to_publish);
    batches->ack_timer = timer_new(loop, batches_flush, batches);
    return batches;
}

void batches_free(struct batches *batches) {
    ttl_cache_free(batches->refused_subjects);
    timer_free(batches->ack_timer);
    free(batches);
}
