#include "common/base/alloc.h"
#include "support/ledgers.h"

TEST_LEDGER_SUITE(db);

Test(db, a_later_releases_schema_is_refused) {
    cr_assert(ledger_connect(test_ledger));
    test_sql("INSERT INTO seckill_migrations (version) VALUES (999)");

    cr_expect_not(ledger_connect(test_ledger));
    cr_expect_str_eq(ledger_error(test_ledger), "PostgreSQL: the schema is that of a later release");
}

Test(db, the_constraints_hold_against_any_writer) {
    static const char *const statements[] = {"UPDATE items SET paid = stock", "UPDATE buyers SET units = 2"};
    test_sale->per_buyer_limit = 1;
    test_sale->items->stock = 5;
    test_ledger_define();
    TAKE(PURCHASE(test_order(1, "k", 0, 1)));

    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        db_begin(&test_ledger->db);
        db_script(&test_ledger->db, statements[i]);
        cr_expect_eq(db_end(&test_ledger->db), DB_OVERFLOW, "%s", statements[i]);
    }
}

Test(db, a_slow_statement_fails_and_the_connection_goes_on) {
    cr_assert(ledger_connect(test_ledger));
    struct db *db = &test_ledger->db;
    db->timeout_ms = 1000;
    db_begin(db);
    db_script(db, "SELECT pg_sleep(50)");
    cr_expect_eq(db_end(db), DB_FAILED);

    db->timeout_ms = TEST_TIMEOUT_SECONDS * 1000;
    test_ledger_open(1, 1);
}

Test(db, a_connection_lost_while_idle_is_replaced_unseen) {
    cr_assert(ledger_connect(test_ledger));
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT pg_terminate_backend(%d, 30000)::int",
                  PQbackendPID(test_ledger->db.connection));
    cr_assert_eq(test_sql(buffer_string(&sql)), 1);
    buffer_free(&sql);

    test_ledger_open(1, 1);
}

Test(db, a_url_whose_password_spills_is_refused_without_being_shown) {
    struct error error;
    cr_expect(db_check_url("postgresql://u:p%2Fq@db:5432/shop?sslmode=require", &error));
    cr_expect_not(db_check_url("postgresql://u:top/secret@db/shop", &error));
    cr_expect_not(db_check_url("postgresql://u:top@secret@db/shop", &error));
    cr_expect_null(strstr(error.text, "secret"));
}

Test(db, a_worker_that_freezes_in_mid_statement_loses_its_locks) {
    enum { MORE_THAN_SOCKETS_HOLD = 64 << 20 };
    test_ledger_open(1, 10);
    struct ledger *frozen = test_ledger_new();
    cr_assert(ledger_connect(frozen));
    db_begin(&frozen->db);
    db_script(&frozen->db, "SELECT 1 FROM items FOR UPDATE");
    const char *value = alloc_zeroed(1, MORE_THAN_SOCKETS_HOLD);
    PQsendQueryParams(frozen->db.connection, "SELECT $1::bytea", 1, NULL, &value,
                      &(int){MORE_THAN_SOCKETS_HOLD}, &(int){1}, 0);

    test_ledger->db.timeout_ms = 1000;
    struct incoming_request incoming = PURCHASE(test_order(1, "k", 0, 1));
    cr_expect_not(consume_requests(test_ledger, &incoming, 1));
    cr_expect(test_ledger->db.has_timed_out, "the caller must be able to tell a timeout from a refusal");
    while (!consume_requests(test_ledger, &incoming, 1)) continue;
    ledger_free(frozen);
    free((void *)value);
}
