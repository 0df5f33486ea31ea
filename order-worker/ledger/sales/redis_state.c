#include "order-worker/ledger/sales/redis_state.h"

#include "common/base/alloc.h"
#include "ledger_sql.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "order-worker/ledger/sales/sales.h"

#include <stdlib.h>

struct claim_request {
    const char *sale_id;
    struct claim *claim;
};

static void claim_sale(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    const struct claim_request *request = arg;
    struct claim *claim = request->claim;
    sale_free(claim->sale);
    *claim = (struct claim){.is_held = sale_is_held(txn, request->sale_id)};
    if (claim->is_held) return;
    query_begin(
        db, "SELECT document, cached_at IS NOT NULL FROM sales WHERE id = $1 AND redis_pool = $2 FOR UPDATE");
    query_put_text(db, request->sale_id);
    query_put_text(db, txn->pool);
    query_run(db);
    if (!query_fetch(db)) return;
    claim->sale = sales_get(db);
    claim->was_cached = query_get_bool(db);
    if (claim->sale == NULL || claim->sale->archived) return;

    query_begin(db, "UPDATE sales SET cached_at = date_trunc('milliseconds', now()) WHERE id = $1");
    query_put_text(db, request->sale_id);
    query_run(db);
}

bool ledger_claim_sale(struct ledger *ledger, const char *sale_id, struct claim *claim) {
    return ledger_transact(ledger, claim_sale, &(struct claim_request){sale_id, claim});
}

struct summary_query {
    const char *after, *only;
    struct sale_summary *each;
    size_t limit, count;
};

static void read_sale_summaries(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct summary_query *query = arg;
    query_begin(db, sales_summary_sql);
    query_put_text(db, query->after);
    query_put_text(db, query->only);
    query_put_integer(db, (int64_t)query->limit);
    query_put_text(db, txn->pool);
    query_run(db);
    for (query->count = 0; query_fetch(db); query->count++) {
        struct sale_summary *summary = &query->each[query->count];
        query_get_string(db, summary->sale, sizeof summary->sale);
        summary->shards = (int)query_get_integer(db);
        summary->version = query_get_integer(db);
        summary->is_held = query_get_bool(db);
        summary->held = query_get_integer(db);
        summary->paid = query_get_integer(db);
        summary->versions = query_get_integer(db);
        summary->rejected = query_get_integer(db);
        summary->waiting = query_get_integer(db);
        summary->served = query_get_integer(db);
        summary->oldest_row = query_get_integer(db);
        summary->newest_row = query_get_integer(db);
    }
}

bool ledger_list_sale_summaries(struct ledger *ledger, struct sale_summaries *summaries) {
    struct summary_query query = {
        .after = summaries->after, .each = summaries->each, .limit = SALE_SUMMARIES_MAX};
    bool is_read = ledger_transact(ledger, read_sale_summaries, &query);
    summaries->count = is_read ? query.count : 0;
    if (!is_read) return false;
    const char *after = query.count == SALE_SUMMARIES_MAX ? summaries->each[SALE_SUMMARIES_MAX - 1].sale : "";
    return slice_copy(slice_of(after), summaries->after, NAME_SIZE);
}

bool ledger_find_sale_summary(struct ledger *ledger, const char *sale_id, struct sale_summary *summary) {
    *summary = (struct sale_summary){0};
    return ledger_transact(ledger, read_sale_summaries,
                           &(struct summary_query){"", sale_id, summary, .limit = 1});
}

static void take_snapshot(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct snapshot *snapshot = arg;
    read_sale_summaries(txn,
                        &(struct summary_query){"", snapshot->sale_id, &snapshot->sale_summary, .limit = 1});
    if (db->status != DB_OK || !snapshot->meanwhile(snapshot, snapshot->arg)) return;
    query_begin(db, versions_beyond_sql);
    for (size_t i = 0; i < snapshot->seen_count; i++) {
        query_add_row(db);
        query_put_id(db, &snapshot->seen[i].id);
        query_put_integer(db, snapshot->seen[i].version);
    }
    query_run(db);
    snapshot->versions_beyond = query_fetch(db) ? query_get_integer(db) : 0;
}

bool ledger_take_snapshot(struct ledger *ledger, struct snapshot *snapshot) {
    ledger->db.is_snapshot = true;
    bool is_taken = ledger_transact(ledger, take_snapshot, snapshot);
    ledger->db.is_snapshot = false;
    return is_taken;
}

struct id_list {
    char (*ids)[NAME_SIZE];
    size_t *count;
};

static void keep_unexpected_sales(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    const struct id_list *list = arg;
    query_begin(db, sales_nonresident_sql);
    query_put_text(db, txn->pool);
    for (size_t i = 0; i < *list->count; i++) {
        query_add_row(db);
        query_put_text(db, list->ids[i]);
    }
    query_run(db);
    for (*list->count = 0; query_fetch(db);) query_get_string(db, list->ids[(*list->count)++], NAME_SIZE);
}

bool ledger_keep_unexpected_sales(struct ledger *ledger, char (*sale_ids)[NAME_SIZE], size_t *count) {
    return *count == 0 || ledger_transact(ledger, keep_unexpected_sales, &(struct id_list){sale_ids, count});
}

static void list_evictions(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct evictions *evictions = arg;
    query_begin(db, sales_due_to_evict_sql);
    query_put_integer(db, evictions->retention_seconds);
    query_put_integer(db, EVICTIONS_MAX);
    query_put_text(db, txn->pool);
    query_run(db);
    for (evictions->count = 0; query_fetch(db); evictions->count++) {
        struct eviction *eviction = &evictions->each[evictions->count];
        query_get_string(db, eviction->sale, sizeof eviction->sale);
        eviction->shards = (int)query_get_integer(db);
        eviction->version = query_get_integer(db);
        eviction->cached_at_ms = query_get_time(db);
    }
}

bool ledger_list_evictions(struct ledger *ledger, struct evictions *evictions) {
    return ledger_transact(ledger, list_evictions, evictions);
}

static void evict_sale(struct txn *txn, void *arg) {
    const struct eviction *eviction = arg;
    query_begin(txn->db, "UPDATE sales SET cached_at = NULL WHERE id = $1 AND cached_at = $2");
    query_put_text(txn->db, eviction->sale);
    query_put_time(txn->db, eviction->cached_at_ms);
    query_run(txn->db);
}

bool ledger_evict_sale(struct ledger *ledger, struct eviction *eviction) {
    return ledger_transact(ledger, evict_sale, eviction);
}

struct search {
    const struct order_id *id;
    struct order_sales *sales;
};

static void find_order_sales(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    const struct search *search = arg;
    struct order_sales *sales = search->sales;
    query_begin(db, "SELECT id, redis_pool, shards FROM sales "
                    "WHERE cached_at IS NOT NULL AND substr(salt, 1, length($1)) = $1");
    query_put_bytes(db, slice_bytes(search->id->bytes, ORDER_ID_SALE_BYTES));
    free(sales->each);
    sales->each = alloc_zeroed(query_run(db), sizeof *sales->each);
    for (sales->count = 0; query_fetch(db); sales->count++) {
        struct order_sale *sale = &sales->each[sales->count];
        query_get_string(db, sale->id, sizeof sale->id);
        query_get_string(db, sale->redis_pool, sizeof sale->redis_pool);
        sale->shards = (int)query_get_integer(db);
    }
}

bool ledger_find_order_sales(struct ledger *ledger, const struct order_id *id, struct order_sales *sales) {
    return ledger_transact(ledger, find_order_sales, &(struct search){id, sales});
}
