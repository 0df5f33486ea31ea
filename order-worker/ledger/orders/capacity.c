#include "order-worker/ledger/orders/capacity.h"

#include "common/base/alloc.h"
#include "ledger_sql.h"
#include "order-worker/ledger/outbox/outbox.h"
#include "order-worker/ledger/sales/held_sales.h"

#include <stdlib.h>
#include <sys/param.h>

/* Sums over a transaction's orders for each buyer, item, or item of a buyer, sorted in the order in which
 * their rows must be locked. */
struct deltas {
    enum deltas_key { BY_BUYER = 1, BY_ITEM = 2, BY_BUYER_AND_ITEM = BY_BUYER | BY_ITEM } key;
    struct delta {
        const struct entry *entry; /* Any one of the entries with this key. */
        int64_t units, paid_units, orders, rejected, versions, waiting, served, serving;
    } * each;
    size_t count;
};

struct capacity {
    struct deltas buyers, holdings; /* Units held, where there is a limit. */
    struct deltas items;            /* Units available. */
};

static int compare(const void *a, const void *b, void *untyped_key) {
    const struct order *left = &((const struct delta *)a)->entry->order;
    const struct order *right = &((const struct delta *)b)->entry->order;
    enum deltas_key key = *(const enum deltas_key *)untyped_key;
    int sign = strcmp(left->sale, right->sale);
    if (sign == 0 && key & BY_BUYER) sign = memcmp(left->id.bytes, right->id.bytes, BUYER_TAG_BYTES);
    if (sign == 0 && key & BY_ITEM) sign = strcmp(left->sku, right->sku);
    return sign;
}

/* A zeroed delta for each key among the entries that are `wanted`. Free `each` afterwards. */
static struct deltas deltas_make(enum deltas_key key, const struct entry *entries, size_t count,
                                 bool (*wanted)(const struct entry *entry)) {
    struct delta *each = alloc_zeroed(count, sizeof *each);
    size_t found = 0, distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (wanted(&entries[i])) each[found++].entry = &entries[i];
    }
    qsort_r(each, found, sizeof *each, compare, &key);
    for (size_t i = 0; i < found; i++) {
        if (i == 0 || compare(&each[i - 1], &each[i], &key) != 0) each[distinct++] = each[i];
    }
    return (struct deltas){key, each, distinct};
}

