#include "order-worker/ledger/sales/held_sales.h"

#include "ledger_sql.h"

static void read_incarnation(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct incarnation *incarnation = arg;
    /* A restored row may be of an earlier hold, and Redis may have opened the sale again since. */
    if (!txn->is_verified && txn->has_held_sales)
        db_script(db, "UPDATE held_sales SET is_closed = false WHERE is_closed");
    query_begin_plain(db, incarnation_read_sql);
    query_run(db);
    if (!query_fetch(db)) {
        db_fail(db, DB_FAILED, "the table `heartbeat` is empty: let the ledger's restore finish");
        return;
    }
    incarnation->complete_at_ms = query_get_time(db);
    query_get_string(db, incarnation->name, sizeof incarnation->name);
}

bool ledger_read_incarnation(struct ledger *ledger, struct incarnation *incarnation) {
    return ledger_transact(ledger, read_incarnation, incarnation);
}

static void mark_verified(struct txn *txn, void *arg) {
    query_begin(txn->db, incarnation_verified_sql);
    query_put_text(txn->db, ((const struct incarnation *)arg)->name);
    if (query_run(txn->db) == 0)
        db_fail(txn->db, DB_FAILED,
                "the ledger was restarted, restored or replayed while it was being checked");
}

bool ledger_mark_verified(struct ledger *ledger, struct incarnation *incarnation) {
    return ledger_transact(ledger, mark_verified, incarnation);
}

static void list_holds(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct held_sales *held = arg;
    held->total = 0;
    held->unclosed_count = 0;
    if (!txn->has_held_sales) return;
    held->total = db_script(db, "SELECT count(*) FROM held_sales");
    query_begin(db, "SELECT sale FROM held_sales WHERE NOT is_closed LIMIT $1");
    query_put_integer(db, HELD_SALES_MAX_LISTED);
    query_run(db);
    while (query_fetch(db)) query_get_string(db, held->unclosed[held->unclosed_count++], NAME_SIZE);
}

bool ledger_list_held_sales(struct ledger *ledger, struct held_sales *held) {
    return ledger_transact(ledger, list_holds, held);
}

static void note_holds_closed(struct txn *txn, void *arg) {
    const struct held_sales *held = arg;
    query_begin(txn->db, "UPDATE held_sales SET is_closed = true WHERE sale = ANY ($1)");
    for (size_t i = 0; i < held->unclosed_count; i++) {
        query_add_row(txn->db);
        query_put_text(txn->db, held->unclosed[i]);
    }
    query_run(txn->db);
}

bool ledger_note_held_sales_closed(struct ledger *ledger, struct held_sales *held) {
    return ledger_transact(ledger, note_holds_closed, held);
}

static void read_held_requests(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct held_requests *page = arg;
    while (page->count > 0) order_clear(&page->each[--page->count].order);
    query_begin(db, "SELECT id, request FROM held_requests WHERE sale = $1 AND id > $2 ORDER BY id LIMIT $3");
    query_put_text(db, page->sale_id);
    query_put_integer(db, page->after);
    query_put_integer(db, HELD_REQUESTS_PAGE);
    query_run(db);
    for (; query_fetch(db); page->count++) {
        struct error why;
        page->after = query_get_integer(db);
        if (!order_request_parse(query_get_slice(db), &page->each[page->count], &why))
            db_fail(db, DB_FAILED, why.text);
    }
}

bool ledger_read_held_requests(struct ledger *ledger, struct held_requests *page) {
    return ledger_transact(ledger, read_held_requests, page);
}

bool sale_is_held(struct txn *txn, const char *sale_id) {
    if (!txn->has_held_sales || txn->is_rebuilding) return false;
    query_begin(txn->db, "SELECT true FROM held_sales WHERE sale = $1");
    query_put_text(txn->db, sale_id);
    return query_run(txn->db) > 0;
}

void fail_if_sale_held(struct txn *txn, const char *sale_id) {
    if (!sale_is_held(txn, sale_id)) return;
    struct error why;
    error_set(&why, "the sale %s is held, as the ledger has lost changes to it: " HOW_TO_RELEASE, sale_id);
    db_fail(txn->db, DB_FAILED, why.text);
    txn->has_met_held_sale = true;
}

void fail_if_sale_lost(struct txn *txn, const char *sale_id) {
    if (txn->refuses_lost_sales) fail_if_sale_held(txn, sale_id);
}

void put_parked_request(struct db *db, const struct order_request *request) {
    struct buffer scratch = {0};
    query_add_row(db);
    query_put_text(db, request->order.sale);
    query_put_bytes(db, order_request_write(request->type, &request->order, &request->trace, &scratch).value);
    buffer_free(&scratch);
}
