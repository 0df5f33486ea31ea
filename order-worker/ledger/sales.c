#include "order-worker/ledger/sales.h"

#include "ledger_sql.h"
#include "order-worker/ledger/query.h"

#include <assert.h>

static struct sale *get_sale(struct db *db) {
    struct error why;
    struct sale *sale = sale_load(query_get_slice(db), &why);
    if (sale == NULL) db_fail(db, DB_FAILED, why.text);
    return sale;
}

struct sale *sales_read(struct db *db, const char *sale_id, bool locks) {
    query_begin(db, locks ? "SELECT document FROM sales WHERE id = $1 FOR UPDATE"
                          : "SELECT document FROM sales WHERE id = $1");
    query_put_text(db, sale_id);
    query_run(db);
    return query_fetch(db) ? get_sale(db) : NULL;
}

struct lookup {
    const char *sale_id;
    struct sale_report *report;
};

static void find_sale(struct ledger *ledger, void *arg) {
    const struct lookup *lookup = arg;
    sale_free(lookup->report->sale);
    lookup->report->sale = sales_read(&ledger->db, lookup->sale_id, false);
}

bool ledger_find_sale(struct ledger *ledger, const char *sale_id, struct sale_report *report) {
    return ledger_transact(ledger, find_sale, &(struct lookup){sale_id, report});
}

static void report_sale(struct ledger *ledger, void *arg) {
    struct db *db = &ledger->db;
    const struct lookup *lookup = arg;
    struct sale_report *report = lookup->report;
    sale_free(report->sale);
    memset(report, 0, sizeof *report);

    query_begin(db, sales_report_sql);
    query_put_text(db, lookup->sale_id);
    query_run(db);
    while (query_fetch(db)) {
        if (!query_get_bool(db)) {
            report->sale = get_sale(db);
            report->counts.buyers = query_get_integer(db);
            continue;
        }
        const struct item *item =
            report->sale ? sale_find_item(report->sale, query_get_slice(db).data) : NULL;
        if (item == NULL) continue;
        struct item_counts *counts = &report->counts.items[item - report->sale->items];
        counts->held = query_get_integer(db);
        counts->paid = query_get_integer(db);
    }
}

bool ledger_report_sale(struct ledger *ledger, const char *sale_id, struct sale_report *report) {
    return ledger_transact(ledger, report_sale, &(struct lookup){sale_id, report});
}

static void list_sales(struct ledger *ledger, void *arg) {
    struct db *db = &ledger->db;
    struct sale_ids *ids = arg;
    query_begin(db, sales_list_sql);
    query_put_text(db, ids->after);
    query_put_integer(db, (int64_t)ids->limit);
    query_put_bool(db, ids->are_live_only);
    query_run(db);
    for (ids->count = 0; query_fetch(db); ids->count++) query_get_string(db, ids->ids[ids->count], NAME_SIZE);
}

bool ledger_list_sales(struct ledger *ledger, struct sale_ids *ids) {
    assert(ids->limit <= SALE_IDS_MAX);
    return ledger_transact(ledger, list_sales, ids);
}
