#include "order-worker/ledger/orders/capacity.h"

#include "common/base/alloc.h"
#include "ledger_sql.h"
#include "order-worker/ledger/outbox/outbox.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "proto/quota.h"

#include <stdlib.h>
#include <sys/param.h>

/* One line of one of the transaction's orders. */
struct entry_line {
    const struct entry *entry;
    size_t index;
    const char *sku;
};

/* Sums over a transaction's orders for each buyer, item, or item of a buyer, sorted in the order in which
 * their rows must be locked. */
struct deltas {
    enum deltas_key { BY_BUYER = 1, BY_ITEM = 2, BY_BUYER_AND_ITEM = BY_BUYER | BY_ITEM } key;
    struct delta {
        struct entry_line line; /* Any one of those with this key. */
        int64_t units, paid_units, orders, rejected, versions, waiting, served, serving;
        struct quota_room *room; /* In `capacity`, for an item whose sale has quotas. */
    } * each;
    size_t count;
};

struct capacity {
    struct deltas buyers, holdings; /* Units held, where there is a limit. */
    struct deltas items;            /* Units available. */
};

static struct entry_line line_at(const struct entry *entry, size_t index) {
    return (struct entry_line){entry, index, order_line(&entry->order, index).sku};
}

/* The lines of all the entries. Free them afterwards. */
static struct entry_lines {
    struct entry_line *each;
    size_t count;
} list_lines(const struct entry *entries, size_t count) {
    struct entry_lines lines = {0};
    for (size_t i = 0; i < count; i++) lines.count += order_line_count(&entries[i].order);
    struct entry_line *next = lines.each = alloc_zeroed(lines.count, sizeof *lines.each);
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        for (size_t i = 0; i < order_line_count(&entry->order); i++) *next++ = line_at(entry, i);
    }
    return lines;
}

static int compare(const void *a, const void *b, void *untyped_key) {
    const struct entry_line *left = a, *right = b;
    enum deltas_key key = *(const enum deltas_key *)untyped_key;
    bool is_same_sale = left->entry->sale != NULL && left->entry->sale == right->entry->sale;
    int sign = is_same_sale ? 0 : strcmp(left->entry->order.sale, right->entry->order.sale);
    if (sign == 0 && key & BY_BUYER)
        sign = memcmp(left->entry->order.id.bytes, right->entry->order.id.bytes, BUYER_TAG_BYTES);
    if (sign == 0 && key & BY_ITEM) sign = strcmp(left->sku, right->sku);
    return sign;
}

/* A zeroed delta for each key among the lines that are `wanted`. Free `each` afterwards. */
static struct deltas deltas_make(enum deltas_key key, struct entry_lines lines,
                                 bool (*wanted)(const struct entry_line *line)) {
    struct entry_line *sorted = alloc_zeroed(lines.count, sizeof *sorted);
    size_t found = 0, distinct = 0;
    bool is_sorted = true; /* As a hot item's batch is, by every key. */
    for (const struct entry_line *line = lines.each; line < lines.each + lines.count; line++) {
        if (!wanted(line)) continue;
        is_sorted = is_sorted && (found == 0 || compare(&sorted[found - 1], line, &key) <= 0);
        sorted[found++] = *line;
    }
    if (!is_sorted) qsort_r(sorted, found, sizeof *sorted, compare, &key);
    for (size_t i = 0; i < found; i++) {
        if (i == 0 || compare(&sorted[i - 1], &sorted[i], &key) != 0) sorted[distinct++] = sorted[i];
    }
    struct deltas deltas = {key, alloc_zeroed(distinct, sizeof *deltas.each), distinct};
    for (size_t i = 0; i < distinct; i++) deltas.each[i].line = sorted[i];
    free(sorted);
    return deltas;
}

