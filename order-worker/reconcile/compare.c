/* The `compare` job: visits each sale that belongs in Redis, to find what Redis has lost without a restart.
 *
 *     compare ─► differs ─► resync, while it sells ─► compare ─► still differs ─► drop it, for `repair`
 *
 * A resync, which logs and metrics call "mend", applies all of the ledger's orders to Redis again. A sale is
 * never dropped while Redis knows of a change that the ledger lacks: it is held instead. If the ledger
 * disagrees with itself, Redis is left as it is. */
#include "common/base/clock.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"
#include "order-worker/ledger/sales/totals.h"
#include "order-worker/reconcile/drift.h"
#include "order-worker/reconcile/halt.h"
#include "order-worker/reconcile/losses.h"
#include "order-worker/reconcile/reload.h"
#include "order-worker/runtime/job.h"
#include "stock/apply.h"
#include "stock/catalogue.h"
#include "stock/mend.h"
#include "stock/move.h"

#include <sys/param.h>

/* The pause between rounds grows with the sales, which limits their cost: by 5 ms for each, and beyond 5 s by
 * only 1 ms, since a lost request takes two rounds to find. */
enum { MIN_PAUSE_MS = 2000, LONG_PAUSE_MS = 5000, MAX_PAUSE_MS = 15000 };
enum { SCRUB_SALES = 4, SCRUB_RECORDS = 500 }; /* In each round, and of each of those sales. */
enum { MAX_RECENT = 16, RECENT_US = 60000000 };

enum remedy { REMEDY_RESYNC, REMEDY_DROP, REMEDY_NONE };
static const char *const remedies[] = {"mend", "drop", "none", NULL};

METRIC(drifts, "seckill_drifts_total", "Times that Redis and the ledger differed, by the remedy.",
       METRIC_COUNTER, .label = "remedy", .values = remedies)

/* A small set of sale or order ids, each of which is forgotten after a minute. */
struct recent {
    struct recent_id {
        char id[NAME_SIZE];
        int64_t until_us;
    } each[MAX_RECENT];
    size_t count;
};

struct compare {
    struct sale_summaries page;
    size_t next; /* In the page. */
    int64_t seen_count, round_due_us;
    struct ledger *snapshots;
    char last_scrubbed[NAME_SIZE];
    int scrubbed_count; /* In this round. */

    struct reload resync;    /* Locked while a resync is under way. */
    bool resyncs_difference; /* The resync is for differing totals, not for rejections. */

    struct recent resynced;    /* Sales that have not been seen to agree since their resync. */
    struct recent republished; /* Stranded orders that were published again. */

    /* The results of checks that read every order, and so must not run in every round. */
    struct recent unbalanced; /* Sales whose counts in the ledger differ from their orders. */
    struct recent not_ahead;  /* Sales that only seemed to be ahead of the ledger. */
};

static bool recent_has(const struct recent *recent, const char *id) {
    for (const struct recent_id *at = recent->each; at < recent->each + MAX_RECENT; at++) {
        if (clock_monotonic_us() < at->until_us && strcmp(at->id, id) == 0) return true;
    }
    return false;
}

static void recent_add(struct recent *recent, const char *id) {
    struct recent_id *at = &recent->each[recent->count++ % MAX_RECENT];
    slice_copy(slice_of(id), at->id, sizeof at->id);
    at->until_us = clock_monotonic_us() + RECENT_US;
}

static void recent_remove(struct recent *recent, const char *id) {
    for (struct recent_id *at = recent->each; at < recent->each + MAX_RECENT; at++) {
        if (strcmp(at->id, id) == 0) at->until_us = 0;
    }
}

static bool hold_if_ledger_is_behind(struct context *context, const char *sale_id, bool *is_held) {
    struct pass pass = {0};
    bool is_done = losses_scan_sale(context, ON_LOSS_HOLD, sale_id, &pass);
    *is_held = pass.changes + pass.conflicts > 0;
    if (*is_held) metric_add(&drifts, REMEDY_NONE, 1);
    return is_done;
}

static bool check_ledger_totals(struct ledger *ledger, struct compare *compare, const char *sale_id,
                                bool *is_balanced) {
    struct sale_totals totals = {0};
    bool is_read = ledger_read_totals(ledger, sale_id, &totals);
    *is_balanced = totals_balance(&totals);
    totals_clear(&totals);
    if (!is_read || *is_balanced) return is_read;
    recent_add(&compare->unbalanced, sale_id);
    log_error("the ledger's counts differ from its orders: audit the sale", "sale", sale_id);
    metric_add(&drifts, REMEDY_NONE, 1);
    return true;
}

