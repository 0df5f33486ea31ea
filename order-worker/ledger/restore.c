#include "order-worker/ledger/restore.h"

#include "common/alloc.h"
#include "common/json_write.h"
#include "ledger_sql.h"
#include "order-worker/ledger/query.h"

#include <stdlib.h>

#define NOTE_UNFINISHED "INSERT INTO unfinished_restores SELECT DISTINCT unnest($1) ON CONFLICT DO NOTHING"

struct batch {
    struct restoration *each;
    size_t count;
    struct restoration **orders; /* By id, and then as they came. */
    size_t order_count;
};

static void keep_workers_out(struct ledger *ledger) {
    if (ledger->is_dry_run || db_script(&ledger->db, workers_at_work_sql) == 0) return;
    db_fail(&ledger->db, DB_FAILED,
            "the ledger has lost data, and a worker is using it: stop all workers first");
}

static void drop_overtaken_events(struct db *db, const struct sale *sale) {
    struct buffer salt = {0}; /* Only this sale's own changes show it. */
    json_begin(&salt);
    sale_write_salt(sale, &salt);
    query_begin(db, outbox_drop_overtaken_sql);
    query_add_row(db);
    query_put_bytes(db, slice_after(buffer_slice(&salt), 1));
    query_run(db);
    buffer_free(&salt);
}

static enum restore_outcome restore_sale(struct db *db, const struct sale *sale) {
    struct sale *stored = sales_read(db, sale->id, false);
    enum restore_outcome outcome =
        stored == NULL || stored->version < sale->version ? RESTORE_NEWER : RESTORE_KNOWN;
    if (stored != NULL && (memcmp(&stored->salt, &sale->salt, sizeof sale->salt) != 0 ||
                           (stored->version == sale->version && !sale_same_definition(stored, sale)))) {
        outcome = RESTORE_CONFLICT;
    }
    sale_free(stored);
    if (outcome == RESTORE_NEWER) {
        sales_write(db, sale);
        drop_overtaken_events(db, sale);
    }
    return outcome;
}

static enum restore_outcome restore_order(struct order *stored, const struct order *order) {
    if (order->version < stored->version) return RESTORE_KNOWN;
    if (order->version == stored->version)
        return order_equals(order, stored) ? RESTORE_KNOWN : RESTORE_CONFLICT;
    order_clear(stored);
    order_copy(stored, order);
    return RESTORE_NEWER;
}

static void restore_orders(struct ledger *ledger, const struct batch *batch) {
    struct draft *draft = &ledger->draft;
    query_begin(&ledger->db, orders_find_sql);
    for (size_t i = 0; i < batch->order_count; i++) {
        query_add_row(&ledger->db);
        query_put_id(&ledger->db, &batch->orders[i]->announcement.order.id);
    }
    draft_load(draft, &ledger->db, batch->order_count);
    for (size_t i = 0; i < batch->order_count; i++) {
        const struct order *order = &batch->orders[i]->announcement.order;
        batch->orders[i]->outcome = restore_order(&draft_entry(draft, &order->id)->order, order);
    }
    draft_write_orders(draft, &ledger->db);

    query_begin(&ledger->db, outbox_drop_overtaken_sql);
    for (const struct entry *entry = draft->entries; entry < draft->entries + draft->count; entry++) {
        if (entry->stored_version == 0 || entry->stored_version == entry->order.version) continue;
        query_add_row(&ledger->db);
        query_put_bytes(&ledger->db, order_id_slice(&entry->order.id));
    }
    query_run(&ledger->db);
}

static void restore(struct ledger *ledger, void *arg) {
    const struct batch *batch = arg;
    for (struct restoration *at = batch->each; at < batch->each + batch->count; at++) {
        if (at->announcement.sale != NULL) at->outcome = restore_sale(&ledger->db, at->announcement.sale);
    }
    restore_orders(ledger, batch);

    bool has_changed = false;
    query_begin(&ledger->db, NOTE_UNFINISHED);
    for (const struct restoration *at = batch->each; at < batch->each + batch->count; at++) {
        if (at->outcome != RESTORE_NEWER) continue;
        has_changed = true;
        query_add_row(&ledger->db);
        query_put_text(&ledger->db, announcement_sale_id(&at->announcement));
    }
    query_run(&ledger->db);
    if (has_changed) keep_workers_out(ledger);
}

