#include "order-worker/ledger/report/report.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "ledger_sql.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "order-worker/ledger/sales/sales.h"
#include "proto/quota.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MOST_BUCKETS = 120, MORE_TIME_MS = 120000 };

static void add_money(int64_t *sum, int64_t amount) {
    *sum = MIN(*sum + amount, JSON_MAX_INTEGER);
}

static void add_sums(struct order_sums *sums, struct order_sums more) {
    sums->orders += more.orders;
    sums->units += more.units;
    add_money(&sums->amount, more.amount);
}

static void read_items(struct db *db, struct sale_figures *figures) {
    const struct sale *sale = figures->sale;
    query_begin(db, report_items_sql);
    sales_put_span(db, sale);
    query_run(db);
    while (query_fetch(db)) {
        const struct item *item = sale_find_item(sale, query_get_slice(db).data);
        int status = query_get_choice(db, order_status_names);
        bool has_held = query_get_bool(db);
        int64_t lines = query_get_integer(db), orders = query_get_integer(db), units = query_get_integer(db);
        int64_t amount = query_get_integer(db), restocked = query_get_integer(db);
        int64_t first_ms = query_get_time(db), last_ms = query_get_time(db);
        if (figures->first_order_ms == TIME_NONE || first_ms < figures->first_order_ms)
            figures->first_order_ms = first_ms;
        figures->last_ms = MAX(figures->last_ms, last_ms);
        add_sums(&figures->by_status[status], (struct order_sums){orders, units, amount});
        if (has_held) figures->holds_by_status[status] += orders;
        if (item == NULL) continue; /* It was dropped, and had only rejected orders. */

        struct item_figures *of_item = &figures->items[item - sale->items];
        add_sums(&of_item->by_status[status], (struct order_sums){lines, units, amount});
        of_item->restocked += restocked;
        if (has_held) of_item->ever_held += units;
    }
}

/* The units that are held or paid at one moment. */
struct takings {
    int64_t of_item[SALE_MAX_ITEMS];
    struct quota_room room;
};

static void take(struct takings *takings, const struct sale *sale, const struct item *item, int64_t units) {
    takings->of_item[item - sale->items] += units;
    quota_room_take(&takings->room, item, units);
}

static bool has_none_left(const struct takings *takings, const struct sale *sale, const struct item *item) {
    return quota_room_allows(&takings->room, item, item->stock - takings->of_item[item - sale->items]) <= 0;
}

/* Saves reading every hold of a sale that has never come near its stock. */
static bool may_have_sold_out(const struct sale_figures *figures) {
    const struct sale *sale = figures->sale;
    struct takings takings = {0};
    quota_room_fill(&takings.room, sale);
    for (size_t i = 0; i < sale->item_count; i++)
        take(&takings, sale, &sale->items[i], figures->items[i].ever_held);
    for (size_t i = 0; i < sale->item_count; i++) {
        if (sale->items[i].stock > 0 && has_none_left(&takings, sale, &sale->items[i])) return true;
    }
    return false;
}

static void note_sold_out(struct sale_figures *figures, const struct takings *takings, int64_t at_ms) {
    const struct sale *sale = figures->sale;
    bool are_all = true;
    for (size_t i = 0; i < sale->item_count; i++) {
        bool is_sold_out = has_none_left(takings, sale, &sale->items[i]);
        if (is_sold_out && sale->items[i].stock > 0 && figures->items[i].sold_out_at_ms == TIME_NONE)
            figures->items[i].sold_out_at_ms = at_ms;
        are_all &= is_sold_out;
    }
    if (are_all && figures->sold_out_at_ms == TIME_NONE) figures->sold_out_at_ms = at_ms;
}

static void find_sell_outs(struct db *db, struct sale_figures *figures) {
    const struct sale *sale = figures->sale;
    struct takings takings = {0};
    quota_room_fill(&takings.room, sale);
    query_begin(db, report_takings_sql);
    sales_put_span(db, sale);
    query_put_integer(db, sale->payment_seconds);
    query_put_time(db, figures->first_order_ms);
    query_run(db);

    int64_t step = 0, at_ms = TIME_NONE;
    while (query_fetch(db)) {
        int64_t next_step = query_get_integer(db);
        if (next_step != step) note_sold_out(figures, &takings, at_ms);
        step = next_step;
        const struct item *item = sale_find_item(sale, query_get_slice(db).data);
        int64_t units = query_get_integer(db), taken_at_ms = query_get_time(db);
        if (item != NULL) take(&takings, sale, item, units);
        at_ms = MAX(at_ms, taken_at_ms);
    }
    note_sold_out(figures, &takings, at_ms);
}

