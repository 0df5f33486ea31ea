#include "order-worker/reconcile/drift.h"

#include "common/base/clock.h"
#include "order-worker/ledger/outbox/outbox.h"
#include "proto/request.h"
#include "stock/compare.h"
#include "stock/export.h"
#include "stock/summary.h"

#include <stdlib.h>

/* By this age, a gateway or the `republish` job has put each of a cohort's requests in the queue. */
#define PUBLISHED_AGE_MS (PURCHASE_DEADLINE_MS + 1000)

/* Queued orders are in Redis alone, so while there are any, it may count more that is unpaid or waiting. */
static enum drift compare_totals(const struct stock_summary *redis, const struct sale_summary *ledger) {
    if (redis->version > ledger->version || redis->versions > ledger->versions) return DRIFT_AHEAD;
    bool differs = redis->version < ledger->version || redis->versions < ledger->versions ||
                   redis->paid != ledger->paid || redis->served != ledger->served ||
                   redis->unpaid < ledger->held || redis->waiting < ledger->waiting ||
                   (redis->queued == 0 && (redis->unpaid > ledger->held || redis->waiting > ledger->waiting));
    return differs ? DRIFT_DIFFERS : DRIFT_NONE;
}

/* Reads Redis once the outbox has been delivered. The result counts if the sale did not change meanwhile. */
static bool compare_when_quiet(struct context *context, const struct sale_summary *stored, enum drift *drift,
                               bool *was_quiet) {
    struct sale_summary before, after;
    struct stock_summary redis;
    if (!ledger_find_sale_summary(context->ledger, stored->sale, &before)) return false;
    *was_quiet = true;
    if (before.sale[0] == '\0') return true;
    if (before.newest_row != 0 && !outbox_await_redis(context->ledger, before.newest_row, was_quiet))
        return false;
    if (!SYNC_CALL(context->redis, stock_summarize, stored->sale, stored->shards, &redis)) return false;
    if (!ledger_find_sale_summary(context->ledger, stored->sale, &after)) return false;
    *was_quiet &= before.version == after.version && before.versions == after.versions &&
                  before.shards == after.shards && before.shards == stored->shards;
    if (*was_quiet && redis.presence == PRESENCE_READY) *drift = compare_totals(&redis, &before);
    return true;
}

struct busy_comparison {
    struct context *context;
    struct version_log log;
    bool is_stopped, has_failed;
};

static bool stop_log_once_delivered(struct snapshot *snapshot, void *arg) {
    struct busy_comparison *busy = arg;
    bool is_delivered = false;
    busy->has_failed =
        !outbox_await_redis(busy->context->ledger, snapshot->sale_summary.newest_row, &is_delivered);
    busy->is_stopped = true;
    if (!SYNC_CALL(busy->context->redis, stock_stop_log, &busy->log) || !is_delivered)
        busy->log.is_good = false;
    snapshot->seen = busy->log.entries;
    snapshot->seen_count = busy->log.count;
    return busy->log.is_good;
}

/* The version log starts before the snapshot, and stops once Redis has been given everything in the snapshot.
 * So whatever Redis has beyond the snapshot is in the log, and with that taken out the sums must be equal. */
static bool compare_while_busy(struct context *context, struct ledger *snapshots,
                               const struct sale_summary *stored, enum drift *drift) {
    struct sync_redis *redis = context->redis;
    struct busy_comparison busy = {context, .log = {.sale_id = stored->sale, .shards = stored->shards}};
    struct snapshot snapshot = {.sale_id = stored->sale, .meanwhile = stop_log_once_delivered, .arg = &busy};
    const struct sale_summary *ledger = &snapshot.sale_summary;
    *drift = DRIFT_UNKNOWN; /* If Redis refuses a call, the sale has closed, which the next round finds. */
    if (!SYNC_CALL(redis, stock_start_log, &busy.log) || !busy.log.is_good) return true;
    if (stored->shards > 1 && !SYNC_CALL(redis, stock_spread_log, &busy.log)) busy.log.is_good = false;
    if (busy.log.is_good && !ledger_take_snapshot(snapshots, &snapshot)) busy.has_failed = true;
    if (!busy.is_stopped) SYNC_CALL(redis, stock_stop_log, &busy.log);
    free(busy.log.entries);
    if (busy.has_failed || !busy.log.is_good || ledger->shards != stored->shards) return !busy.has_failed;

    int64_t versions = busy.log.versions - snapshot.versions_beyond;
    *drift = DRIFT_NONE;
    if (versions < ledger->versions || busy.log.sale_version < ledger->version) *drift = DRIFT_DIFFERS;
    if (versions > ledger->versions) *drift = DRIFT_MAY_BE_AHEAD;
    return true;
}