static struct delta *deltas_find(const struct deltas *deltas, const struct entry *entry) {
    enum deltas_key key = deltas->key;
    for (size_t low = 0, high = deltas->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int sign = compare(&(struct delta){.entry = entry}, &deltas->each[middle], &key);
        if (sign == 0) return &deltas->each[middle];
        if (sign < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return NULL;
}

/* By how many units the transaction has changed what the order has in this count. */
static int64_t units_as(const struct entry *entry, enum holding holding) {
    int is = order_holding(&entry->order) == holding, was = entry->stored_holding == holding;
    return (is - was) * entry->order.quantity;
}

/* Toward the buyer's limits, which count the units of waiting orders too. */
static int64_t units_taken(const struct entry *entry) {
    return -units_as(entry, HOLDING_NOTHING);
}

static int64_t item_limit(const struct entry *entry) {
    const struct item *item = sale_find_item(entry->sale, entry->order.sku);
    return item != NULL ? item->per_buyer_limit : UNLIMITED;
}

static bool exceeds(int64_t units, int64_t limit) {
    return limit != UNLIMITED && units > limit;
}

static bool has_sale(const struct entry *entry) {
    return entry->sale != NULL;
}

static bool is_limited(const struct entry *entry) {
    return has_sale(entry) && (entry->sale->per_buyer_limit != UNLIMITED || item_limit(entry) != UNLIMITED);
}

static bool changes_buyer(const struct entry *entry) {
    return entry->stored_version == 0 || units_taken(entry) != 0;
}

static bool changes_item(const struct entry *entry) {
    return entry->order.version != entry->stored_version;
}

static bool takes_limited_item(const struct entry *entry) {
    return units_taken(entry) > 0 && item_limit(entry) != UNLIMITED;
}

static void put_buyers(struct db *db, const struct deltas *buyers, bool are_new) {
    for (const struct delta *delta = buyers->each; delta < buyers->each + buyers->count; delta++) {
        if (delta->entry->is_of_new_buyer != are_new) continue;
        query_add_row(db);
        query_put_text(db, delta->entry->order.sale);
        query_put_bytes(db, order_id_buyer_tag(&delta->entry->order.id));
        query_put_integer(db, delta->units);
        query_put_optional(db, delta->units > 0 ? delta->entry->sale->per_buyer_limit : UNLIMITED, UNLIMITED);
    }
    query_run(db);
}

/* If another transaction has inserted one of the new buyers first, this one fails and runs again. */
static void add_to_buyers(struct db *db, const struct deltas *buyers) {
    query_begin_copy(db, "COPY buyers (sale, tag, units, allowed) FROM STDIN (FORMAT binary)");
    put_buyers(db, buyers, true);
    query_begin(db, buyers_add_sql);
    put_buyers(db, buyers, false);
}

/* Selects a row for each delta: the units that its buyer holds in the sale, and of its item. The buyers must
 * be locked. */
static void select_held_units(struct db *db, const struct deltas *holdings) {
    query_begin(db, buyers_held_sql);
    for (const struct delta *delta = holdings->each; delta < holdings->each + holdings->count; delta++) {
        query_add_row(db);
        query_put_id_range(db, order_id_buyer_tag(&delta->entry->order.id));
        query_put_text(db, delta->entry->order.sale);
        query_put_text(db, delta->entry->order.sku);
    }
    query_run(db);
}

static void write_buyers(struct db *db, const struct entry *entries, size_t count) {
    struct deltas buyers = deltas_make(BY_BUYER, entries, count, changes_buyer);
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        if (changes_buyer(entry)) deltas_find(&buyers, entry)->units += units_taken(entry);
    }
    add_to_buyers(db, &buyers);
    free(buyers.each);
}

/* Few items have a limit of their own, and one may be set at any time. So it is checked against the orders,
 * where a constraint would cost every order another row. */
static void check_item_limits(struct db *db, const struct entry *entries, size_t count) {
    struct deltas holdings = deltas_make(BY_BUYER_AND_ITEM, entries, count, takes_limited_item);
    select_held_units(db, &holdings);
    for (const struct delta *delta = holdings.each; query_fetch(db); delta++) {
        query_get_integer(db);
        if (exceeds(query_get_integer(db), item_limit(delta->entry)))
            db_fail(db, DB_OVERFLOW, "an item's limit is passed");
    }
    free(holdings.each);
}

static void write_items(struct db *db, const struct entry *entries, size_t count) {
    struct deltas items = deltas_make(BY_ITEM, entries, count, changes_item);
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        if (!changes_item(entry)) continue;
        struct delta *delta = deltas_find(&items, entry);
        delta->units += units_as(entry, HOLDING_UNPAID);
        delta->paid_units += units_as(entry, HOLDING_PAID);
        delta->versions += entry->order.version - entry->stored_version;
        delta->waiting += units_as(entry, HOLDING_WAITING) / entry->order.quantity;
        if (entry->stored_holding == HOLDING_WAITING && order_was_served(&entry->order)) {
            delta->served += entry->order.quantity;
            delta->serving = MAX(delta->serving, entry->order.place);
        }
        if (entry->stored_version == 0)
            ++*(entry->order.status == ORDER_REJECTED ? &delta->rejected : &delta->orders);
    }
    query_begin(db, items_add_sql);
    for (const struct delta *delta = items.each; delta < items.each + items.count; delta++) {
        query_add_row(db);
        query_put_text(db, delta->entry->order.sale);
        query_put_text(db, delta->entry->order.sku);
        query_put_integer(db, delta->units);
        query_put_integer(db, delta->paid_units);
        query_put_integer(db, delta->orders);
        query_put_integer(db, delta->rejected);
        query_put_integer(db, delta->versions);
        query_put_integer(db, delta->waiting);
        query_put_integer(db, delta->served);
        query_put_integer(db, delta->serving);
    }
    if (query_run(db) < items.count) db_fail(db, DB_OVERFLOW, "an item has been dropped");
    free(items.each);
}

