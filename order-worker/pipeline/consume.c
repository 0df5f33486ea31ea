/* A batch's way from the queue into the ledger:
 *
 *     fetch ─► parse ─► one transaction (write_batch) ─► dead letters ─► acknowledge
 *
 * The reader keeps a batch until all of that has happened, so after any failure it is written again, and the
 * ledger drops the repeats. Each lane has its own job, so a VIP's request never waits behind the others. */
#include "order-worker/pipeline/consume.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"
#include "order-worker/ledger/orders/capacity.h"
#include "order-worker/ledger/orders/entries.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "order-worker/runtime/job.h"
#include "proto/transition.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { GATHER_MS = 10, CROWD = 4, CROWD_GATHER_MS = 25, YIELD_BATCHES = 4, LONGEST_YIELD_MS = 3000 };
enum { BATCH_SIZE = 4000, FETCH_WAIT_MS = 200 };

METRIC(batch_sizes, "seckill_ledger_batch_size", "Requests written in one transaction.", METRIC_SIZES,
       .label = NULL)
METRIC(dead_letters, "seckill_dead_letters_total", "Requests moved to the topic of dead letters.",
       METRIC_COUNTER, .label = NULL)

static atomic_bool vips_have_backlog;
static atomic_uint vip_batches;

struct consume {
    enum lane lane;
    struct queue_reader *reader;
    struct queue_message *messages;
    size_t count;
    struct incoming_request requests[BATCH_SIZE]; /* Of the messages that could be parsed. */
    struct error parse_errors[BATCH_SIZE];        /* By message. */
};

static bool consume_batch(struct context *context, struct consume *consume) {
    if (!queue_fetch(consume->reader, FETCH_WAIT_MS, &consume->messages, &consume->count, &context->error))
        return false;

    size_t parsed = 0;
    for (size_t i = 0; i < consume->count; i++) {
        struct error *why = &consume->parse_errors[i];
        bool is_parsed =
            order_request_parse(consume->messages[i].value, &consume->requests[parsed].request, why);
        consume->messages[i].defect = is_parsed ? NULL : why->text;
        parsed += is_parsed;
    }
    bool is_written = parsed == 0 || consume_requests(context->ledger, consume->requests, parsed);
    for (size_t i = 0; i < parsed; i++) order_clear(&consume->requests[i].request.order);
    if (!is_written) return false;
    if (parsed > 0) metric_observe(&batch_sizes, 0, (int64_t)parsed);

    /* queue_finish moves each message that has a defect to the dead letters, and acknowledges them all. */
    const char *last_defect = NULL;
    int64_t defect_count = 0;
    for (size_t i = 0, next = 0; i < consume->count; i++) {
        struct queue_message *message = &consume->messages[i];
        if (message->defect == NULL) message->defect = consume->requests[next++].defect;
        if (message->defect == NULL) continue;
        last_defect = message->defect;
        defect_count++;
    }
    if (!queue_finish(consume->reader, &context->error)) return false;
    if (defect_count == 0) return true;
    metric_add(&dead_letters, 0, defect_count);
    log_warn("requests were dead-lettered", "topic", dead_letters_topic, "last_reason", last_defect);
    return true;
}

struct batch {
    struct incoming_request *requests; /* In the order of their arrival. */
    size_t count;
    bool is_replay;
    struct incoming_request **by_id; /* Requests for the same order keep the order of their arrival. */
};

/* Parks the requests of held sales, and lists the others in `kept`, by id. Returns how many those are. */
static size_t park_held_requests(struct txn *txn, const struct batch *batch, struct incoming_request **kept) {
    size_t kept_count = 0, parked_from = batch->count;
    bool is_held = false;
    for (size_t i = 0; i < batch->count; i++) {
        const char *sale_id = batch->by_id[i]->request.order.sale;
        if (txn->has_held_sales && (i == 0 || strcmp(batch->by_id[i - 1]->request.order.sale, sale_id) != 0))
            is_held = sale_is_held(txn, sale_id);
        kept[is_held ? --parked_from : kept_count++] = batch->by_id[i];
    }
    query_begin(txn->db, PARK_REQUESTS);
    for (size_t i = batch->count; i-- > parked_from;) put_parked_request(txn->db, &kept[i]->request);
    query_run(txn->db);
    return kept_count;
}

