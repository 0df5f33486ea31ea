/* A renewal of a lease:
 *
 *     locate the pool ─► read the lease ─► ready: report this thread's load ─► answer the waiters
 *     (if several)          ▲    └► not in Redis: ask the catalogue ─────────► 404 or 503
 *                           └────── for up to a second, while a worker loads the sale ◄┘
 *
 * The cache needs no size limit. An id that is not a sale's stays only while its requests wait, and the
 * number of requests is limited. */
#include "gateway/sale/cache.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/crypto/crypto.h"
#include "common/telemetry/cpu.h"
#include "common/telemetry/metrics.h"
#include "gateway/sale/pool_locator.h"
#include "limiter/adaptive.h"
#include "stock/move.h"

#include <stdlib.h>

enum {
    BUCKETS = 2048,
    IDLE_MS = 60000,
    LOAD_WAIT_US = 1000000,
    LOAD_POLL_MS = 25,
    RATE_POLL_MS = 200,
    LOCATE_INTERVAL_US = 1000000,
    REBALANCE_INTERVAL_US = 20000,
    OUTCOMES_INTERVAL_MS = 200,
};

METRIC(rates, "seckill_sale_rate", "Purchases a second that a sale with `min_rate` admits at present.",
       METRIC_GAUGE, .label = "sale")

struct entry {
    struct cached_sale sale; /* First, so that a pointer to one is a pointer to the other. */
    struct sale_cache *cache;
    LIST_ENTRY(entry) link;
    struct {
        void *state;
        const struct sale_attachment *type;
    } attached[ATTACHED_COUNT];

    struct sale_waiters waiters;
    bool is_renewing;
    struct timer *renewal_timer;
    bool is_located;                /* The next renewal can go straight to `sale.pool`. */
    int64_t locate_again_us;        /* While that pool is down: when the other pools may be asked again. */
    enum catalogue_answer listing;  /* While the sale is not ready: whether it exists at all. */
    enum catalogue_answer any_pool; /* The same, by all pools' answers when it was located. */
    int64_t load_wait_ends_us;      /* Until when waiters wait for a worker to load the sale, or 0. */

    int64_t rebalance_asked_us;
    struct labeled_gauge *rate_gauge;
    int64_t outcomes[OUTCOME_COUNT];
    struct timer *outcomes_timer; /* Set while any count is above zero. */
};

struct sale_cache {
    struct loop *loop;
    struct redis *const *pools;
    struct timer *sweep;
    struct cpu_meter cpu;
    bool is_draining, is_closed;
    uint64_t hash_seed; /* Random, because clients choose the ids. */
    LIST_HEAD(bucket, entry) buckets[BUCKETS];
};

static struct entry *entry_of(struct cached_sale *sale) {
    return (struct entry *)sale;
}

/* The table. */

static struct bucket *bucket_of(struct sale_cache *cache, const char *id) {
    uint64_t hash = cache->hash_seed; /* FNV-1a */
    for (; *id != '\0'; id++) hash = (hash ^ (unsigned char)*id) * UINT64_C(0x100000001b3);
    return &cache->buckets[(hash ^ hash >> 40) % BUCKETS];
}

struct cached_sale *sale_cache_find(struct sale_cache *cache, const char *id) {
    struct entry *entry;
    LIST_FOREACH (entry, bucket_of(cache, id), link) {
        if (strcmp(entry->sale.lease.sale_id, id) == 0) return &entry->sale;
    }
    return NULL;
}

static loop_cb begin_renewal, send_outcomes;

struct cached_sale *sale_cache_add(struct sale_cache *cache, const char *id) {
    struct cached_sale *found = sale_cache_find(cache, id);
    if (found != NULL) return found;

    struct entry *entry = alloc_zeroed(1, sizeof *entry);
    entry->cache = cache;
    entry->sale.redis = cache->pools[0];
    slice_copy(slice_of(id), entry->sale.lease.sale_id, sizeof entry->sale.lease.sale_id);
    entry->renewal_timer = timer_new(cache->loop, begin_renewal, entry);
    entry->outcomes_timer = timer_new(cache->loop, send_outcomes, entry);
    STAILQ_INIT(&entry->waiters);
    struct bucket *bucket = bucket_of(cache, id);
    LIST_INSERT_HEAD(bucket, entry, link);
    return &entry->sale;
}

void *sale_attached(struct cached_sale *sale, const struct sale_attachment *attachment) {
    void **state = &entry_of(sale)->attached[attachment->slot].state;
    if (*state == NULL) {
        *state = alloc_zeroed(1, attachment->size);
        entry_of(sale)->attached[attachment->slot].type = attachment;
    }
    return *state;
}

static void evict_if_unused(struct entry *entry) {
    if (entry->sale.users > 0 || (entry->is_renewing && !entry->cache->is_closed)) return;
    LIST_REMOVE(entry, link);
    for (size_t i = 0; i < ATTACHED_COUNT; i++) {
        if (entry->attached[i].state != NULL) entry->attached[i].type->clear(entry->attached[i].state);
        free(entry->attached[i].state);
    }
    labeled_gauge_release(entry->rate_gauge);
    timer_free(entry->renewal_timer);
    timer_free(entry->outcomes_timer);
    lease_clear(&entry->sale.lease);
    free(entry);
}

