#include "order-worker/ledger/ledger.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/config/risks.h"
#include "common/telemetry/fitness.h"
#include "common/telemetry/metrics.h"
#include "ledger_sql.h"
#include "order-worker/ledger/pg/schema.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define MAX_RUNS 5

enum { QUESTION_IS_VERIFIED, QUESTION_HAS_HELD_SALES }; /* See begin_questions.sql. */
enum { VERIFYING_PATIENCE_US = 2000000, VERIFYING_POLL_MS = 50, UNHURRIED_MS = 100 };

struct ledger_options ledger_configured = {.needs_verifying = true};

/* A process that has used the ledger and then finds the database empty must not make a new ledger in it: a
 * restore is probably on its way, and would collide with the new tables. */
static atomic_bool has_seen_schema;

const struct setting ledger_settings[] = {
    {"POSTGRES_URL", SETTING_TEXT, &ledger_configured.url, .secret = true, .check = db_check_url,
     .help = "Where the ledger is: postgresql://user:password@host:port/database, with any libpq options."},
    {"POSTGRES_TIMEOUT_MS", SETTING_INTEGER, &ledger_configured.timeout_ms, .fallback = "10000", .min = 100,
     .max = 3600000, .help = "How long a statement may take."},
    {0},
};

METRIC(order_changes, "seckill_order_changes_total", "Orders that came into each status.", METRIC_COUNTER,
       .label = "status", .values = order_status_names)
METRIC(reruns, "seckill_ledger_reruns_total", "Transactions run again after a conflict or an overflow.",
       METRIC_COUNTER, .label = NULL)

struct ledger *ledger_new(const struct ledger_options *options) {
    struct ledger *ledger = alloc_zeroed(1, sizeof *ledger);
    ledger->pool = "";
    ledger->db.url = options->url;
    ledger->db.timeout_ms = options->timeout_ms;
    ledger->options = *options;
    return ledger;
}

void ledger_free(struct ledger *ledger) {
    sale_cache_clear(&ledger->sale_cache);
    db_free(&ledger->db);
    free(ledger);
}

bool ledger_check_server(struct ledger *ledger) {
    struct db *db = &ledger->db;
    struct error fault;
    bool is_fit = true;
    if (db_connect(db)) {
        db_begin(db);
        if (db_script(db, "SELECT (current_setting('fsync') = 'off')::int") > 0) {
            is_fit = risk_check(RISK_POSTGRES_NO_FSYNC, &fault,
                                "fsync is off, so a power cut loses acknowledged payments: set fsync = on");
        }
        if (!is_fit) db_fail(db, DB_FAILED, fault.text);
        db_end(db);
    }
    if (!is_fit || db->is_read_only) fitness_report(SERVER_POSTGRES, "", db->error.text);
    if (db->status == DB_OK) fitness_report(SERVER_POSTGRES, "", NULL);
    return db->status == DB_OK;
}

static bool prepare_connection(struct ledger *ledger) {
    struct db *db = &ledger->db;
    const struct ledger_options *options = &ledger->options;
    db_begin(db);
    if (options->on_connect != NULL && !options->is_dry_run) options->on_connect(db);
    if (!options->is_rebuilding && db_script(db, "SELECT count(*) FROM unfinished_restores") > 0)
        db_fail(db, DB_FAILED, "the ledger is half rebuilt: let `seckill-worker replay` finish");
    return db_end(db) == DB_OK;
}

bool ledger_connect(struct ledger *ledger) {
    struct db *db = &ledger->db;
    sale_cache_clear(
        &ledger->sale_cache); /* A restored ledger may have other terms under the same version. */
    if (ledger_check_server(ledger) && schema_migrate(db, !has_seen_schema) && prepare_connection(ledger)) {
        has_seen_schema = true;
        return true;
    }
    db_disconnect(db);
    db->status = DB_FAILED;
    if (ledger->error_out != NULL) *ledger->error_out = db->error;
    return false;
}

static void begin_and_ask(struct txn *txn) {
    txn->db->questions = begin_questions_sql;
    db_begin(txn->db);
    txn->db->questions = NULL;
    txn->is_verified = db_answer(txn->db, QUESTION_IS_VERIFIED);
    txn->has_held_sales = db_answer(txn->db, QUESTION_HAS_HELD_SALES);
}