/* Locks the requests' orders and reads their sales. Sets each request's place in `entries`, or its defect. */
static struct write_set load_orders(struct txn *txn, const struct batch *batch, struct entry **entries) {
    struct incoming_request **kept = alloc_zeroed(batch->count, sizeof *kept);
    size_t count = park_held_requests(txn, batch, kept), sale_count = 0;
    struct order_id *ids = alloc_zeroed(count, sizeof *ids);
    const char **sale_ids = alloc_zeroed(count, sizeof *sale_ids);
    bool *are_new_buyers = alloc_zeroed(count, sizeof *are_new_buyers);
    for (size_t i = 0; i < count; i++) {
        const struct order *order = &kept[i]->request.order;
        ids[i] = order->id;
        if (i == 0 || strcmp(sale_ids[sale_count - 1], order->sale) != 0)
            sale_ids[sale_count++] = order->sale;
    }
    struct write_set set = write_set_lock(txn, ids, count, are_new_buyers);
    sale_cache_load(txn->sales, txn->db, sale_ids, sale_count);

    for (size_t i = 0; i < count; i++) {
        const struct order *order = &kept[i]->request.order;
        const struct sale *sale = sale_cache_find(txn->sales, order->sale);
        if (sale == NULL) {
            kept[i]->defect = "the ledger has no such sale";
        } else if (!order_id_belongs_to(&order->id, &sale->salt, order->buyer)) {
            kept[i]->defect = "`id` is not of this sale and buyer";
        } else {
            struct entry *entry = entries[kept[i] - batch->requests] = write_set_entry(&set, &order->id);
            if (entry->stored_version == 0 && entry->sale == NULL) order_copy(&entry->order, order);
            entry->sale = sale;
            entry->is_of_new_buyer = are_new_buyers[i];
        }
    }
    free(kept);
    free(ids);
    free(sale_ids);
    free(are_new_buyers);
    return set;
}

/* `seen` is the order as the gateway sent it. A buyer who saw it waiting has not abandoned a hold, even if
 * its turn has come since. */
static enum event_type cancel(struct entry *entry, const struct order *seen, int64_t now_ms) {
    if (seen->tier == TIER_NONE) line_leave_open_draw(entry);
    if (seen->status == ORDER_WAITING || entry->sale->max_abandoned == UNLIMITED)
        return order_cancel(&entry->order, now_ms);
    return order_give_up(&entry->order, now_ms);
}

/* Without `capacity`, every purchase is assumed to fit. A cancel means "create if absent, then cancel". */
static void apply_request(struct txn *txn, struct capacity *capacity, struct incoming_request *incoming,
                          struct entry *entry) {
    struct order *order = &entry->order;
    int64_t now_ms = txn->db->now_ms, version = order->version;
    if (order->version == 0) {
        enum order_reason reason = capacity != NULL ? capacity_take(capacity, entry) : REASON_NONE;
        change_log_add_trace(&txn->changes, &incoming->request.trace);
        change_log_add_transition(&txn->changes, order, order_admit(order, reason, entry->sale, now_ms));
    }
    if (incoming->request.type == REQUEST_CANCEL) {
        enum holding holding = order_holding(order);
        change_log_add_transition(&txn->changes, order, cancel(entry, &incoming->request.order, now_ms));
        if (capacity != NULL && holding != order_holding(order)) capacity_release(capacity, entry, holding);
    }
    incoming->is_news = order->version != version;
}

/* The first run admits every purchase, in the order of their ids, which keeps each sale's changes together.
 * If that passes the stock or a limit, the transaction fails and runs again. It then locks the totals first,
 * admits purchases in the order of their arrival, and rejects those that do not fit. */