static bool drop_sale(struct context *context, const struct sale_summary *stored) {
    const char *sale_id = stored->sale;
    bool is_held;
    if (!hold_if_ledger_is_behind(context, sale_id, &is_held)) return false;
    if (is_held) return true;
    log_warn("sale cannot be mended, and is loaded anew", "sale", sale_id);
    metric_add(&drifts, REMEDY_DROP, 1);
    return SYNC_CALL(context->redis, stock_drop, sale_id, stored->shards) &&
           SYNC_CALL(context->redis, catalogue_want, &sale_id, 1);
}

static bool start_resync(struct sync_redis *redis, struct reload *resync, const struct sale_summary *stored) {
    if (!reload_lock(redis, resync, stored->sale, stored->shards, 0)) return false;
    if (resync->lock.presence != PRESENCE_READY) reload_end(redis, resync);
    if (!resync->is_locked) return true;
    log_warn("sale differs from the ledger, and is being mended", "sale", stored->sale);
    metric_add(&drifts, REMEDY_RESYNC, 1);
    return true;
}

static bool mend_records(struct context *context, const struct sale_summary *stored, bool *is_mended) {
    struct reload reload;
    bool is_done = reload_lock(context->redis, &reload, stored->sale, stored->shards, 0);
    if (reload.is_locked && reload.lock.presence == PRESENCE_READY) {
        log_warn("sale has damaged records in Redis, which are being mended", "sale", stored->sale);
        metric_add(&drifts, REMEDY_RESYNC, 1);
        is_done = reload_mend(context, &reload, is_mended);
    }
    reload_end(context->redis, &reload);
    return is_done;
}

/* Finds damaged records that no request has met. The sales take turns, so a round's cost is bounded. */
static void scrub(struct sync_redis *redis, struct compare *compare, const struct sale_summary *stored) {
    if (stored->versions == 0 || compare->scrubbed_count == SCRUB_SALES ||
        strcmp(stored->sale, compare->last_scrubbed) <= 0)
        return;
    compare->scrubbed_count++;
    memcpy(compare->last_scrubbed, stored->sale, NAME_SIZE);
    SYNC_CALL(redis, stock_scrub,
              &(struct scrub){stored->sale, stored->shards, .count = SCRUB_RECORDS / stored->shards});
}

/* An order that stays queued after it was published again is one that the ledger cannot accept. Only
 * dropping the sale frees its units. */
static bool check_stranded(struct context *context, struct compare *compare,
                           const struct sale_summary *stored) {
    struct stranded stranded;
    char order_id[ORDER_ID_SIZE];
    if (!drift_republish_stranded(context, stored->sale, stored->shards, &stranded)) return false;
    if (!stranded.has_any) return true;
    order_id_format(&stranded.lowest, order_id);
    if (recent_has(&compare->republished, order_id)) return drop_sale(context, stored);
    recent_add(&compare->republished, order_id);
    log_warn("purchases had not reached the workers, and were published again", "sale", stored->sale);
    metric_add(&drifts, REMEDY_RESYNC, 1);
    return true;
}

