#include "order-worker/ledger/line/serving.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "ledger_sql.h"
#include "order-worker/ledger/orders/capacity.h"
#include "order-worker/ledger/sales/sales.h"
#include "proto/transition.h"

#include <stdlib.h>
#include <sys/param.h>

static void list_busy_lines(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct busy_lines *lines = arg;
    query_begin(db, lines_busy_sql);
    query_put_text(db, txn->pool);
    query_put_integer(db, BUSY_LINES_MAX);
    query_run(db);
    for (lines->count = 0; query_fetch(db); lines->count++) {
        query_get_string(db, lines->each[lines->count].sale, NAME_SIZE);
        lines->each[lines->count].is_over = query_get_bool(db);
    }
}

bool ledger_list_busy_lines(struct ledger *ledger, struct busy_lines *lines) {
    return ledger_transact(ledger, list_busy_lines, lines);
}

/* Reads a SKU, and returns its place among the sale's items, or -1. */
static ptrdiff_t get_item(struct db *db, const struct sale *sale) {
    const struct item *item = sale_find_item(sale, query_get_slice(db).data);
    return item != NULL ? item - sale->items : -1;
}

static void begin_serving(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct serving *serving = arg;
    sale_free(serving->sale);
    serving->sale = sales_read(db, serving->sale_id, false);
    if (serving->sale == NULL) return;
    query_run_with(db, lines_placed_sql, serving->sale_id);
    while (query_fetch(db)) {
        ptrdiff_t index = get_item(db, serving->sale);
        if (index >= 0) serving->items[index].last_place = query_get_integer(db);
    }
}

bool ledger_begin_serving(struct ledger *ledger, struct serving *serving) {
    return ledger_transact(ledger, begin_serving, serving);
}

static bool is_over(const struct sale *sale, int64_t now_ms) {
    return sale->archived || (sale->ends_at_ms != TIME_NONE && sale->ends_at_ms <= now_ms);
}

/* An edit locks the items too. So once they are locked, the sale stays as it is until the commit. */
static void fail_if_edited(struct db *db, const char *sale_id, int64_t version) {
    query_run_with(db, "SELECT version FROM sales WHERE id = $1", sale_id);
    if (query_fetch(db) && query_get_integer(db) != version)
        db_fail(db, DB_CONFLICT, "the sale has just changed");
}

/* How many orders may be served now. */
static int64_t count_turns(struct db *db, const struct sale *sale) {
    if (sale->max_unpaid == UNLIMITED) return LINE_BATCH;
    query_begin(db, orders_count_unpaid_sql);
    query_put_text(db, sale->id);
    query_put_integer(db, sale->max_unpaid);
    query_run(db);
    int64_t turns = query_fetch(db) ? sale->max_unpaid - query_get_integer(db) : 0;
    return MIN(turns, LINE_BATCH);
}

struct units {
    int64_t free;    /* In the ledger. They decide whose turn it is. */
    int64_t allowed; /* Those that Redis keeps for the line, less any that were served and it has yet to hear
                        of. */
};

static void read_units(struct db *db, const struct serving *serving, struct units *units) {
    query_run_with(db, "SELECT sku, stock - held - paid, served FROM items WHERE sale = $1",
                   serving->sale_id);
    while (query_fetch(db)) {
        ptrdiff_t index = get_item(db, serving->sale);
        if (index < 0) continue;
        const struct served_item *redis = &serving->items[index];
        units[index].free = query_get_integer(db);
        units[index].allowed = redis->available - (query_get_integer(db) - redis->served);
    }
}

static int compare_places(const void *a, const void *b) {
    int64_t left = ((const struct entry *)a)->order.place, right = ((const struct entry *)b)->order.place;
    return (left > right) - (left < right);
}