/* Verifying mostly takes under a second, so a connection waits for it once, and after that fails quickly. */
static void await_verifying(struct ledger *ledger) {
    struct db *db = &ledger->db;
    sale_cache_clear(&ledger->sale_cache);
    if (ledger->unverified_since_us == 0) ledger->unverified_since_us = clock_monotonic_us();
    while (db->status == DB_OK && !ledger->txn.is_verified) {
        if (clock_monotonic_us() - ledger->unverified_since_us > VERIFYING_PATIENCE_US) {
            db_fail(
                db, DB_FAILED,
                "the ledger has been restarted or restored, and is being checked against Redis and Kafka");
        } else if (db_end(db) == DB_OK) {
            clock_sleep_ms(VERIFYING_POLL_MS);
            begin_and_ask(&ledger->txn);
        }
    }
}

/* A connection that broke while idle shows only now, so it is replaced without failing the transaction. */
static bool begin(struct ledger *ledger) {
    struct txn *txn = &ledger->txn;
    begin_and_ask(txn);
    if (ledger->db.connection == NULL && ledger_connect(ledger)) begin_and_ask(txn);
    if (ledger->options.needs_verifying && !txn->is_verified && ledger->db.status == DB_OK)
        await_verifying(ledger);
    if (txn->is_verified) ledger->unverified_since_us = 0;
    return ledger->db.status == DB_OK;
}

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t count, hurried_count;
} commits = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0};

static void report_commit(const struct txn *txn) {
    const struct change_log *changes = &txn->changes;
    if (changes->bytes.len == 0) return;
    for (size_t i = 0; i < ORDER_STATUS_COUNT; i++) metric_add(&order_changes, i, changes->arrivals[i]);
    pthread_mutex_lock(&commits.lock);
    commits.count++;
    commits.hurried_count += !txn->is_unhurried;
    pthread_cond_broadcast(&commits.changed);
    pthread_mutex_unlock(&commits.lock);
}

/* Call with the lock held. */
static void await_commit(const uint64_t *count, uint64_t seen_count, int64_t timeout_ms) {
    struct timespec until = clock_deadline(timeout_ms);
    while (*count == seen_count &&
           pthread_cond_clockwait(&commits.changed, &commits.lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
}

void ledger_await_changes(int64_t timeout_ms) {
    static _Thread_local uint64_t seen_count, seen_hurried_count;
    pthread_mutex_lock(&commits.lock);
    await_commit(&commits.count, seen_count, timeout_ms);
    if (commits.count != seen_count) await_commit(&commits.hurried_count, seen_hurried_count, UNHURRIED_MS);
    seen_count = commits.count;
    seen_hurried_count = commits.hurried_count;
    pthread_mutex_unlock(&commits.lock);
}

/* After a timeout, ends any frozen worker's transaction that may have caused it. Keeps the failure. */
static void free_stuck_locks(struct db *db) {
    enum db_status status = db->status;
    struct error error = db->error;
    db_begin(db);
    query_begin(db, free_stuck_locks_sql);
    query_put_integer(db, db->timeout_ms / 2);
    query_run(db);
    db_end(db);
    db->status = status;
    db->error = error;
    db->has_timed_out = true;
}

bool ledger_transact(struct ledger *ledger, txn_operation *operation, void *arg) {
    struct db *db = &ledger->db;
    struct txn *txn = &ledger->txn;
    const struct ledger_options *options = &ledger->options;
    *txn = (struct txn){db,
                        &ledger->sale_cache,
                        .pool = ledger->pool,
                        .is_dry_run = options->is_dry_run,
                        .is_rebuilding = options->is_rebuilding,
                        .refuses_lost_sales = options->refuses_lost_sales};
    for (int runs = 1;; runs++) {
        if (begin(ledger)) operation(txn, arg);
        if (txn->is_dry_run) db_script(db, "ROLLBACK AND CHAIN");
        enum db_status status = db_end(db);
        if (status == DB_OK) report_commit(txn);
        change_log_clear(&txn->changes);
        if (db->has_timed_out) free_stuck_locks(db);
        if (status != DB_OK && ledger->error_out != NULL) *ledger->error_out = db->error;
        if ((status != DB_OVERFLOW && status != DB_CONFLICT) || runs == MAX_RUNS) return status == DB_OK;
        txn->is_rerun = true;
        txn->has_overflowed |= status == DB_OVERFLOW;
        metric_add(&reruns, 0, 1);
    }
}

const char *ledger_error(const struct ledger *ledger) {
    return ledger->db.error.text;
}

bool ledger_has_objected(const struct ledger *ledger) {
    const struct db *db = &ledger->db;
    return db->connection != NULL && ledger->txn.is_verified && !db->has_timed_out &&
           db->status != DB_UNKNOWN;
}

bool ledger_is_in_doubt(const struct ledger *ledger) {
    return ledger->db.status == DB_UNKNOWN;
}