void write_orders_and_totals(struct txn *txn, const struct write_set *set) {
    const struct buffer *sales = &txn->changes.sales;
    if (sales->len == 0) return;
    for (size_t at = 0; at < sales->len; at += NAME_SIZE) fail_if_sale_held(txn, sales->data + at);
    write_set_write_orders(set, txn->db);
    outbox_add(txn, TO_ALL);
    write_buyers(txn->db, set->entries, set->count);
    check_item_limits(txn->db, set->entries, set->count);
    write_items(txn->db, set->entries, set->count);
}

struct capacity *capacity_lock(struct db *db, const struct entry *entries, size_t count) {
    struct capacity *capacity = alloc_zeroed(1, sizeof *capacity);
    capacity->buyers = deltas_make(BY_BUYER, entries, count, has_sale);
    capacity->holdings = deltas_make(BY_BUYER_AND_ITEM, entries, count, is_limited);
    capacity->items = deltas_make(BY_ITEM, entries, count, has_sale);
    add_to_buyers(db, &capacity->buyers); /* Adding nothing locks them, and makes those that are new. */

    select_held_units(db, &capacity->holdings);
    for (struct delta *delta = capacity->holdings.each; query_fetch(db); delta++) {
        deltas_find(&capacity->buyers, delta->entry)->units = query_get_integer(db);
        delta->units = query_get_integer(db);
    }

    query_begin(db, items_lock_sql);
    for (const struct delta *delta = capacity->items.each;
         delta < capacity->items.each + capacity->items.count; delta++) {
        query_add_row(db);
        query_put_text(db, delta->entry->order.sale);
        query_put_text(db, delta->entry->order.sku);
    }
    query_run(db);
    for (struct delta *delta = capacity->items.each; query_fetch(db); delta++)
        delta->units = query_get_integer(db);
    return capacity;
}

static void count_units(struct capacity *capacity, const struct entry *entry, enum holding holding,
                        int64_t units) {
    deltas_find(&capacity->buyers, entry)->units += units;
    if (is_limited(entry)) deltas_find(&capacity->holdings, entry)->units += units;
    if (holding != HOLDING_WAITING) deltas_find(&capacity->items, entry)->units -= units;
}

enum order_reason capacity_take(struct capacity *capacity, const struct entry *entry) {
    int64_t quantity = entry->order.quantity;
    if (is_limited(entry) &&
        (exceeds(deltas_find(&capacity->buyers, entry)->units + quantity, entry->sale->per_buyer_limit) ||
         exceeds(deltas_find(&capacity->holdings, entry)->units + quantity, item_limit(entry)))) {
        return REASON_LIMIT_REACHED;
    }
    enum holding holding = entry->order.status == ORDER_WAITING ? HOLDING_WAITING : HOLDING_UNPAID;
    bool fits = holding == HOLDING_WAITING ? sale_find_item(entry->sale, entry->order.sku) != NULL
                                           : quantity <= capacity_free_units(capacity, entry);
    if (!fits) return REASON_SOLD_OUT;
    count_units(capacity, entry, holding, quantity);
    return REASON_NONE;
}

int64_t capacity_free_units(const struct capacity *capacity, const struct entry *entry) {
    return deltas_find(&capacity->items, entry)->units;
}

void capacity_release(struct capacity *capacity, const struct entry *entry, enum holding holding) {
    count_units(capacity, entry, holding, -entry->order.quantity);
}

void capacity_free(struct capacity *capacity) {
    if (capacity == NULL) return;
    free(capacity->buyers.each);
    free(capacity->holdings.each);
    free(capacity->items.each);
    free(capacity);
}
