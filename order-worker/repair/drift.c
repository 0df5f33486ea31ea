#include "order-worker/repair/drift.h"

#include "common/clock.h"

enum { OUTBOX_POLL_MS = 20, OUTBOX_POLLS = 50 };

static bool is_unchanged(const struct standing *a, const struct standing *b) {
    return a->sale[0] != '\0' && a->version == b->version && a->versions == b->versions;
}

bool drift_is_ahead(const struct stock_summary *redis, const struct standing *ledger) {
    return redis->version > ledger->version || redis->versions > ledger->versions;
}

/* Unless `is_all_written`, further unpaid units may be purchases that are still queued. */
static enum drift compare(const struct stock_summary *redis, const struct standing *ledger,
                          bool is_all_written) {
    if (drift_is_ahead(redis, ledger)) return DRIFT_AHEAD;
    if (redis->version < ledger->version || redis->versions < ledger->versions ||
        redis->paid != ledger->paid || redis->unpaid < ledger->held) {
        return DRIFT_DIFFERS;
    }
    return is_all_written && redis->unpaid > ledger->held ? DRIFT_STRANDED : DRIFT_NONE;
}

/* Reads Redis at a moment when the ledger has stood still, and its outbox has been delivered. */
static bool look_again(struct links *links, const struct standing *first, struct stock_summary *redis,
                       struct standing *ledger, bool *is_still) {
    *is_still = false;
    if (!ledger_find_standing(links->ledger, first->sale, ledger)) return links_blame_ledger(links);
    struct standing now = *ledger;
    for (int polls = 0; now.oldest_row != 0 && now.oldest_row <= ledger->newest_row; polls++) {
        if (polls == OUTBOX_POLLS || !is_unchanged(&now, first)) return true;
        clock_sleep_ms(OUTBOX_POLL_MS);
        if (!ledger_find_standing(links->ledger, first->sale, &now)) return links_blame_ledger(links);
    }
    if (!LINKS_AWAIT(links, stock_summarize, first->sale, first->shards, redis)) return false;
    if (!ledger_find_standing(links->ledger, first->sale, &now)) return links_blame_ledger(links);
    *is_still =
        is_unchanged(&now, ledger) && ledger->shards == first->shards && redis->presence == PRESENCE_READY;
    return true;
}

/* Whoever makes or retires a sale holds its lock until the ledger and Redis agree on where it belongs. */
static bool check_absence(struct links *links, const char *sale_id, const struct stock_summary *redis,
                          enum drift *drift) {
    struct standing ledger = {0};
    if (!redis->is_locked && !ledger_find_standing(links->ledger, sale_id, &ledger))
        return links_blame_ledger(links);
    *drift = ledger.sale[0] != '\0' ? DRIFT_NOT_READY : DRIFT_NONE;
    return true;
}

bool drift_measure(struct links *links, const struct standing *standing, bool *may_wait, enum drift *drift) {
    struct stock_summary before, after;
    if (!LINKS_AWAIT(links, stock_summarize, standing->sale, standing->shards, &before)) return false;
    if (before.presence != PRESENCE_READY) return check_absence(links, standing->sale, &before, drift);
    *drift = !before.is_sound                       ? DRIFT_DAMAGED
             : before.rejected < standing->rejected ? DRIFT_REJECTIONS
                                                    : DRIFT_NONE;
    if (*drift != DRIFT_NONE) return true;
    if (compare(&before, standing, true) == DRIFT_NONE) {
        if (standing->shards > 1 && before.spare != before.stock - before.unpaid - before.paid)
            *drift = DRIFT_MISPLACED;
        return true;
    }

    bool is_all_written = false, is_still;
    if (before.unpaid > standing->held && !before.has_unsent && *may_wait) {
        is_all_written = *may_wait = links_await_workers(links);
    }
    struct standing ledger;
    if (!look_again(links, standing, &after, &ledger, &is_still)) return false;
    if (is_still)
        *drift = compare(&after, &ledger,
                         is_all_written && after.orders == before.orders && after.epoch == before.epoch);
    return true;
}
