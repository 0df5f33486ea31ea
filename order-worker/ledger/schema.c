#include "order-worker/ledger/schema.h"

#include "common/alloc.h"
#include "ledger_sql.h"
#include "order-worker/ledger/query.h"

/* Add to the end. A migration that has been released never changes. */
static const char *const migrations[] = {migration_1_sql};

bool schema_migrate(struct db *db) {
    db_begin(db);
    size_t version = (size_t)db_script(db, migration_lock_sql);
    if (version > COUNT_OF(migrations)) db_fail(db, DB_FAILED, "the schema is that of a later release");

    while (version < COUNT_OF(migrations)) {
        db_script(db, migrations[version++]);
        query_begin(db, "INSERT INTO seckill_migrations (version) VALUES ($1)");
        query_put_integer(db, (int64_t)version);
        query_run(db);
    }
    return db_end(db) == DB_OK;
}
