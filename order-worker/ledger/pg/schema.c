#include "order-worker/ledger/pg/schema.h"

#include "common/base/alloc.h"
#include "ledger_sql.h"
#include "order-worker/ledger/pg/query.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum { MIGRATION_TIMEOUT_MS = 600000 }; /* A migration may build an index over all orders. */

/* Add to the end. A migration that has been released never changes. */
static const char *const migrations[] = {migration_1_sql, migration_2_sql, migration_3_sql, migration_4_sql};

/* Takes the lock under which the schema may change. */
static size_t read_version(struct db *db, bool may_create) {
    size_t version = (size_t)db_script(db, migration_lock_sql);
    if (version > COUNT_OF(migrations)) db_fail(db, DB_FAILED, "the schema is that of a later release");
    if (version == 0 && !may_create) {
        db_fail(db, DB_FAILED,
                "the ledger has become empty: restore a backup, or stop the workers and run `seckill-worker "
                "replay`");
    }
    if (version > 0 && db_script(db, schema_lacking_sql))
        db_fail(db, DB_FAILED, "the ledger lacks a primary key or a trigger: let its restore finish");
    return version;
}

static bool apply_missing(struct db *db, bool may_create) {
    int64_t timeout_ms = db->timeout_ms;
    db->timeout_ms = MAX(timeout_ms, MIGRATION_TIMEOUT_MS);
    db_begin(db);
    char idle_timeout[96]; /* A worker that freezes here loses its locks as soon as anywhere else. */
    snprintf(idle_timeout, sizeof idle_timeout, "SET LOCAL idle_in_transaction_session_timeout = %" PRId64,
             timeout_ms / 2);
    db_script(db, idle_timeout);
    for (size_t version = read_version(db, may_create); version < COUNT_OF(migrations);) {
        db_script(db, migrations[version++]);
        query_begin(db, "INSERT INTO seckill_migrations (version) VALUES ($1)");
        query_put_integer(db, (int64_t)version);
        query_run(db);
    }
    bool is_done = db_end(db) == DB_OK;
    db->timeout_ms = timeout_ms;
    return is_done;
}

bool schema_migrate(struct db *db, bool may_create) {
    db_begin(db);
    size_t version = read_version(db, may_create);
    return db_end(db) == DB_OK && (version == COUNT_OF(migrations) || apply_missing(db, may_create));
}
