#include "order-worker/ledger/sales/totals.h"

#include "common/base/alloc.h"
#include "ledger_sql.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "order-worker/ledger/sales/sales.h"

#include <stdlib.h>

struct reading {
    const char *sale_id;
    struct sale_totals *totals;
};

static struct sums get_sums(struct db *db) {
    struct sums sums;
    sums.held = query_get_integer(db);
    sums.paid = query_get_integer(db);
    sums.versions = query_get_integer(db);
    sums.waiting = query_get_integer(db);
    sums.served = query_get_integer(db);
    return sums;
}

static void read_totals(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    const struct reading *reading = arg;
    struct sale_totals *totals = reading->totals;
    totals_clear(totals);
    totals->is_held = sale_is_held(txn, reading->sale_id);
    const struct sale *sale = sale_cache_read(txn->sales, db, reading->sale_id);
    if (sale == NULL) return;

    query_begin(db, sales_totals_sql);
    sales_put_order_sums(db, sale);
    totals->items = alloc_zeroed(query_run(db), sizeof *totals->items);
    while (query_fetch(db)) {
        if (!query_get_bool(db)) {
            totals->sale = sales_get(db);
            totals->buyers_units = query_get_integer(db);
            continue;
        }
        struct item_totals *item = &totals->items[totals->item_count++];
        query_get_string(db, item->sku, sizeof item->sku);
        item->stock = query_get_integer(db);
        item->counted = get_sums(db);
        item->summed = get_sums(db);
        item->waited_for = query_get_integer(db);
    }
    query_run_with(db, quotas_differ_sql, sale->id);
    if (query_fetch(db)) query_get_string(db, totals->miscounted_quota, NAME_SIZE);
}

bool ledger_read_totals(struct ledger *ledger, const char *sale_id, struct sale_totals *totals) {
    return ledger_transact(ledger, read_totals, &(struct reading){sale_id, totals});
}

bool totals_balance(const struct sale_totals *totals) {
    for (size_t i = 0; i < totals->item_count; i++) {
        if (!sums_equal(totals->items[i].counted, totals->items[i].summed)) return false;
    }
    return true;
}

void totals_clear(struct sale_totals *totals) {
    sale_free(totals->sale);
    free(totals->items);
    *totals = (struct sale_totals){0};
}
