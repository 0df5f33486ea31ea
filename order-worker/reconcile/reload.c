#include "order-worker/reconcile/reload.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "limiter/limiter.h"
#include "order-worker/ledger/sales/redis_state.h"
#include "order-worker/ledger/sales/sales.h"
#include "proto/request.h"
#include "stock/apply.h"
#include "stock/catalogue.h"
#include "stock/export.h"
#include "stock/mend.h"
#include "stock/move.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MEND_MAX_ORDERS = 10000 }; /* One script stores them all. */
enum { PAGE_ORDERS = 8 * STOCK_MAX_BATCH, LOCK_POLL_MS = 10, RENEW_MS = LOCK_MS / 5 };

/* A thread that renews this process's locks, because a holder may be blocked in PostgreSQL or Kafka for
 * longer than a lock lasts. A process that dies or freezes still loses its locks. The thread exists only
 * while a lock is held, and mostly ends before it has had to connect. */
struct watchdog {
    pthread_t thread;
    bool is_stopping;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* Guards the statics, and each `is_stopping`. */
static pthread_cond_t stopped = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, watched_lock) locks;
static struct watchdog *running;

/* Waits until renewals are due, and copies the list of locks. False when it is time to stop. */
static bool await_renewal(const struct watchdog *watchdog, struct buffer *copies) {
    struct timespec until = clock_deadline(RENEW_MS);
    pthread_mutex_lock(&mutex);
    while (!watchdog->is_stopping && pthread_cond_clockwait(&stopped, &mutex, CLOCK_MONOTONIC, &until) == 0)
        continue;
    bool is_stopping = watchdog->is_stopping;
    copies->len = 0;
    const struct watched_lock *watched;
    LIST_FOREACH (watched, &locks, link) buffer_add(copies, slice_bytes(watched, sizeof *watched));
    pthread_mutex_unlock(&mutex);
    return !is_stopping;
}

static void *run_watchdog(void *watchdog) {
    pthread_setname_np(pthread_self(), "watchdog");
    struct error ignored;
    struct sync_redis *redis = sync_redis_new(&ignored);
    struct buffer copies = {0};
    while (await_renewal(watchdog, &copies)) {
        for (size_t at = 0; at < copies.len; at += sizeof(struct watched_lock)) {
            struct watched_lock *watched = (struct watched_lock *)(copies.data + at);
            redis->pool = watched->pool;
            sync_redis_connect(redis);
            SYNC_SEND(redis, lock_renew, &watched->lock);
        }
        sync_redis_wait(redis);
    }
    buffer_free(&copies);
    sync_redis_free(redis);
    return NULL;
}

static void watchdog_add(struct watched_lock *watched) {
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&locks, watched, link);
    if (running == NULL) {
        running = alloc_zeroed(1, sizeof *running);
        if (pthread_create(&running->thread, NULL, run_watchdog, running) != 0) abort();
    }
    pthread_mutex_unlock(&mutex);
}

static void watchdog_remove(struct watched_lock *watched) {
    pthread_mutex_lock(&mutex);
    LIST_REMOVE(watched, link);
    struct watchdog *idle = LIST_EMPTY(&locks) ? running : NULL;
    if (idle != NULL) {
        running = NULL;
        idle->is_stopping = true;
        pthread_cond_broadcast(&stopped);
    }
    pthread_mutex_unlock(&mutex);
    if (idle != NULL) pthread_join(idle->thread, NULL);
    free(idle);
}

bool reload_lock(struct sync_redis *redis, struct reload *reload, const char *sale_id, int shards,
                 int64_t timeout_ms) {
    *reload = (struct reload){0};
    slice_copy(slice_of(sale_id), reload->cursor.sale, sizeof reload->cursor.sale);
    int64_t until_us = clock_monotonic_us() + timeout_ms * 1000;
    for (;; clock_sleep_ms(LOCK_POLL_MS)) {
        if (!SYNC_CALL(redis, lock_take, &reload->lock, sale_id, shards)) return false;
        if (reload->lock.is_done) break;
        if (clock_monotonic_us() >= until_us) return true;
    }
    reload->is_locked = true;
    reload->watched = (struct watched_lock){.lock = reload->lock, .pool = redis->pool};
    watchdog_add(&reload->watched);
    return true;
}

/* The number of shards was read before the lock was taken, and orders must not go to the wrong shards. */
static bool check_shards(const struct reload *reload, const struct sale *sale, struct error *error) {
    return sale->shards == reload->lock.shards || error_set(error, "the sale's `shards` has just changed");
}

bool reload_begin(struct sync_redis *redis, struct reload *reload, const struct sale *sale,
                  bool from_scratch) {
    if (!check_shards(reload, sale, redis->error)) return false;
    const char *sale_id = sale->id;
    SYNC_SEND(redis, catalogue_add, &sale_id, 1);
    if (!sale->archived) SYNC_SEND(redis, stock_list_sales, &sale_id, 1);
    return SYNC_CALL(redis, stock_load, sale, &reload->lock, from_scratch);
}

