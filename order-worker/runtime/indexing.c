#include "order-worker/runtime/indexing.h"

#include "common/base/clock.h"
#include "common/telemetry/log.h"
#include "order-worker/ledger/pg/indexes.h"
#include "order-worker/ledger/pg/schema.h"
#include "order-worker/runtime/job.h"

enum { POLL_MS = 500 };

static void claim(struct txn *txn, void *next) {
    indexes_claim_step(txn->db, next);
}

static bool advance(struct ledger *ledger, struct index_step *next, const atomic_bool *gives_up) {
    if (!ledger_transact(ledger, claim, next)) return false;
    if (next->statement[0] == '\0') return true;
    log_info("building an index", "index", next->name, "statement", next->statement);
    if (db_run_alone(&ledger->db, next->statement, SCHEMA_TIMEOUT_MS, gives_up)) return true;
    return error_set(ledger->error_out, "cannot build the index %s: %s", next->name, ledger_error(ledger));
}

bool indexing_finish(struct ledger *ledger) {
    for (struct index_step next; advance(ledger, &next, NULL);) {
        if (next.name == NULL) return true;
        if (next.statement[0] == '\0') clock_sleep_ms(POLL_MS);
    }
    return false;
}

/* A worker is ready without the indexes, and stops without waiting for one. */
static enum step step(struct context *context, void *state) {
    (void)state;
    if (!context->is_worker_ready) return STEP_IDLE;
    struct index_step next;
    if (advance(context->ledger, &next, context->is_stopping))
        return next.name == NULL ? STEP_UNUSED : next.statement[0] != '\0' ? STEP_BUSY : STEP_IDLE;
    return *context->is_stopping ? STEP_IDLE : STEP_FAILED;
}

/* It never ends, since a restored dump may lack them again. */
const struct job index_job = {THREADS_ONE, .step = step, .idle_ms = POLL_MS};