static void evict_read_before(struct sale_cache *cache, int64_t before_us) {
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct entry *entry = LIST_FIRST(&cache->buckets[i]), *next; entry != NULL; entry = next) {
            next = LIST_NEXT(entry, link);
            if (entry->sale.lease.sent_us < before_us) evict_if_unused(entry);
        }
    }
}

static void on_sweep(void *arg) {
    struct sale_cache *cache = arg;
    evict_read_before(cache, clock_monotonic_us() - IDLE_MS * 1000);
    timer_set(cache->sweep, IDLE_MS);
}

/* A renewal, in the order of its steps. */

static pool_locator_cb on_located;
static redis_done_cb on_lease_read, on_load_reported, on_catalogue_read;
static void end_renewal(struct entry *entry, bool ok);

bool sale_is_due_for_renewal(const struct cached_sale *sale, int64_t now_us) {
    return now_us - sale->lease.sent_us > STOCK_RENEW_AFTER_US && !((const struct entry *)sale)->is_renewing;
}

void sale_renew(struct cached_sale *sale) {
    if (!entry_of(sale)->is_renewing) begin_renewal(entry_of(sale));
}

/* A lease is judged by when the request arrived, not by when it is served. The answer is then true of a
 * moment at which the buyer was waiting, and a slow Redis cannot starve requests with leases that end on the
 * way. */
void sale_await_lease(struct cached_sale *sale, struct sale_waiter *waiter) {
    struct entry *entry = entry_of(sale);
    bool is_ready = sale->lease.presence == PRESENCE_READY;
    bool is_stale = waiter->arrived_us > sale->lease.until_us || waiter->read_after_us >= sale->lease.read_us;
    if (is_stale || (!is_ready && entry->is_renewing)) {
        STAILQ_INSERT_TAIL(&entry->waiters, waiter, link);
        int64_t due_in_us = sale->lease.sent_us + STOCK_RENEW_AFTER_US - clock_monotonic_us();
        if (!waiter->is_patient || due_in_us <= 0) {
            sale_renew(sale);
        } else if (!entry->is_renewing) {
            timer_set(entry->renewal_timer, due_in_us / 1000 + 1);
        }
    } else if (is_ready) {
        waiter->done(waiter, SALE_FOUND);
    } else if (sale->lease.presence == PRESENCE_ARCHIVED) {
        waiter->done(waiter, SALE_WAS_ARCHIVED);
    } else {
        waiter->done(waiter, entry->listing == CATALOGUE_UNLISTED ? SALE_NOT_FOUND : SALE_IS_LOADING);
    }
}

static void begin_renewal(void *arg) {
    struct entry *entry = arg;
    entry->is_renewing = true;
    timer_cancel(entry->renewal_timer);
    if (entry->is_located || redis_pool_count() == 1) {
        lease_renew(entry->sale.redis, &entry->sale.lease, on_lease_read, entry);
    } else {
        pool_locate(entry->cache->pools, entry->sale.lease.sale_id, on_located, entry);
    }
}

static void on_located(size_t pool, enum catalogue_answer listing, void *arg) {
    struct entry *entry = arg;
    if (entry->cache->is_closed) return; /* The pools are being freed. */
    entry->any_pool = listing;
    entry->sale.pool = pool;
    entry->sale.redis = entry->cache->pools[pool];
    lease_renew(entry->sale.redis, &entry->sale.lease, on_lease_read, entry);
}

static void on_lease_read(bool ok, void *arg) {
    struct entry *entry = arg;
    struct cached_sale *sale = &entry->sale;
    const struct lease *lease = &sale->lease;
    bool may_be_in_other_pool = entry->is_located && redis_pool_count() > 1;
    entry->is_located = lease->presence == PRESENCE_READY || lease->presence == PRESENCE_ARCHIVED;
    if (!ok) {
        /* A pool that is down most likely still has the sale. Ask the other pools only once a second, so that
         * its buyers do not become a load on them. */
        int64_t now_us = clock_monotonic_us();
        entry->is_located = now_us < entry->locate_again_us;
        if (!entry->is_located) entry->locate_again_us = now_us + LOCATE_INTERVAL_US;
    } else if (!entry->is_located && may_be_in_other_pool) {
        begin_renewal(entry);
        return;
    } else if (!entry->is_located) {
        entry->listing = CATALOGUE_UNKNOWN;
        catalogue_ask(sale->redis, lease->sale_id, &entry->listing, on_catalogue_read, entry);
        return;
    }

    entry->load_wait_ends_us = 0;
    if (ok && lease->presence == PRESENCE_READY) {
        if (lease_shows_misplaced_units(lease)) sale_ask_for_rebalance(sale);
        if (adaptive_applies(lease->sale)) {
            struct load load = {lease_backlog(lease), cpu_meter_read(&entry->cache->cpu)};
            redis_request(sale->redis, adaptive_call(lease->sale, &adaptive_configured, load), adaptive_read,
                          &sale->rate_cut, on_load_reported, entry);
            return;
        }
        sale->rate_cut = 0;
        labeled_gauge_release(entry->rate_gauge);
        entry->rate_gauge = NULL;
    }
    end_renewal(entry, ok);
}

