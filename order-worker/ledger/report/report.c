#include "order-worker/ledger/report/report.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "ledger_sql.h"
#include "order-worker/ledger/report/sell_outs.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "order-worker/ledger/sales/sales.h"
#include "proto/order_json.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MOST_BUCKETS = 120, MORE_TIME_MS = 120000 };

/* One walk through a sale's orders. */
struct walk {
    struct sale_figures *figures;
    struct sell_outs sell_outs;
    struct buffer pay_times; /* An int64_t of milliseconds for each payment that bought an order. */
};

static void add_money(int64_t *sum, int64_t amount) {
    *sum = MIN(*sum + amount, JSON_MAX_INTEGER);
}

static void add_sums(struct order_sums *sums, struct order_sums more) {
    sums->orders += more.orders;
    sums->units += more.units;
    add_money(&sums->amount, more.amount);
}

static int64_t choose_bucket_seconds(int64_t span_ms) {
    static const int64_t choices[] = {1,   2,    5,    10,   30,    60,    120,   300,
                                      600, 1800, 3600, 7200, 21600, 86400, 604800};
    size_t i = 0;
    while (i + 1 < COUNT_OF(choices) && span_ms > choices[i] * 1000 * MOST_BUCKETS) i++;
    return choices[i];
}

static struct time_bucket *bucket_at(struct sale_figures *figures, int64_t time_ms) {
    int64_t at_ms = time_ms - time_ms % (figures->bucket_seconds * 1000);
    size_t i = 0;
    for (size_t end = figures->bucket_count; i < end;) {
        size_t middle = i + (end - i) / 2;
        if (figures->buckets[middle].at_ms == at_ms) return &figures->buckets[middle];
        if (figures->buckets[middle].at_ms < at_ms) {
            i = middle + 1;
        } else {
            end = middle;
        }
    }

    struct time_bucket *buckets = alloc_resize(figures->buckets, figures->bucket_count + 1, sizeof *buckets);
    memmove(&buckets[i + 1], &buckets[i], (figures->bucket_count++ - i) * sizeof *buckets);
    buckets[i] = (struct time_bucket){.at_ms = at_ms};
    figures->buckets = buckets;
    return &buckets[i];
}

/* When an order got its units. For one that waited, that follows from its deadline. */
static int64_t held_at(const struct order *order, const struct sale *sale) {
    if (order->place == PLACE_NONE || order->pay_by_ms == TIME_NONE) return order->created_at_ms;
    return MAX(order->created_at_ms,
               MIN(order->updated_at_ms, order->pay_by_ms - sale->payment_seconds * 1000));
}

static void count_hold(struct walk *walk, const struct order *order, const struct item *item,
                       struct order_line line) {
    int64_t held_ms = held_at(order, walk->figures->sale);
    sell_outs_add(&walk->sell_outs, item, held_ms, line.quantity);
    if (order->status == ORDER_EXPIRED || order->status == ORDER_CANCELLED) {
        sell_outs_add(&walk->sell_outs, item, MAX(held_ms, MIN(order->updated_at_ms, order->pay_by_ms)),
                      -line.quantity);
    } else if (line.kept < line.quantity) {
        sell_outs_add(&walk->sell_outs, item, MAX(held_ms, order->updated_at_ms), line.kept - line.quantity);
    }
}

static void count_lines(struct walk *walk, const struct order *order) {
    struct sale_figures *figures = walk->figures;
    for (size_t i = 0; i < order_line_count(order); i++) {
        struct order_line line = order_line(order, i);
        const struct item *item = sale_find_item(figures->sale, line.sku);
        if (item == NULL) continue; /* It was dropped, and had only rejected orders. */
        struct item_figures *of_item = &figures->items[item - figures->sale->items];
        add_sums(&of_item->by_status[order->status],
                 (struct order_sums){1, line.quantity, line.quantity * line.price});
        of_item->restocked += line.quantity - line.kept;
        if (order->pay_by_ms != TIME_NONE) count_hold(walk, order, item, line);
    }
}

static void count_payments(struct walk *walk, const struct order *order) {
    struct sale_figures *figures = walk->figures;
    for (size_t i = 0; i < order->payment_count; i++) {
        const struct payment *payment = &order->payments[i];
        int64_t refunded = order_refunded_of(order, payment);
        add_money(&figures->received, payment->is_awaited ? refunded : order_paid_by(order, payment));
        add_money(&figures->refunded, refunded);
        figures->refunded_payments += refunded > 0;
    }
    add_money(&figures->owed, order_owed(order));

    const struct payment *buying = order_find_buying_payment(order);
    if (buying == NULL) return;
    int64_t took_ms = MAX(0, buying->at_ms - held_at(order, figures->sale));
    buffer_add(&walk->pay_times, slice_bytes(&took_ms, sizeof took_ms));
    bucket_at(figures, buying->at_ms)->payments++;
}