static int compare_orders(const void *a, const void *b) {
    const struct restoration *left = *(struct restoration *const *)a,
                             *right = *(struct restoration *const *)b;
    int sign = order_id_compare(&left->announcement.order.id, &right->announcement.order.id);
    return sign != 0 ? sign : (left > right) - (left < right);
}

bool ledger_restore(struct ledger *ledger, struct restoration *restorations, size_t count) {
    struct batch batch = {restorations, count, .orders = alloc_zeroed(count, sizeof *batch.orders)};
    for (size_t i = 0; i < count; i++) {
        if (restorations[i].announcement.sale == NULL) batch.orders[batch.order_count++] = &restorations[i];
    }
    qsort(batch.orders, batch.order_count, sizeof *batch.orders, compare_orders);
    bool is_written = ledger_transact(ledger, restore, &batch);
    free(batch.orders);
    return is_written;
}

static void run_for_sale(struct db *db, const char *sql, const char *sale_id) {
    query_begin(db, sql);
    query_put_text(db, sale_id);
    query_run(db);
}

static void note_unfinished(struct ledger *ledger, void *sale_id) {
    query_begin(&ledger->db, NOTE_UNFINISHED);
    query_add_row(&ledger->db);
    query_put_text(&ledger->db, sale_id);
    query_run(&ledger->db);
    keep_workers_out(ledger);
}

bool ledger_note_unfinished(struct ledger *ledger, const char *sale_id) {
    return ledger_transact(ledger, note_unfinished, (void *)sale_id);
}

static void note_finished(struct ledger *ledger, void *sale_id) {
    run_for_sale(&ledger->db, "DELETE FROM unfinished_restores WHERE sale = $1", sale_id);
}

bool ledger_note_finished(struct ledger *ledger, const char *sale_id) {
    return ledger_transact(ledger, note_finished, (void *)sale_id);
}

static void next_unfinished(struct ledger *ledger, void *sale_id) {
    run_for_sale(&ledger->db, "SELECT min(sale) FROM unfinished_restores WHERE sale > $1", sale_id);
    if (query_fetch(&ledger->db)) query_get_string(&ledger->db, sale_id, NAME_SIZE);
}

bool ledger_next_unfinished(struct ledger *ledger, char sale_id[NAME_SIZE]) {
    return ledger_transact(ledger, next_unfinished, sale_id);
}

struct recount {
    const char *sale_id;
    enum recount_outcome *outcome;
};

static void recount(struct ledger *ledger, void *arg) {
    struct db *db = &ledger->db;
    const struct recount *recount = arg;
    db_script(db, "LOCK sales, orders IN EXCLUSIVE MODE"); /* Every writer begins with one of these. */
    const struct sale *sale = shelf_read(&ledger->shelf, db, recount->sale_id);
    *recount->outcome = RECOUNT_NO_SALE;
    if (sale == NULL) return;

    run_for_sale(db, counts_delete_sql, sale->id);
    query_begin(db, buyers_recount_sql);
    sales_put_span(db, sale);
    query_run(db);

    query_begin(db, items_recount_sql);
    sales_put_span(db, sale);
    sales_put_stocks(db, sale);
    *recount->outcome = query_run(db) > 0 ? RECOUNT_PASSES_STOCK : RECOUNT_DONE;

    query_begin(db, sales_place_sql);
    query_put_text(db, sale->id);
    query_put_bool(db, sale->archived);
    query_run(db);
}

bool ledger_recount(struct ledger *ledger, const char *sale_id, enum recount_outcome *outcome) {
    return ledger_transact(ledger, recount, &(struct recount){sale_id, outcome});
}