static void on_load_reported(bool ok, void *arg) {
    struct entry *entry = arg;
    const struct sale *definition = entry->sale.lease.sale;
    if (entry->rate_gauge == NULL) entry->rate_gauge = labeled_gauge_hold(&rates, definition->id);
    labeled_gauge_set(entry->rate_gauge, adaptive_sale_rate(definition, entry->sale.rate_cut));
    /* Keep renewing a slowed sale until it recovers, or its metric would stay low after the buyers left. */
    if (ok && entry->sale.rate_cut > 0) timer_set(entry->renewal_timer, RATE_POLL_MS);
    end_renewal(entry, ok);
}

/* Asking the catalogue about a sale that Redis lacks also asks a worker to load it. */
static void on_catalogue_read(bool ok, void *arg) {
    struct entry *entry = arg;
    int64_t now_us = clock_monotonic_us();
    /* A pool may list a sale of another pool until a worker has looked. Its denial then says nothing. */
    if (entry->listing == CATALOGUE_UNLISTED && redis_pool_count() > 1) entry->listing = entry->any_pool;
    bool exists = entry->listing == CATALOGUE_LISTED;
    if (exists && entry->sale.lease.presence == PRESENCE_ABSENT && entry->load_wait_ends_us == 0)
        entry->load_wait_ends_us = now_us + LOAD_WAIT_US;
    if (exists && now_us < entry->load_wait_ends_us && !entry->cache->is_draining) {
        timer_set(entry->renewal_timer, LOAD_POLL_MS);
    } else {
        end_renewal(entry, ok);
    }
}

static void end_renewal(struct entry *entry, bool ok) {
    entry->is_renewing = false;
    entry->sale.is_unlisted =
        entry->sale.lease.presence == PRESENCE_ABSENT && entry->listing == CATALOGUE_UNLISTED;
    struct sale_waiters waiters = STAILQ_HEAD_INITIALIZER(waiters);
    STAILQ_CONCAT(&waiters, &entry->waiters);
    for (struct sale_waiter *waiter = STAILQ_FIRST(&waiters), *next; waiter != NULL; waiter = next) {
        next = STAILQ_NEXT(waiter, link);
        if (ok) {
            sale_await_lease(&entry->sale, waiter);
        } else {
            waiter->done(waiter, SALE_IS_UNREACHABLE);
        }
    }
    if (entry->sale.lease.presence == PRESENCE_ABSENT && !entry->cache->is_closed) evict_if_unused(entry);
}

/* Calls to Redis that no request waits for. */

void sale_ask_for_rebalance(struct cached_sale *sale) {
    int64_t now_us = clock_monotonic_us();
    if (now_us - entry_of(sale)->rebalance_asked_us < REBALANCE_INTERVAL_US) return;
    entry_of(sale)->rebalance_asked_us = now_us;
    stock_want_move(sale->redis, sale->lease.sale_id, NULL, NULL);
}

void sale_count_outcome(struct cached_sale *sale, enum outcome outcome) {
    struct entry *entry = entry_of(sale);
    if (entry->outcomes[outcome]++ == 0 && !timer_is_set(entry->outcomes_timer))
        timer_set(entry->outcomes_timer, OUTCOMES_INTERVAL_MS);
}

static void send_outcomes(void *arg) {
    struct entry *entry = arg;
    timer_cancel(entry->outcomes_timer);
    outcomes_add(entry->sale.redis, entry->sale.lease.sale_id, entry->outcomes, NULL, NULL);
    memset(entry->outcomes, 0, sizeof entry->outcomes);
}

/* The cache's own life. */

struct sale_cache *sale_cache_new(struct loop *loop, struct redis *const *pools) {
    struct sale_cache *cache = alloc_zeroed(1, sizeof *cache);
    cache->loop = loop;
    cache->pools = pools;
    crypto_random(&cache->hash_seed, sizeof cache->hash_seed);
    cache->sweep = timer_new(loop, on_sweep, cache);
    timer_set(cache->sweep, IDLE_MS);
    return cache;
}

void sale_cache_drain(struct sale_cache *cache) {
    cache->is_draining = true;
}

void sale_cache_close(struct sale_cache *cache) {
    cache->is_closed = true;
    timer_cancel(cache->sweep);
    for (size_t i = 0; i < BUCKETS; i++) {
        struct entry *entry;
        LIST_FOREACH (entry, &cache->buckets[i], link) {
            if (timer_is_set(entry->outcomes_timer)) send_outcomes(entry);
        }
    }
}

void sale_cache_free(struct sale_cache *cache) {
    evict_read_before(cache, INT64_MAX);
    timer_free(cache->sweep);
    free(cache);
}