/* Locks the first waiting orders that could each have the free units, and sorts them by place. */
static struct write_set lock_front(struct db *db, const struct serving *serving, const struct units *units,
                                   int64_t limit) {
    const struct sale *sale = serving->sale;
    query_begin(db, orders_lock_front_sql);
    query_put_text(db, sale->id);
    query_put_integer(db, limit);
    for (size_t i = 0; i < sale->item_count; i++) {
        query_add_row(db);
        query_put_text(db, sale->items[i].sku);
        query_put_integer(db, units[i].allowed > 0 ? units[i].free : 0);
        query_put_integer(db, serving->items[i].last_place);
    }
    struct write_set set = write_set_load(db, 0);
    qsort(set.entries, set.count, sizeof *set.entries, compare_places);
    return set;
}

static void serve(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct serving *serving = arg;
    const struct sale *sale = sale_cache_read(txn->sales, db, serving->sale_id);
    serving->count = 0;
    if (sale == NULL || sale->version != serving->sale->version || sale->paused || is_over(sale, db->now_ms))
        return;
    query_run_with(db, "SELECT pg_try_advisory_xact_lock(hashtext('seckill line'), hashtext($1))", sale->id);
    int64_t turns = query_fetch(db) && query_get_bool(db) ? count_turns(db, sale) : 0;
    if (turns == 0) return;

    struct units *units = alloc_zeroed(sale->item_count, sizeof *units);
    read_units(db, serving, units);
    struct write_set set = lock_front(db, serving, units, turns);
    for (struct entry *entry = set.entries; entry < set.entries + set.count; entry++) {
        struct order *order = &entry->order;
        struct units *left = &units[sale_find_item(sale, order->sku) - sale->items];
        /* The order that would have been locked in its stead may be ahead of some of these. */
        if (order->status != ORDER_WAITING) db_fail(db, DB_CONFLICT, "an order has just left the line");
        if (order->quantity > left->free) continue; /* It keeps its place. */
        if (order->quantity > left->allowed) {
            left->free = 0; /* Redis and the ledger have yet to agree on these units, and nobody may pass. */
            continue;
        }
        left->free -= order->quantity;
        left->allowed -= order->quantity;
        change_log_add_transition(&txn->changes, order,
                                  order_serve(order, sale->payment_seconds, db->now_ms));
        serving->count++;
    }
    write_orders_and_totals(txn, &set);
    fail_if_edited(db, sale->id, sale->version);
    write_set_free(&set);
    free(units);
}

bool ledger_serve(struct ledger *ledger, struct serving *serving) {
    return ledger_transact(ledger, serve, serving);
}

struct turning_away {
    const char *sale_id;
    size_t *count;
};

static void turn_away(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    const struct turning_away *request = arg;
    const struct sale *sale = sale_cache_read(txn->sales, db, request->sale_id);
    *request->count = 0;
    if (sale == NULL || !is_over(sale, db->now_ms)) return;

    db_script(db, DB_WALK_AN_INDEX);
    query_begin(db, orders_lock_waiting_sql);
    query_put_text(db, sale->id);
    query_put_integer(db, LINE_BATCH);
    struct write_set set = write_set_load(db, 0);
    for (struct entry *entry = set.entries; entry < set.entries + set.count; entry++)
        change_log_add_transition(&txn->changes, &entry->order, order_turn_away(&entry->order, db->now_ms));
    *request->count = set.count;
    write_orders_and_totals(txn, &set);
    fail_if_edited(db, sale->id, sale->version);
    write_set_free(&set);
}

bool ledger_turn_away(struct ledger *ledger, const char *sale_id, size_t *count) {
    return ledger_transact(ledger, turn_away, &(struct turning_away){sale_id, count});
}

static void find_overtakings(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct overtakings *found = arg;
    query_begin(db, lines_overtaken_sql);
    sales_put_span(db, found->sale);
    query_run(db);
    for (found->count = 0; found->count < SALE_MAX_ITEMS && query_fetch(db); found->count++) {
        struct overtaking *overtaking = &found->each[found->count];
        query_get_string(db, overtaking->sku, sizeof overtaking->sku);
        overtaking->waiting_place = query_get_integer(db);
        overtaking->served_place = query_get_integer(db);
    }
}

bool ledger_find_overtakings(struct ledger *ledger, struct overtakings *overtakings) {
    return ledger_transact(ledger, find_overtakings, overtakings);
}
