#include "order-worker/ledger/room.h"

#include "ledger_sql.h"
#include "order-worker/ledger/order_rows.h"

#include <stdlib.h>

static int64_t units_as(const struct entry *entry, enum holding holding) {
    int is = order_holding(&entry->order) == holding, was = entry->stored_holding == holding;
    return (is - was) * entry->order.quantity;
}

static int64_t units_taken(const struct entry *entry) {
    return -units_as(entry, HOLDING_NOTHING);
}

static int64_t item_limit(const struct entry *entry) {
    const struct item *item = sale_find_item(entry->sale, entry->order.sku);
    return item != NULL ? item->per_buyer_limit : UNLIMITED;
}

static bool passes(int64_t units, int64_t limit) {
    return limit != UNLIMITED && units > limit;
}

static bool is_any(const struct entry *entry) {
    (void)entry;
    return true;
}

static bool is_limited(const struct entry *entry) {
    return entry->sale->per_buyer_limit != UNLIMITED || item_limit(entry) != UNLIMITED;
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

static void put_buyers(struct db *db, const struct tally *buyers, bool are_new) {
    for (const struct line *line = buyers->lines; line < buyers->lines + buyers->count; line++) {
        if (line->entry->is_of_new_buyer != are_new) continue;
        query_add_row(db);
        query_put_text(db, line->entry->order.sale);
        query_put_bytes(db, order_id_buyer_tag(&line->entry->order.id));
        query_put_integer(db, line->units);
        query_put_limit(db, line->units > 0 ? line->entry->sale->per_buyer_limit : UNLIMITED);
    }
    query_run(db);
}

/* If a new buyer has come in meanwhile, that is a conflict. */
static void add_to_buyers(struct db *db, const struct tally *buyers) {
    query_begin_copy(db, buyers_insert_sql);
    put_buyers(db, buyers, true);
    query_begin(db, buyers_add_sql);
    put_buyers(db, buyers, false);
}

/* A row for each line: the units held in the sale, and of the item. The buyers must be locked. */
static void ask_what_is_held(struct db *db, const struct tally *holdings) {
    query_begin(db, buyers_held_sql);
    for (const struct line *line = holdings->lines; line < holdings->lines + holdings->count; line++) {
        query_add_row(db);
        order_row_put_span(db, order_id_buyer_tag(&line->entry->order.id));
        query_put_text(db, line->entry->order.sale);
        query_put_text(db, line->entry->order.sku);
    }
    query_run(db);
}

static void settle_buyers(struct db *db, const struct entry *entries, size_t count) {
    struct tally buyers = tally_make(BY_BUYER, entries, count, changes_buyer);
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        if (changes_buyer(entry)) tally_find(&buyers, entry)->units += units_taken(entry);
    }
    add_to_buyers(db, &buyers);
    free(buyers.lines);
}

/* Few items have a limit of their own, and one may be set at any time. So it is checked against the orders,
 * where a constraint would cost every order another row. */
static void check_item_limits(struct db *db, const struct entry *entries, size_t count) {
    struct tally holdings = tally_make(BY_BUYER_AND_ITEM, entries, count, takes_limited_item);
    ask_what_is_held(db, &holdings);
    for (const struct line *line = holdings.lines; query_fetch(db); line++) {
        query_get_integer(db);
        if (passes(query_get_integer(db), item_limit(line->entry))) {
            db_fail(db, DB_OVERFLOW, "an item's limit is passed");
        }
    }
    free(holdings.lines);
}

static void settle_items(struct db *db, const struct entry *entries, size_t count) {
    struct tally items = tally_make(BY_ITEM, entries, count, changes_item);
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        if (!changes_item(entry)) continue;
        struct line *line = tally_find(&items, entry);
        line->units += units_as(entry, HOLDING_UNPAID);
        line->paid_units += units_as(entry, HOLDING_PAID);
        line->versions += entry->order.version - entry->stored_version;
        if (entry->stored_version == 0)
            ++*(entry->order.status == ORDER_REJECTED ? &line->rejected : &line->orders);
    }
    query_begin(db, items_add_sql);
    for (const struct line *line = items.lines; line < items.lines + items.count; line++) {
        query_add_row(db);
        query_put_text(db, line->entry->order.sale);
        query_put_text(db, line->entry->order.sku);
        query_put_integer(db, line->units);
        query_put_integer(db, line->paid_units);
        query_put_integer(db, line->orders);
        query_put_integer(db, line->rejected);
        query_put_integer(db, line->versions);
    }
    if (query_run(db) < items.count) db_fail(db, DB_OVERFLOW, "an item has been dropped");
    free(items.lines);
}

void room_settle(struct db *db, const struct entry *entries, size_t count) {
    settle_buyers(db, entries, count);
    check_item_limits(db, entries, count);
    settle_items(db, entries, count);
}

struct room room_lock(struct db *db, const struct entry *entries, size_t count) {
    struct room room = {
        .buyers = tally_make(BY_BUYER, entries, count, is_any),
        .holdings = tally_make(BY_BUYER_AND_ITEM, entries, count, is_limited),
        .items = tally_make(BY_ITEM, entries, count, is_any),
    };
    add_to_buyers(db, &room.buyers); /* Adding nothing locks them, and makes those that are new. */

    ask_what_is_held(db, &room.holdings);
    for (struct line *line = room.holdings.lines; query_fetch(db); line++) {
        tally_find(&room.buyers, line->entry)->units = query_get_integer(db);
        line->units = query_get_integer(db);
    }

    query_begin(db, items_lock_sql);
    for (const struct line *line = room.items.lines; line < room.items.lines + room.items.count; line++) {
        query_add_row(db);
        query_put_text(db, line->entry->order.sale);
        query_put_text(db, line->entry->order.sku);
    }
    query_run(db);
    for (struct line *line = room.items.lines; query_fetch(db); line++) line->units = query_get_integer(db);
    return room;
}

static void count_units(struct room *room, const struct entry *entry, int64_t units) {
    tally_find(&room->buyers, entry)->units += units;
    if (is_limited(entry)) tally_find(&room->holdings, entry)->units += units;
    tally_find(&room->items, entry)->units -= units;
}

enum order_reason room_take(struct room *room, const struct entry *entry) {
    int64_t quantity = entry->order.quantity;
    if (is_limited(entry) &&
        (passes(tally_find(&room->buyers, entry)->units + quantity, entry->sale->per_buyer_limit) ||
         passes(tally_find(&room->holdings, entry)->units + quantity, item_limit(entry)))) {
        return REASON_LIMIT_REACHED;
    }
    if (tally_find(&room->items, entry)->units < quantity) return REASON_SOLD_OUT;
    count_units(room, entry, quantity);
    return REASON_NONE;
}

void room_give_back(struct room *room, const struct entry *entry) {
    count_units(room, entry, -entry->order.quantity);
}

void room_free(struct room *room) {
    free(room->buyers.lines);
    free(room->holdings.lines);
    free(room->items.lines);
}