bool drift_measure(struct context *context, struct ledger *snapshots, const struct sale_summary *stored,
                   struct measurement *measurement) {
    struct stock_summary redis;
    enum drift *drift = &measurement->drift;
    *measurement = (struct measurement){.drift = DRIFT_NONE};
    if (!SYNC_CALL(context->redis, stock_glance, stored->sale, stored->shards, &redis)) return false;
    if (redis.presence != PRESENCE_READY) {
        /* Whoever creates or evicts a sale holds its lock until the ledger and Redis agree. */
        struct sale_summary latest = {0};
        if (!redis.is_locked && !ledger_find_sale_summary(context->ledger, stored->sale, &latest))
            return false;
        if (latest.sale[0] != '\0') *drift = DRIFT_NOT_READY;
        return true;
    }

    measurement->redis = redis;
    if (redis.has_damage) {
        *drift = DRIFT_BAD_RECORDS;
    } else if (!redis.is_sound) {
        *drift = DRIFT_UNSOUND;
    } else if (redis.rejected < stored->rejected) {
        *drift = DRIFT_REJECTIONS;
    } else if (compare_totals(&redis, stored) != DRIFT_NONE) {
        bool was_quiet = false;
        return compare_when_quiet(context, stored, drift, &was_quiet) &&
               (was_quiet || compare_while_busy(context, snapshots, stored, drift));
    } else if (stored->shards > 1 && redis.spare != redis.stock - redis.unpaid - redis.paid) {
        *drift = DRIFT_MISPLACED;
    }
    return true;
}

/* Sets `formed_at_ms` only if a cohort still has queued orders, although the workers have consumed its part
 * of the queue and the outbox has been delivered since. */
static bool find_overdue_cohort(struct context *context, const char *sale_id, int shards,
                                int64_t *formed_at_ms) {
    struct cohort cohort, again;
    if (!SYNC_CALL(context->redis, stock_check_cohort, sale_id, shards, &cohort) ||
        cohort.age_ms < PUBLISHED_AGE_MS)
        return true;

    int64_t published_us = clock_monotonic_us() - (cohort.age_ms - PUBLISHED_AGE_MS) * 1000;
    bool is_delivered = false;
    if (!queue_progress_poll(&context->progress, published_us)) return false;
    if (context->progress.written_us < published_us) return true;
    if (!outbox_await_redis(context->ledger, ALL_ROWS_SO_FAR, &is_delivered)) return false;
    if (is_delivered && SYNC_CALL(context->redis, stock_check_cohort, sale_id, shards, &again) &&
        again.formed_at_ms == cohort.formed_at_ms)
        *formed_at_ms = cohort.formed_at_ms;
    return true;
}

bool drift_republish_stranded(struct context *context, const char *sale_id, int shards,
                              struct stranded *stranded) {
    struct sync_redis *redis = context->redis;
    struct order_export export = {.sale_id = sale_id, .shards = shards};
    stranded->has_any = false;
    if (!find_overdue_cohort(context, sale_id, shards, &export.queued_until_ms)) return false;
    if (export.queued_until_ms == 0) return true;

    struct queue_writer *writer = queue_writer_new(redis->loop, request_topics[LANE_ORDINARY]);
    struct buffer scratch = {0};
    bool is_done = true;
    while (is_done && !export.is_over) {
        is_done = SYNC_CALL(redis, stock_export_orders, &export);
        if (!is_done || export.count == 0) continue;
        queue_begin(writer, sync_redis_client(redis));
        for (const struct order *order = export.orders; order < export.orders + export.count; order++) {
            struct request_message message = order_request_write(REQUEST_PURCHASE, order, NULL, &scratch);
            queue_add(writer, message.key, message.value);
        }
        is_done = sync_redis_end_batch(redis, writer);
    }
    buffer_free(&scratch);
    orders_free(export.orders, export.count);
    queue_writer_free(writer);
    *stranded = (struct stranded){export.has_any, export.lowest};
    return is_done && SYNC_CALL(redis, stock_form_cohort, sale_id, shards);
}
