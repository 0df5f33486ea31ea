#include "order-worker/ledger/sales/draw_steps.h"

#include "ledger_sql.h"
#include "order-worker/ledger/pg/query.h"

const char *const draw_step_names[] = {"open", "sealed", "closed", "drawn", "ranked", "placed", NULL};

/* An advisory lock is granted in turn, where a row's would go to new sharers for as long as they came. */
enum draw_step draw_step_hold(struct db *db, const char *sale_id) {
    query_run_with(db, "SELECT pg_advisory_xact_lock_shared(hashtext('seckill draw'), hashtext($1))",
                   sale_id);
    query_run_with(db, "SELECT step FROM draws WHERE sale = $1", sale_id);
    return query_fetch(db) ? (enum draw_step)query_get_choice(db, draw_step_names) : DRAW_STEP_PLACED;
}

void draw_step_exclude_entries(struct db *db, const char *sale_id) {
    query_run_with(db, "SELECT pg_advisory_xact_lock(hashtext('seckill draw'), hashtext($1))", sale_id);
}

void draw_step_move(struct db *db, const char *sale_id, enum draw_step from, enum draw_step to) {
    query_begin(db, "UPDATE draws SET step = $3 WHERE sale = $1 AND step = $2");
    query_put_text(db, sale_id);
    query_put_text(db, draw_step_names[from]);
    query_put_text(db, draw_step_names[to]);
    query_run(db);
}

void draw_step_restart(struct db *db, const struct sale *sale) {
    query_run_with(db, draw_forget_sql, sale->id);
    if (sale->entry != ENTRY_DRAW) return;
    query_begin(db, "INSERT INTO draws (sale, closes_at, step) VALUES ($1, $2, $3)");
    query_put_text(db, sale->id);
    query_put_time(db, sale->draw.closes_at_ms);
    query_put_text(
        db, draw_step_names[sale->draw.progress.state == DRAW_OPEN ? DRAW_STEP_OPEN : DRAW_STEP_SEALED]);
    query_run(db);
}
