#include "order-worker/ledger/orders/entries.h"

#include "common/base/alloc.h"
#include "ledger_sql.h"
#include "order-worker/ledger/pg/query.h"
#include "order-worker/ledger/sales/draw_steps.h"

#include <stdlib.h>

static int compare_sales(const void *a, const void *b) {
    return strcmp((*(struct entry *const *)a)->order.sale, (*(struct entry *const *)b)->order.sale);
}

static int compare_turns(const void *a, const void *b) {
    const struct order *left = &(*(struct entry *const *)a)->order,
                       *right = &(*(struct entry *const *)b)->order;
    int sign = strcmp(left->sku, right->sku);
    if (sign == 0)
        sign = (left->created_at_ms > right->created_at_ms) - (left->created_at_ms < right->created_at_ms);
    return sign != 0 ? sign : order_id_compare(&left->id, &right->id);
}

/* Where the run of entries for the same item ends. */
static size_t end_of_item(struct entry *const *entries, size_t count, size_t first) {
    size_t end = first + 1;
    while (end < count && strcmp(entries[end]->order.sku, entries[first]->order.sku) == 0) end++;
    return end;
}

void line_take_places(struct db *db, struct entry **entries, size_t count, int64_t *places) {
    if (count == 0) return;
    qsort(entries, count, sizeof *entries, compare_turns);
    query_begin(db, lines_extend_sql);
    query_put_text(db, entries[0]->order.sale);
    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_item(entries, count, first);
        query_add_row(db);
        query_put_text(db, entries[first]->order.sku);
        query_put_integer(db, (int64_t)(end - first));
    }
    query_run(db);
    for (size_t first = 0, end; query_fetch(db); first = end) {
        end = end_of_item(entries, count, first);
        int64_t last_place = query_get_integer(db);
        for (size_t i = end; i-- > first;) places[i] = last_place--;
    }
}

/* Reorders `entries`, which are of one sale. */
static void admit(struct db *db, struct entry **entries, size_t count, enum draw_step step) {
    size_t new_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (entries[i]->stored_version != 0) continue;
        if (step != DRAW_STEP_OPEN) entries[i]->order.tier = TIER_NONE;
        entries[new_count++] = entries[i];
    }
    if (step != DRAW_STEP_PLACED) return;
    int64_t *places = alloc_zeroed(new_count, sizeof *places);
    line_take_places(db, entries, new_count, places);
    for (size_t i = 0; i < new_count; i++) entries[i]->order.place = places[i];
    free(places);
}

void line_prepare_entries(struct db *db, struct entry *entries, size_t count) {
    struct entry **waiting = alloc_zeroed(count, sizeof *waiting);
    size_t waiting_count = 0;
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        if (entry->order.status == ORDER_WAITING && entry->sale != NULL) waiting[waiting_count++] = entry;
    }
    qsort(waiting, waiting_count, sizeof *waiting, compare_sales);
    for (size_t first = 0, end; first < waiting_count; first = end) {
        const struct sale *sale = waiting[first]->sale;
        enum draw_step step = sale->entry == ENTRY_DRAW ? draw_step_hold(db, sale->id) : DRAW_STEP_PLACED;
        for (end = first; end < waiting_count && waiting[end]->sale == sale; end++)
            waiting[end]->is_draw_open = step == DRAW_STEP_OPEN;
        admit(db, waiting + first, end - first, step);
    }
    free(waiting);
}

void line_leave_open_draw(struct entry *entry) {
    if (entry->order.status == ORDER_WAITING && entry->is_draw_open) entry->order.tier = TIER_NONE;
}

bool line_keeps_units_from(struct db *db, const struct order *order) {
    query_begin(db, line_keeps_units_sql);
    query_put_text(db, order->sale);
    for (size_t i = 0; i < order_line_count(order); i++) {
        query_add_row(db);
        query_put_text(db, order_line(order, i).sku);
    }
    return query_run(db) > 0;
}
