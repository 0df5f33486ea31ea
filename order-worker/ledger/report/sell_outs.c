#include "order-worker/ledger/report/sell_outs.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "proto/quota.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { STEP_COUNT = 1660 }; /* Enough for TIME_MAX. */

/* How an item's held and paid units changed in one step, and when the last of them was taken. */
struct step_takings {
    int64_t units, last_ms;
};

void sell_outs_add(struct sell_outs *sell_outs, const struct item *item, int64_t at_ms, int64_t units) {
    struct step_takings **steps = &sell_outs->steps[item - sell_outs->figures->sale->items];
    if (*steps == NULL) *steps = alloc_zeroed(STEP_COUNT, sizeof **steps);
    size_t index = (size_t)(50 * log((double)(1 + at_ms - sell_outs->figures->first_order_ms)));
    struct step_takings *step = &(*steps)[MIN(index, STEP_COUNT - 1)];
    step->units += units;
    if (units > 0) step->last_ms = MAX(step->last_ms, at_ms);
}

/* The units that are held or paid at one moment. */
struct takings {
    int64_t of_item[SALE_MAX_ITEMS];
    struct quota_room room;
};

static void note_sold_out(struct sale_figures *figures, const struct takings *takings, int64_t at_ms) {
    const struct sale *sale = figures->sale;
    bool are_all = true, is_any = false;
    for (size_t i = 0; i < sale->item_count; i++) {
        const struct item *item = &sale->items[i];
        if (item->stock == 0) continue;
        bool is_sold_out = quota_room_allows(&takings->room, item, item->stock - takings->of_item[i]) <= 0;
        if (is_sold_out && figures->items[i].sold_out_at_ms == TIME_NONE)
            figures->items[i].sold_out_at_ms = at_ms;
        are_all &= is_sold_out;
        is_any |= is_sold_out;
    }
    if (are_all && is_any && figures->sold_out_at_ms == TIME_NONE) figures->sold_out_at_ms = at_ms;
}

void sell_outs_finish(struct sell_outs *sell_outs) {
    const struct sale *sale = sell_outs->figures->sale;
    struct takings takings = {0};
    quota_room_fill(&takings.room, sale);
    for (size_t step = 0; step < STEP_COUNT; step++) {
        int64_t last_ms = 0;
        for (size_t i = 0; i < sale->item_count; i++) {
            if (sell_outs->steps[i] == NULL) continue;
            struct step_takings change = sell_outs->steps[i][step];
            takings.of_item[i] += change.units;
            quota_room_take(&takings.room, &sale->items[i], change.units);
            last_ms = MAX(last_ms, change.last_ms);
        }
        if (last_ms > 0) note_sold_out(sell_outs->figures, &takings, last_ms);
    }
    for (size_t i = 0; i < sale->item_count; i++) free(sell_outs->steps[i]);
}