static int64_t choose_bucket_seconds(int64_t span_ms) {
    static const int64_t choices[] = {1,   2,    5,    10,   30,    60,    120,   300,
                                      600, 1800, 3600, 7200, 21600, 86400, 604800};
    size_t i = 0;
    while (i + 1 < COUNT_OF(choices) && span_ms > choices[i] * 1000 * MOST_BUCKETS) i++;
    return choices[i];
}

/* Reads a bucket's start. */
static struct time_bucket *get_bucket(struct db *db, struct sale_figures *figures) {
    int64_t at_ms = query_get_time(db);
    size_t i = figures->bucket_count;
    while (i > 0 && figures->buckets[i - 1].at_ms > at_ms) i--;
    if (i > 0 && figures->buckets[i - 1].at_ms == at_ms) return &figures->buckets[i - 1];

    struct time_bucket *buckets = alloc_resize(figures->buckets, figures->bucket_count + 1, sizeof *buckets);
    memmove(&buckets[i + 1], &buckets[i], (figures->bucket_count++ - i) * sizeof *buckets);
    buckets[i] = (struct time_bucket){.at_ms = at_ms};
    figures->buckets = buckets;
    return &buckets[i];
}

static void read_orders_over_time(struct db *db, struct sale_figures *figures) {
    query_begin(db, report_orders_sql);
    sales_put_span(db, figures->sale);
    query_put_integer(db, figures->bucket_seconds);
    query_run(db);
    while (query_fetch(db)) {
        struct time_bucket *bucket = get_bucket(db, figures);
        bucket->orders = query_get_integer(db);
    }
}

static void read_payments(struct db *db, struct sale_figures *figures) {
    query_begin(db, report_payments_sql);
    sales_put_span(db, figures->sale);
    query_put_integer(db, figures->sale->payment_seconds);
    query_put_integer(db, figures->bucket_seconds);
    query_run(db);
    while (query_fetch(db)) {
        struct time_bucket *bucket = get_bucket(db, figures);
        bucket->payments = query_get_integer(db);
        figures->timed_payments += bucket->payments;
        add_money(&figures->received, query_get_integer(db));
        add_money(&figures->refunded, query_get_integer(db));
        add_money(&figures->owed, query_get_integer(db));
        figures->refunded_payments += query_get_integer(db);
        figures->median_pay_ms = query_get_integer(db);
        figures->p90_pay_ms = query_get_integer(db);
        figures->longest_pay_ms = query_get_integer(db);
    }
}

static void read_figures(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct sale_figures *figures = arg;
    sale_figures_clear(figures);
    fail_if_sale_held(txn, figures->sale_id);
    const struct sale *sale = figures->sale = sales_read(db, figures->sale_id, false);
    if (sale == NULL) return;

    figures->as_of_ms = db->now_ms;
    figures->first_order_ms = figures->last_ms = figures->sold_out_at_ms = TIME_NONE;
    figures->items = alloc_zeroed(sale->item_count, sizeof *figures->items);
    for (size_t i = 0; i < sale->item_count; i++) figures->items[i].sold_out_at_ms = TIME_NONE;
    figures->buyers = sales_count_buyers(db, sale->id);

    /* One core is left to the payments. The groups are few, whatever the planner guesses. */
    db_allow_more_time(db, MORE_TIME_MS);
    db_script(db, "SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL enable_sort = off; "
                  "SET LOCAL work_mem = '64MB'");
    read_items(db, figures);
    figures->bucket_seconds = choose_bucket_seconds(figures->last_ms - figures->first_order_ms);
    if (figures->first_order_ms == TIME_NONE) return;
    read_orders_over_time(db, figures);
    read_payments(db, figures);
    if (may_have_sold_out(figures)) find_sell_outs(db, figures);
}

bool ledger_read_figures(struct ledger *ledger, struct sale_figures *figures) {
    ledger->db.is_snapshot = true;
    bool is_read = ledger_transact(ledger, read_figures, figures);
    ledger->db.is_snapshot = false;
    return is_read;
}

void sale_figures_clear(struct sale_figures *figures) {
    sale_free(figures->sale);
    free(figures->items);
    free(figures->buckets);
    *figures = (struct sale_figures){.sale_id = figures->sale_id};
}