static void write_batch(struct txn *txn, void *arg) {
    const struct batch *batch = arg;
    for (size_t i = 0; i < batch->count; i++) {
        batch->requests[i].defect = NULL;
        batch->requests[i].is_news = false;
    }
    struct entry **entries = alloc_zeroed(batch->count, sizeof *entries);
    struct write_set set = load_orders(txn, batch, entries);
    line_prepare_entries(txn->db, set.entries, set.count);
    struct capacity *capacity = txn->has_overflowed && txn->db->status == DB_OK
                                    ? capacity_lock(txn->db, set.entries, set.count)
                                    : NULL;

    for (size_t i = 0; i < batch->count && txn->db->status == DB_OK; i++) {
        struct incoming_request *incoming = capacity != NULL ? &batch->requests[i] : batch->by_id[i];
        struct entry *entry = entries[incoming - batch->requests];
        if (entry != NULL) apply_request(txn, capacity, incoming, entry);
    }

    /* A repeat may mean that Redis has lost the order and accepted it again, so Redis is sent its state. */
    for (const struct entry *entry = set.entries; !batch->is_replay && entry < set.entries + set.count;
         entry++) {
        if (entry->order.version == entry->stored_version)
            change_log_add_order(&txn->changes, EVENT_NONE, &entry->order);
    }

    write_orders_and_totals(txn, &set);
    capacity_free(capacity);
    write_set_free(&set);
    free(entries);
}

static int compare_requests(const void *a, const void *b) {
    const struct incoming_request *left = *(struct incoming_request *const *)a,
                                  *right = *(struct incoming_request *const *)b;
    int sign = order_id_compare(&left->request.order.id, &right->request.order.id);
    return sign != 0 ? sign : (left > right) - (left < right);
}

static bool sort_and_write(struct ledger *ledger, struct incoming_request *requests, size_t count,
                           bool is_replay) {
    struct batch batch = {requests, count, is_replay, alloc_zeroed(count, sizeof *batch.by_id)};
    for (size_t i = 0; i < count; i++) batch.by_id[i] = &requests[i];
    qsort(batch.by_id, count, sizeof *batch.by_id, compare_requests);
    bool is_written = ledger_transact(ledger, write_batch, &batch);
    free(batch.by_id);
    return is_written;
}

bool consume_requests(struct ledger *ledger, struct incoming_request *requests, size_t count) {
    return sort_and_write(ledger, requests, count, false);
}

bool consume_requests_again(struct ledger *ledger, struct incoming_request *requests, size_t count) {
    return sort_and_write(ledger, requests, count, true);
}

static void open_lane(struct context *context, struct consume *consume, enum lane lane) {
    consume->lane = lane;
    const struct queue_source source = {request_topics[lane], worker_groups[lane], dead_letters_topic,
                                        BATCH_SIZE};
    consume->reader = queue_reader_new(sync_redis_client(context->redis), &source);
}

static void open_ordinary(struct context *context, void *state) {
    open_lane(context, state, LANE_ORDINARY);
}

static void open_vip(struct context *context, void *state) {
    open_lane(context, state, LANE_VIP);
}

static void close_job(struct context *context, void *state) {
    (void)context;
    queue_reader_free(((struct consume *)state)->reader);
}

static enum step step(struct context *context, void *state) {
    struct consume *consume = state;
    bool is_done = consume_batch(context, consume);
    bool has_backlog = is_done && consume->count == BATCH_SIZE;
    if (consume->lane == LANE_VIP) {
        vips_have_backlog = has_backlog;
        vip_batches++;
    }
    if (!is_done) return STEP_FAILED;
    if (consume->count == 0) return STEP_BUSY; /* The fetch has waited, and a rest would delay the next. */
    if (consume->lane == LANE_ORDINARY && consume->count >= CROWD && !has_backlog)
        clock_sleep_ms(CROWD_GATHER_MS - GATHER_MS);
    return has_backlog && (consume->lane == LANE_VIP || !vips_have_backlog) ? STEP_BUSY : STEP_IDLE;
}

/* While VIPs have a backlog, the ordinary job writes one batch for every few of theirs. */
static void yield_to_vips(int64_t timeout_ms) {
    unsigned first = vip_batches;
    int64_t until_us = clock_monotonic_us() + LONGEST_YIELD_MS * 1000;
    do {
        clock_sleep_ms(timeout_ms);
    } while (vips_have_backlog && vip_batches - first < YIELD_BATCHES && clock_monotonic_us() < until_us);
}

/* The rest after a batch lets a larger one gather: a transaction and its delivery cost as much as 100 orders.
 * It is short, unless there is a crowd. */
const struct job consume_job = {
    THREADS_PER_QUEUE, sizeof(struct consume), open_ordinary,       step, close_job,
    GATHER_MS,         .wait = yield_to_vips,  .needs_topics = true};
const struct job consume_vip_job = {THREADS_PER_QUEUE, sizeof(struct consume), open_vip, step, close_job,
                                    GATHER_MS,         .needs_topics = true};