static void count_order(struct walk *walk, const struct order *order) {
    struct sale_figures *figures = walk->figures;
    add_sums(&figures->by_status[order->status], (struct order_sums){1, order->quantity, order->amount});
    figures->holds_by_status[order->status] += order->pay_by_ms != TIME_NONE;
    bucket_at(figures, order->created_at_ms)->orders++;
    count_lines(walk, order);
    count_payments(walk, order);
}

/* Reads a row of report_orders.sql, which has only what the figures need. */
static void get_order(struct db *db, struct order *order) {
    query_get_string(db, order->sku, sizeof order->sku);
    order->quantity = query_get_integer(db);
    order->amount = query_get_integer(db);
    order_set_queued(order, query_get_time(db));
    order->status = (enum order_status)query_get_choice(db, order_status_names);
    order->holds_units = query_get_bool(db);
    order->updated_at_ms = query_get_time(db);
    order->pay_by_ms = query_get_time(db);
    order->place = query_get_integer(db);
    int64_t paid_at_ms = query_get_time(db);

    struct error why;
    if (!order_read_payments(order, query_get_slice(db), &why) ||
        !order_read_details(order, query_get_slice(db), &why))
        db_fail(db, DB_FAILED, why.text);
    if (order->status != ORDER_PAID || order->payment_count > 0 || order_total(order) == 0) return;
    struct payment *payment = order_add_payment(order);
    payment->status = PAYMENT_ACCEPTED;
    payment->reason = PAYMENT_BOUGHT;
    payment->amount = AMOUNT_NONE;
    payment->at_ms = paid_at_ms != TIME_NONE ? paid_at_ms : order->updated_at_ms;
}

static int compare_times(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void rank_pay_times(struct walk *walk) {
    struct sale_figures *figures = walk->figures;
    int64_t *times = (int64_t *)walk->pay_times.data;
    size_t count = walk->pay_times.len / sizeof *times;
    if (count == 0) return;
    qsort(times, count, sizeof *times, compare_times);
    figures->timed_payments = (int64_t)count;
    figures->median_pay_ms = times[(count - 1) / 2];
    figures->p90_pay_ms = times[(9 * count - 1) / 10];
    figures->longest_pay_ms = times[count - 1];
}

/* One scan costs PostgreSQL less than the several that it would need to add all this up itself. */
static void walk_orders(struct db *db, struct sale_figures *figures) {
    struct walk walk = {figures, .sell_outs.figures = figures};
    query_begin(db, report_orders_sql);
    sales_put_span(db, figures->sale);
    query_run(db);
    for (size_t count = 1; count > 0;) {
        query_begin_plain(db, "FETCH 2000 FROM reported");
        count = query_run(db);
        for (struct order order = {0}; query_fetch(db); order_clear(&order)) {
            get_order(db, &order);
            if (db->status == DB_OK) count_order(&walk, &order);
        }
    }
    sell_outs_finish(&walk.sell_outs);
    rank_pay_times(&walk);
    buffer_free(&walk.pay_times);
}

static void read_figures(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct sale_figures *figures = arg;
    sale_figures_clear(figures);
    fail_if_sale_held(txn, figures->sale_id);
    const struct sale *sale = figures->sale = sales_read(db, figures->sale_id, false);
    if (sale == NULL) return;

    figures->as_of_ms = db->now_ms;
    figures->first_order_ms = figures->sold_out_at_ms = TIME_NONE;
    figures->items = alloc_zeroed(sale->item_count, sizeof *figures->items);
    for (size_t i = 0; i < sale->item_count; i++) figures->items[i].sold_out_at_ms = TIME_NONE;
    figures->buyers = sales_count_buyers(db, sale->id);

    db_allow_more_time(db, MORE_TIME_MS);
    db_script(db, "SET LOCAL max_parallel_workers_per_gather = 0; " /* One core is left to the payments. */
                  "SET LOCAL cursor_tuple_fraction = 1");
    query_begin(db, report_span_sql);
    sales_put_span(db, sale);
    query_run(db);
    if (!query_fetch(db)) return;
    figures->first_order_ms = query_get_time(db);
    figures->bucket_seconds = choose_bucket_seconds(query_get_time(db) - figures->first_order_ms);
    walk_orders(db, figures);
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