/* The definition may have changed between being read for reload_begin and arriving in Redis. */
static bool refresh_definition(struct context *context, struct reload *reload) {
    struct sale_summary stored;
    struct sale_report report = {0};
    bool is_done = ledger_find_sale_summary(context->ledger, reload->cursor.sale, &stored) &&
                   ledger_find_sale(context->ledger, reload->cursor.sale, &report);
    reload->rejected = stored.rejected;
    if (is_done && report.sale != NULL)
        is_done = check_shards(reload, report.sale, &context->error) &&
                  SYNC_CALL(context->redis, stock_define, report.sale);
    sale_free(report.sale);
    return is_done;
}

/* One call at a time, so that Redis serves buyers in between. */
static bool apply_page(struct sync_redis *redis, const struct reload *reload, const struct order_page *page) {
    for (size_t at = 0; at < page->count; at += STOCK_MAX_BATCH) {
        if (!SYNC_CALL(redis, stock_apply, reload->lock.shards, page->orders + at,
                       MIN(page->count - at, STOCK_MAX_BATCH)))
            return false;
    }
    return true;
}

bool reload_step(struct context *context, struct reload *reload) {
    if (reload->cursor.after[0] == '\0' && !refresh_definition(context, reload)) return false;

    struct order_page page = {0};
    bool is_done = ledger_list_orders(context->ledger, &reload->cursor, PAGE_ORDERS, &page) &&
                   apply_page(context->redis, reload, &page);
    reload->is_complete = is_done && !page.has_more;
    orders_free(page.orders, page.count);
    return is_done;
}

static bool read_damaged_buyers(struct ledger *ledger, const struct reload *reload,
                                const struct recount *recount, struct order_page *page) {
    return ledger_list_buyers_orders(ledger, &reload->cursor, recount->buyers, recount->buyer_count,
                                     MEND_MAX_ORDERS, page);
}

static bool mend_shard(struct context *context, const struct reload *reload, struct recount *recount,
                       struct order_page *page) {
    struct sync_redis *redis = context->redis;
    if (!SYNC_CALL(redis, stock_recount_begin, recount)) return false;
    recount->result = recount->is_over ? MEND_DONE : MEND_IMPOSSIBLE;
    while (!recount->is_over) {
        if (!SYNC_CALL(redis, stock_recount_page, recount)) return false;
    }
    if (recount->buyer_count == 0 || recount->has_too_many_buyers) return true;
    if (!read_damaged_buyers(context->ledger, reload, recount, page)) return false;
    if (page->has_more) return true;
    if (!SYNC_CALL(redis, stock_mend, recount, page->orders, page->count, false)) return false;

    /* The order may still be queued. If it is not in the ledger once the workers have written all that a
     * gateway can still publish, then its buyer never got a 202, and its units can be released. */
    if (recount->result == MEND_LEDGER_LACKS) {
        clock_sleep_ms(PURCHASE_DEADLINE_MS);
        if (!queue_progress_await(&context->progress))
            return error_set(&context->error, "a damaged order is still in the queue");
        if (!read_damaged_buyers(context->ledger, reload, recount, page)) return false;
        if (!SYNC_CALL(redis, stock_mend, recount, page->orders, page->count, !page->has_more)) return false;
    }

    /* Redis has skipped any change to a damaged order that came between the ledger's answer and the mend. */
    return read_damaged_buyers(context->ledger, reload, recount, page) && apply_page(redis, reload, page);
}

bool reload_mend(struct context *context, const struct reload *reload, bool *is_mended) {
    bool is_done = true;
    *is_mended = true;
    for (int shard = 0; is_done && *is_mended && shard < reload->lock.shards; shard++) {
        struct recount recount = {.lock = &reload->lock, .shard = shard};
        struct order_page page = {0};
        is_done = mend_shard(context, reload, &recount, &page);
        *is_mended = recount.result == MEND_DONE;
        orders_free(page.orders, page.count);
        buffer_free(&recount.fields);
    }
    return is_done;
}

bool reload_open(struct sync_redis *redis, struct reload *reload) {
    if (!SYNC_CALL(redis, lock_open_sale, &reload->lock, reload->rejected)) return false;
    if (!reload->lock.is_done)
        return error_set(redis->error, "Redis lost the sale, or its lock, while it was loaded");
    /* Asks for the units to be shared out among the shards. If this fails, a gateway will ask. */
    if (reload->lock.shards > 1) SYNC_CALL(redis, stock_want_move, reload->lock.sale);
    return true;
}

bool reload_at_once(struct context *context, struct reload *reload, const struct sale *sale) {
    bool is_done = reload_begin(context->redis, reload, sale, true);
    while (is_done && !reload->is_complete) is_done = reload_step(context, reload);
    return is_done && reload_open(context->redis, reload);
}

void reload_end(struct sync_redis *redis, struct reload *reload) {
    if (!reload->is_locked) return;
    reload->is_locked = false;
    watchdog_remove(&reload->watched);

    struct error error = *redis->error;
    size_t pool = redis->pool;
    redis->pool = reload->watched.pool;
    SYNC_CALL(redis, lock_release, &reload->lock); /* If this fails, the lock expires. */
    redis->pool = pool;
    *redis->error = error;
}

void reload_forget_sale(struct sync_redis *redis, const char *sale_id, int shards) {
    for (int shard = 0; shard < shards; shard++)
        SYNC_SEND(redis, limiter_forget, shard_tag(sale_id, shards, shard).text);
    SYNC_CALL(redis, stock_unlist_sale, sale_id);
}