/* Measures one sale's drift, and starts the remedy. */
static bool check_sale(struct context *context, struct compare *compare, const struct sale_summary *stored,
                       bool has_just_resynced) {
    struct sync_redis *redis = context->redis;
    const char *sale_id = stored->sale;
    struct measurement measured;
    if (stored->is_held) return true;
    scrub(redis, compare, stored);
    if (!drift_measure(context, compare->snapshots, stored, &measured)) return false;
    if (!halt_store(context, sale_id, measured.redis.halted_by, measured.redis.version)) return false;
    enum drift drift = measured.drift;
    if (drift == DRIFT_NONE || drift == DRIFT_NOT_READY) recent_remove(&compare->resynced, sale_id);
    if (drift == DRIFT_NOT_READY) return SYNC_CALL(redis, catalogue_want, &sale_id, 1);
    if (drift == DRIFT_BAD_RECORDS) {
        bool is_mended = true;
        recent_remove(&compare->resynced, sale_id); /* A resync skips damaged records, so it may run again. */
        if (!mend_records(context, stored, &is_mended)) return false;
        if (is_mended) return true;
        drift = DRIFT_UNSOUND;
    }
    if (drift == DRIFT_MISPLACED && !SYNC_CALL(redis, stock_want_move, sale_id)) return false;

    if (drift == DRIFT_AHEAD || (drift == DRIFT_MAY_BE_AHEAD && !recent_has(&compare->not_ahead, sale_id))) {
        bool is_held = false;
        if (!recent_has(&compare->unbalanced, sale_id) &&
            !hold_if_ledger_is_behind(context, sale_id, &is_held))
            return false;
        if (is_held) return true;
        recent_add(&compare->not_ahead, sale_id);
    }
    if (recent_has(&compare->unbalanced, sale_id)) return true;
    if (drift == DRIFT_NONE || drift == DRIFT_UNKNOWN || drift == DRIFT_MISPLACED ||
        drift == DRIFT_MAY_BE_AHEAD)
        return measured.redis.queued == 0 || check_stranded(context, compare, stored);

    /* Every rejection calls for a resync. Those that came during one wait for the next round. */
    compare->resyncs_difference = false;
    if (drift == DRIFT_REJECTIONS) return has_just_resynced || start_resync(redis, &compare->resync, stored);

    bool is_balanced;
    if (!check_ledger_totals(context->ledger, compare, sale_id, &is_balanced)) return false;
    if (!is_balanced) return true;
    if (drift == DRIFT_UNSOUND || recent_has(&compare->resynced, sale_id)) return drop_sale(context, stored);
    compare->resyncs_difference = true;
    return start_resync(redis, &compare->resync, stored);
}

/* Applies one page of orders. After the last, checks the sale again. */
static bool continue_resync(struct context *context, struct compare *compare) {
    struct reload *resync = &compare->resync;
    bool is_done = reload_step(context, resync);
    if (is_done && !resync->is_complete) return true;
    is_done = is_done && reload_open(context->redis, resync);
    reload_end(context->redis, resync);
    if (!is_done) return false;

    if (compare->resyncs_difference) recent_add(&compare->resynced, resync->lock.sale);
    struct sale_summary stored;
    if (!ledger_find_sale_summary(context->ledger, resync->lock.sale, &stored)) return false;
    return stored.sale[0] == '\0' || check_sale(context, compare, &stored, true);
}

static bool read_next_page(struct ledger *ledger, struct compare *compare) {
    compare->next = 0;
    if (compare->page.after[0] == '\0') { /* A round begins. */
        if (compare->scrubbed_count < SCRUB_SALES) compare->last_scrubbed[0] = '\0';
        compare->scrubbed_count = 0;
    }
    if (!ledger_list_sale_summaries(ledger, &compare->page)) return false;
    compare->seen_count += (int64_t)compare->page.count;
    if (compare->page.count == SALE_SUMMARIES_MAX) return true;
    int64_t pause_ms = MAX(MIN(5 * compare->seen_count, LONG_PAUSE_MS), compare->seen_count);
    compare->round_due_us = clock_monotonic_us() + MIN(MAX(pause_ms, MIN_PAUSE_MS), MAX_PAUSE_MS) * 1000;
    compare->seen_count = 0;
    return true;
}

static enum step step(struct context *context, void *state) {
    struct compare *compare = state;
    bool is_done;
    if (compare->resync.is_locked) {
        is_done = continue_resync(context, compare);
    } else if (compare->next < compare->page.count) {
        is_done = check_sale(context, compare, &compare->page.each[compare->next++], false);
    } else if (clock_monotonic_us() >= compare->round_due_us) {
        is_done = read_next_page(context->ledger, compare);
    } else {
        return STEP_IDLE;
    }
    return is_done ? STEP_BUSY : STEP_FAILED;
}

static void open_job(struct context *context, void *state) {
    struct compare *compare = state;
    compare->snapshots = ledger_new(&ledger_configured);
    compare->snapshots->pool = context->ledger->pool;
    compare->snapshots->error_out = &context->error;
}

static void close_job(struct context *context, void *state) {
    struct compare *compare = state;
    reload_end(context->redis, &compare->resync);
    ledger_free(compare->snapshots);
}

const struct job compare_job = {THREADS_PER_POOL, sizeof(struct compare), open_job, step,
                                close_job,        .idle_ms = 200};
