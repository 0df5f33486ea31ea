#include "order-worker/audit/line.h"

#include "common/base/alloc.h"
#include "order-worker/ledger/line/draws.h"
#include "order-worker/ledger/line/serving.h"

#include <inttypes.h>
#include <stdlib.h>

static bool check_turns(struct ledger *ledger, const struct sale *sale, struct findings *findings) {
    struct overtakings *found = alloc_zeroed(1, sizeof *found);
    found->sale = sale;
    bool is_read = ledger_find_overtakings(ledger, found);
    for (size_t i = 0; is_read && i < found->count; i++) {
        findings_add(findings, "overtaken", found->each[i].sku, NULL,
                     "place %" PRId64 " waits, and place %" PRId64 " was served with as many units or more",
                     found->each[i].waiting_place, found->each[i].served_place);
    }
    free(found);
    return is_read;
}

static bool check_draw(struct ledger *ledger, const struct sale *sale, struct findings *findings) {
    struct draw_check check = {.sale = sale};
    if (!ledger_check_draw(ledger, &check)) return false;
    if (check.has_wrong_list)
        findings_add(findings, "draw_differs", NULL, NULL, "the entries do not give the published list");
    if (check.wrong_places > 0) {
        findings_add(findings, "draw_differs", NULL, NULL,
                     "%" PRId64 " entries have another place than the draw gives them", check.wrong_places);
    }
    return true;
}

bool audit_line(struct ledger *ledger, const struct sale *sale, struct findings *findings) {
    bool has_list = sale->entry == ENTRY_DRAW && sale->draw.progress.state != DRAW_OPEN;
    return check_turns(ledger, sale, findings) && (!has_list || check_draw(ledger, sale, findings));
}
