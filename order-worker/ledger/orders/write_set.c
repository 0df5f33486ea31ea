#include "order-worker/ledger/orders/write_set.h"

#include "common/base/alloc.h"
#include "ledger_sql.h"
#include "order-worker/ledger/orders/orders.h"

#include <stdlib.h>

struct write_set write_set_load(struct db *db, size_t extra) {
    struct write_set set = {.entries = alloc_zeroed(query_run(db) + extra, sizeof *set.entries)};
    while (query_fetch(db)) {
        struct entry *entry = &set.entries[set.count++];
        order_row_get(db, &entry->order);
        entry->stored_version = entry->order.version;
        entry->stored_holding = order_holding(&entry->order);
        entry->stored_restocked = entry->order.restocked;
    }
    set.loaded_count = set.count;
    return set;
}

/* Most buyers are new. One search of `buyers` then saves searching for their orders, and lets their own rows
 * go in by COPY. */
static void find_new_buyers(struct db *db, const struct order_id *ids, size_t count, bool *are_new) {
    query_begin(db,
                "SELECT DISTINCT tag FROM buyers WHERE tag = ANY (ARRAY(SELECT unnest($1))) ORDER BY tag");
    for (size_t i = 0; i < count; i++) {
        query_add_row(db);
        query_put_bytes(db, order_id_buyer_tag(&ids[i]));
    }
    query_run(db);
    for (size_t i = 0; query_fetch(db);) {
        struct slice known = query_get_slice(db);
        for (int sign; i < count && (sign = memcmp(ids[i].bytes, known.data, known.len)) <= 0; i++)
            are_new[i] = sign != 0;
    }
}

struct write_set write_set_lock(struct txn *txn, const struct order_id *ids, size_t count,
                                bool *are_new_buyers) {
    memset(are_new_buyers, !txn->is_rerun, count);
    if (!txn->is_rerun) find_new_buyers(txn->db, ids, count, are_new_buyers);
    query_begin(txn->db, orders_lock_sql);
    for (size_t i = 0; i < count; i++) {
        if (are_new_buyers[i]) continue;
        query_add_row(txn->db);
        query_put_id(txn->db, &ids[i]);
    }
    return write_set_load(txn->db, count);
}

static struct write_set lock_by_ids(struct db *db, const char *sql, const struct order_id *ids,
                                    size_t count) {
    query_begin(db, sql);
    for (size_t i = 0; i < count; i++) {
        query_add_row(db);
        query_put_id(db, &ids[i]);
    }
    return write_set_load(db, 0);
}

struct write_set write_set_lock_known(struct db *db, const struct order_id *ids, size_t count) {
    return lock_by_ids(db, orders_lock_sql, ids, count);
}

struct write_set write_set_lock_free(struct db *db, const struct order_id *ids, size_t count) {
    return lock_by_ids(db, orders_lock_free_sql, ids, count);
}

struct write_set write_set_lock_found(struct db *db) {
    size_t count = query_run(db);
    struct order_id *ids = alloc_zeroed(count, sizeof *ids);
    for (struct order_id *id = ids; query_fetch(db); id++) query_get_id(db, id);
    struct write_set set = write_set_lock_known(db, ids, count);
    free(ids);
    return set;
}

static int compare_id_to_entry(const void *id, const void *entry) {
    return order_id_compare(id, &((const struct entry *)entry)->order.id);
}

struct entry *write_set_find(const struct write_set *set, const struct order_id *id) {
    return bsearch(id, set->entries, set->loaded_count, sizeof *set->entries, compare_id_to_entry);
}

struct entry *write_set_entry(struct write_set *set, const struct order_id *id) {
    for (; set->next_loaded < set->loaded_count; set->next_loaded++) {
        struct entry *loaded = &set->entries[set->next_loaded];
        int sign = order_id_compare(&loaded->order.id, id);
        if (sign == 0) return loaded;
        if (sign > 0) break;
    }
    bool is_latest =
        set->count > set->loaded_count && order_id_compare(&set->entries[set->count - 1].order.id, id) == 0;
    if (!is_latest) set->entries[set->count++].order.id = *id;
    return &set->entries[set->count - 1];
}

static void write_orders(const struct write_set *set, struct db *db, bool are_new) {
    if (are_new) {
        query_begin_copy(db, orders_insert_sql);
    } else {
        query_begin(db, orders_update_sql);
    }
    for (size_t i = 0; i < set->count; i++) {
        const struct entry *entry = &set->entries[i];
        if (entry->order.version == entry->stored_version || (entry->stored_version == 0) != are_new)
            continue;
        query_add_row(db);
        query_put_id(db, &entry->order.id);
        if (are_new) order_row_put_purchase(db, &entry->order);
        order_row_put_state(db, &entry->order);
        if (!are_new) query_put_text(db, order_is_erased(&entry->order) ? entry->order.buyer : NULL);
    }
    query_run(db);
}

void write_set_write_orders(const struct write_set *set, struct db *db) {
    write_orders(set, db, false);
    write_orders(set, db, true);
}

void write_set_free(struct write_set *set) {
    for (size_t i = 0; i < set->count; i++) order_clear(&set->entries[i].order);
    free(set->entries);
}