static struct delta *deltas_find(const struct deltas *deltas, const struct entry_line *line) {
    enum deltas_key key = deltas->key;
    for (size_t low = 0, high = deltas->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int sign = compare(line, &deltas->each[middle].line, &key);
        if (sign == 0) return &deltas->each[middle];
        if (sign < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return NULL;
}

static int64_t quantity_of(const struct entry_line *line) {
    return order_line(&line->entry->order, line->index).quantity;
}

/* By how many units the transaction has changed what the line has in this count. */
static int64_t units_as(const struct entry_line *line, enum holding holding) {
    const struct entry *entry = line->entry;
    int64_t quantity = quantity_of(line);
    int64_t has =
        order_holding(&entry->order) == holding ? quantity - entry->order.restocked.of[line->index] : 0;
    return has - (entry->stored_holding == holding ? quantity - entry->stored_restocked.of[line->index] : 0);
}

/* Toward the buyer's limits, which count the units of waiting orders too. */
static int64_t units_taken(const struct entry_line *line) {
    return units_as(line, HOLDING_UNPAID) + units_as(line, HOLDING_PAID) + units_as(line, HOLDING_WAITING);
}

static const struct item *item_of(const struct entry_line *line) {
    return sale_find_item(line->entry->sale, line->sku);
}

static int64_t item_limit(const struct entry_line *line) {
    const struct item *item = item_of(line);
    return item != NULL ? item->per_buyer_limit : UNLIMITED;
}

static bool has_sale(const struct entry_line *line) {
    return line->entry->sale != NULL;
}

static bool is_limited(const struct entry_line *line) {
    return has_sale(line) &&
           (line->entry->sale->per_buyer_limit != UNLIMITED || item_limit(line) != UNLIMITED);
}

static bool changes_buyer(const struct entry_line *line) {
    return line->entry->stored_version == 0 || units_taken(line) != 0;
}

/* The item of an order's first line counts its version. The sale may have dropped any other of a rejected
 * order. */
static bool changes_item(const struct entry_line *line) {
    const struct order *order = &line->entry->order;
    return order->version != line->entry->stored_version &&
           (line->index == 0 || order->status != ORDER_REJECTED);
}

static bool takes_limited_item(const struct entry_line *line) {
    return units_taken(line) > 0 && item_limit(line) != UNLIMITED;
}

static void put_buyers(struct db *db, const struct deltas *buyers, bool are_new) {
    for (const struct delta *delta = buyers->each; delta < buyers->each + buyers->count; delta++) {
        if (delta->line.entry->is_of_new_buyer != are_new) continue;
        query_add_row(db);
        query_put_text(db, delta->line.entry->order.sale);
        query_put_bytes(db, order_id_buyer_tag(&delta->line.entry->order.id));
        query_put_integer(db, delta->units);
        query_put_optional(db, delta->units > 0 ? delta->line.entry->sale->per_buyer_limit : UNLIMITED,
                           UNLIMITED);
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
        query_put_id_range(db, order_id_buyer_tag(&delta->line.entry->order.id));
        query_put_text(db, delta->line.entry->order.sale);
        query_put_text(db, delta->line.sku);
    }
    query_run(db);
}

static void write_buyers(struct db *db, struct entry_lines lines) {
    struct deltas buyers = deltas_make(BY_BUYER, lines, changes_buyer);
    for (const struct entry_line *line = lines.each; line < lines.each + lines.count; line++) {
        if (changes_buyer(line)) deltas_find(&buyers, line)->units += units_taken(line);
    }
    add_to_buyers(db, &buyers);
    free(buyers.each);
}

/* Few items have a limit of their own, and one may be set at any time. So it is checked against the orders,
 * where a constraint would cost every order another row. */
static void check_item_limits(struct db *db, struct entry_lines lines) {
    struct deltas holdings = deltas_make(BY_BUYER_AND_ITEM, lines, takes_limited_item);
    select_held_units(db, &holdings);
    for (const struct delta *delta = holdings.each; query_fetch(db); delta++) {
        query_get_integer(db);
        if (exceeds_limit(query_get_integer(db), item_limit(&delta->line)))
            db_fail(db, DB_OVERFLOW, "an item's limit is passed");
    }
    free(holdings.each);
}

static void count_line(struct delta *item, const struct entry_line *line) {
    const struct entry *entry = line->entry;
    const struct order *order = &entry->order;
    item->units += units_as(line, HOLDING_UNPAID);
    item->paid_units += units_as(line, HOLDING_PAID);
    if (entry->stored_version == 0) ++*(order->status == ORDER_REJECTED ? &item->rejected : &item->orders);
    if (line->index > 0) return;
    item->versions += order->version - entry->stored_version;
    item->waiting += (order->status == ORDER_WAITING) - (entry->stored_holding == HOLDING_WAITING);
    if (entry->stored_holding == HOLDING_WAITING && order_was_served(order)) {
        item->served += order->quantity;
        item->serving = MAX(item->serving, order->place);
    }
}

static void add_to_quotas(struct db *db, const struct deltas *items) {
    query_begin(db, quotas_add_sql);
    for (const struct delta *delta = items->each; delta < items->each + items->count; delta++) {
        if (delta->units + delta->paid_units == 0) continue;
        query_add_row(db);
        query_put_text(db, delta->line.entry->order.sale);
        query_put_text(db, delta->line.sku);
        query_put_integer(db, delta->units + delta->paid_units);
    }
    query_run(db);
}

/* An item's own row says whether it is in a quota, because an edit may have put it in one since the sale was
 * read. */
static void write_items(struct db *db, struct entry_lines lines) {
    struct deltas items = deltas_make(BY_ITEM, lines, changes_item);
    for (const struct entry_line *line = lines.each; line < lines.each + lines.count; line++) {
        if (changes_item(line)) count_line(deltas_find(&items, line), line);
    }
    query_begin(db, items_add_sql);
    for (const struct delta *delta = items.each; delta < items.each + items.count; delta++) {
        query_add_row(db);
        query_put_text(db, delta->line.entry->order.sale);
        query_put_text(db, delta->line.sku);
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
    bool has_quotas = false;
    while (query_fetch(db)) has_quotas |= query_get_bool(db);
    if (has_quotas) add_to_quotas(db, &items);
    free(items.each);
}

void write_orders_and_totals(struct txn *txn, const struct write_set *set) {
    const struct buffer *sales = &txn->changes.sales;
    if (sales->len == 0) return;
    for (size_t at = 0; at < sales->len; at += NAME_SIZE) fail_if_sale_held(txn, sales->data + at);
    write_set_write_orders(set, txn->db);
    outbox_add(txn, TO_ALL);
    struct entry_lines lines = list_lines(set->entries, set->count);
    write_buyers(txn->db, lines);
    check_item_limits(txn->db, lines);
    write_items(txn->db, lines);
    free(lines.each);
}

/* A quota that has just been removed has room for all. */
static struct quota_room *lock_quotas(struct db *db, const struct sale *sale) {
    if (sale->quota_count == 0) return NULL;
    struct quota_room *room = must(malloc(sizeof *room));
    for (size_t i = 0; i < sale->quota_count; i++) room->of[i] = SALE_MAX_UNITS;
    query_run_with(db, "SELECT id, stock - taken FROM quotas WHERE sale = $1 ORDER BY id FOR UPDATE",
                   sale->id);
    while (query_fetch(db)) {
        const struct quota *quota = quota_find(sale, query_get_slice(db).data);
        if (quota != NULL) room->of[quota - sale->quotas] = query_get_integer(db);
    }
    return room;
}

struct capacity *capacity_lock(struct db *db, const struct entry *entries, size_t count) {
    struct capacity *capacity = alloc_zeroed(1, sizeof *capacity);
    struct entry_lines lines = list_lines(entries, count);
    capacity->buyers = deltas_make(BY_BUYER, lines, has_sale);
    capacity->holdings = deltas_make(BY_BUYER_AND_ITEM, lines, is_limited);
    capacity->items = deltas_make(BY_ITEM, lines, has_sale);
    free(lines.each);
    add_to_buyers(db, &capacity->buyers); /* Adding nothing locks them, and makes those that are new. */

    select_held_units(db, &capacity->holdings);
    for (struct delta *delta = capacity->holdings.each; query_fetch(db); delta++) {
        deltas_find(&capacity->buyers, &delta->line)->units = query_get_integer(db);
        delta->units = query_get_integer(db);
    }

    query_begin(db, items_lock_sql);
    for (const struct delta *delta = capacity->items.each;
         delta < capacity->items.each + capacity->items.count; delta++) {
        query_add_row(db);
        query_put_text(db, delta->line.entry->order.sale);
        query_put_text(db, delta->line.sku);
    }
    query_run(db);
    for (struct delta *delta = capacity->items.each; query_fetch(db); delta++)
        delta->units = query_get_integer(db);

    for (size_t i = 0; i < capacity->items.count; i++) {
        struct delta *delta = &capacity->items.each[i];
        const struct sale *sale = delta->line.entry->sale;
        delta->room = i > 0 && delta[-1].line.entry->sale == sale ? delta[-1].room : lock_quotas(db, sale);
    }
    return capacity;
}

static void count_units(struct capacity *capacity, const struct entry_line *line, enum holding holding,
                        int sign) {
    int64_t units = sign * quantity_of(line);
    deltas_find(&capacity->buyers, line)->units += units;
    if (is_limited(line)) deltas_find(&capacity->holdings, line)->units += units;
    if (holding == HOLDING_WAITING) return;
    struct delta *stock = deltas_find(&capacity->items, line);
    stock->units -= units;
    if (item_of(line) != NULL) quota_room_take(stock->room, item_of(line), units);
}

static enum order_reason check_line(const struct capacity *capacity, const struct entry_line *line,
                                    enum holding holding) {
    int64_t quantity = quantity_of(line);
    if (is_limited(line) &&
        (exceeds_limit(deltas_find(&capacity->buyers, line)->units + quantity,
                       line->entry->sale->per_buyer_limit) ||
         exceeds_limit(deltas_find(&capacity->holdings, line)->units + quantity, item_limit(line)))) {
        return REASON_LIMIT_REACHED;
    }
    const struct item *item = item_of(line);
    const struct delta *stock = deltas_find(&capacity->items, line);
    bool fits = item != NULL && (holding == HOLDING_WAITING ||
                                 quantity <= quota_room_allows(stock->room, item, stock->units));
    return fits ? REASON_NONE : REASON_SOLD_OUT;
}

static void release_lines(struct capacity *capacity, const struct entry *entry, enum holding holding,
                          size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct entry_line line = line_at(entry, i);
        count_units(capacity, &line, holding, -1);
    }
}

enum order_reason capacity_take(struct capacity *capacity, const struct entry *entry) {
    enum holding holding = entry->order.status == ORDER_WAITING ? HOLDING_WAITING : HOLDING_UNPAID;
    for (size_t i = 0; i < order_line_count(&entry->order); i++) {
        struct entry_line line = line_at(entry, i);
        enum order_reason reason = check_line(capacity, &line, holding);
        if (reason != REASON_NONE) {
            release_lines(capacity, entry, holding, i);
            return reason;
        }
        count_units(capacity, &line, holding, 1);
    }
    return REASON_NONE;
}

void capacity_release(struct capacity *capacity, const struct entry *entry, enum holding holding) {
    release_lines(capacity, entry, holding, order_line_count(&entry->order));
}

void capacity_free(struct capacity *capacity) {
    if (capacity == NULL) return;
    const struct delta *items = capacity->items.each;
    for (size_t i = 0; i < capacity->items.count; i++) {
        if (i + 1 == capacity->items.count || items[i + 1].room != items[i].room) free(items[i].room);
    }
    free(capacity->buyers.each);
    free(capacity->holdings.each);
    free(capacity->items.each);
    free(capacity);
}
