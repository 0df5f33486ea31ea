/* Goes round the sales that belong in Redis, and finds what it has lost without a restart to show for it.
 *
 *     compare ─► differs ─► mend, while it sells ─► compare ─► still differs ─► drop it, for `repair` to load
 *
 * If it is the ledger that is wrong, Redis is left as it is: only an operator can tell what is true. */
#include "common/clock.h"
#include "common/log.h"
#include "common/metrics.h"
#include "order-worker/jobs/job.h"
#include "order-worker/ledger/books.h"
#include "order-worker/repair/drift.h"
#include "order-worker/repair/mend.h"
#include "stock/apply.h"
#include "stock/catalogue.h"
#include "stock/move.h"

#include <sys/param.h>

/* Rounds begin a millisecond apart for each sale, which bounds what they cost. */
enum { MIN_REST_MS = 2000, MAX_REST_MS = 15000, MAX_ALARMS = 16, ALARM_REST_US = 60000000 };

enum remedy { REMEDY_MEND, REMEDY_DROP, REMEDY_NONE };
static const char *const remedies[] = {"mend", "drop", "none", NULL};

METRIC(drifts, "seckill_drifts_total", "Times that Redis and the ledger differed, by the remedy.",
       METRIC_COUNTER, .label = "remedy", .values = remedies)

struct compare {
    struct standings page;
    size_t next; /* In the page. */
    int64_t seen_count, round_due_us;
    bool may_wait;
    struct mend mend;
    enum drift mended;

    /* Sales whose ledger is wrong. Checking that is costly, so it is not done every round. */
    struct alarm {
        char sale[NAME_SIZE];
        int64_t until_us;
    } alarms[MAX_ALARMS];
    size_t alarm_count;
};

static bool is_alarmed(const struct compare *compare, const char *sale_id) {
    for (const struct alarm *alarm = compare->alarms; alarm < compare->alarms + MAX_ALARMS; alarm++) {
        if (clock_monotonic_us() < alarm->until_us && strcmp(alarm->sale, sale_id) == 0) return true;
    }
    return false;
}

static bool raise_alarm(struct compare *compare, const char *sale_id, const char *message) {
    struct alarm *alarm = &compare->alarms[compare->alarm_count++ % MAX_ALARMS];
    slice_copy(slice_of(sale_id), alarm->sale, sizeof alarm->sale);
    alarm->until_us = clock_monotonic_us() + ALARM_REST_US;
    log_error(message, "sale", sale_id);
    metric_add(&drifts, REMEDY_NONE, 1);
    return true;
}

static bool want(struct links *links, const char *sale_id) {
    return LINKS_AWAIT(links, catalogue_want, &sale_id, 1);
}

static bool drop(struct links *links, const struct standing *standing) {
    const char *sale_id = standing->sale;
    log_warn("sale cannot be mended, and is loaded anew", "sale", sale_id);
    metric_add(&drifts, REMEDY_DROP, 1);
    return LINKS_AWAIT(links, stock_drop, sale_id, standing->shards) && want(links, sale_id);
}

static bool mend(struct links *links, struct compare *compare, const struct standing *standing,
                 enum drift drift) {
    const char *sale_id = standing->sale;
    if (!mend_begin(links, &compare->mend, sale_id, standing->shards, drift == DRIFT_STRANDED)) return false;
    if (!compare->mend.is_under_way) return true;
    compare->mended = drift;
    log_warn("sale differs from the ledger, and is being mended", "sale", sale_id);
    metric_add(&drifts, REMEDY_MEND, 1);
    return true;
}

static bool check_books(struct links *links, const char *sale_id, bool *balance) {
    struct books books = {0};
    bool is_read = ledger_read_books(links->ledger, sale_id, &books) || links_blame_ledger(links);
    *balance = books_balance(&books);
    books_clear(&books);
    return is_read;
}

/* `tried` is the drift that has just been mended, if any. */
static bool treat(struct links *links, struct compare *compare, const struct standing *standing,
                  enum drift tried) {
    const char *sale_id = standing->sale;
    enum drift drift;
    if (!drift_measure(links, standing, &compare->may_wait, &drift)) return false;
    if (drift == DRIFT_NOT_READY) return want(links, sale_id);
    if (drift == DRIFT_MISPLACED) return LINKS_AWAIT(links, stock_want_move, sale_id);
    if (drift == DRIFT_NONE || is_alarmed(compare, sale_id)) return true;
    if (drift == DRIFT_REJECTIONS) return tried != DRIFT_NONE || mend(links, compare, standing, drift);
    if (drift == DRIFT_AHEAD)
        return raise_alarm(compare, sale_id, "the ledger has lost changes: replay them");

    bool balance;
    if (!check_books(links, sale_id, &balance)) return false;
    if (!balance)
        return raise_alarm(compare, sale_id, "the ledger's counts differ from its orders: audit the sale");
    return drift == DRIFT_DAMAGED || drift == tried ? drop(links, standing)
                                                    : mend(links, compare, standing, drift);
}

static bool go_on_mending(struct links *links, struct compare *compare) {
    if (!mend_step(links, &compare->mend)) return false;
    if (compare->mend.is_under_way) return true;
    struct standing standing;
    if (!ledger_find_standing(links->ledger, compare->mend.walk.sale, &standing))
        return links_blame_ledger(links);
    return standing.sale[0] == '\0' || treat(links, compare, &standing, compare->mended);
}

static void end_round(struct compare *compare) {
    compare->round_due_us =
        clock_monotonic_us() + MIN(MAX(compare->seen_count, MIN_REST_MS), MAX_REST_MS) * 1000;
    compare->seen_count = 0;
}

static bool turn_page(struct links *links, struct compare *compare) {
    struct standings *page = &compare->page;
    compare->next = 0;
    compare->may_wait = true;
    if (!ledger_list_standings(links->ledger, page)) return links_blame_ledger(links);
    compare->seen_count += (int64_t)page->count;
    if (page->count < STANDINGS_MAX) end_round(compare);
    return true;
}

static enum step step(struct links *links, void *state) {
    struct compare *compare = state;
    bool is_done;
    if (compare->mend.is_under_way) {
        is_done = go_on_mending(links, compare);
    } else if (compare->next < compare->page.count) {
        is_done = treat(links, compare, &compare->page.each[compare->next++], DRIFT_NONE);
    } else if (clock_monotonic_us() >= compare->round_due_us) {
        is_done = turn_page(links, compare);
    } else {
        return STEP_IDLE;
    }
    return is_done ? STEP_BUSY : STEP_FAILED;
}

static void close_job(struct links *links, void *state) {
    mend_end(links, &((struct compare *)state)->mend);
}

const struct job compare_job = {sizeof(struct compare), .step = step, .close = close_job, .idle_ms = 200,
                                .wait = clock_sleep_ms};
