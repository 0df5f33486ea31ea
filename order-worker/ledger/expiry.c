#include "order-worker/ledger/expiry.h"

#include "ledger_sql.h"
#include "order-worker/ledger/query.h"
#include "proto/transition.h"

static void expire(struct ledger *ledger, void *arg) {
    struct draft *draft = &ledger->draft;
    query_begin(&ledger->db, orders_lock_overdue_sql);
    query_put_integer(&ledger->db, EXPIRY_BATCH);
    draft_load(draft, &ledger->db, 0);
    for (size_t i = 0; i < draft->count; i++) {
        struct order *order = &draft->entries[i].order;
        draft_note(draft, order, order_expire(order, ledger->db.now_ms));
    }
    *(size_t *)arg = draft->count;
}

bool ledger_expire(struct ledger *ledger, size_t *count) {
    return ledger_transact(ledger, expire, count);
}
