/* One blocking connection to PostgreSQL, on which no wait is unbounded.
 *
 * A failure is sticky: the rest of the transaction does nothing and reads no rows, and db_end reports it. So
 * the code between db_begin and db_end is a straight line. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#include <libpq-fe.h>
#include <stdatomic.h>

#define DB_MAX_PARAMS 16

/* Commits without waiting for the disk. For a change that is harmless to lose in a crash, such as a lease. */
#define DB_ASYNC_COMMIT "SET LOCAL synchronous_commit = off;"

/* For a transaction that takes one page of many rows. Left to guess how many match, the planner may read them
 * all and sort them, which makes working through them quadratic. */
#define DB_WALK_AN_INDEX                                                                                     \
    "SET LOCAL enable_sort = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_seqscan = off"

enum db_status {
    DB_OK,
    DB_OVERFLOW, /* More units than the stock or a limit allows. */
    DB_CONFLICT, /* Another transaction got there first: running this one again will do. */
    DB_FAILED,
    DB_UNKNOWN, /* The commit got no answer. */
};

struct db_param {
    Oid type;
    bool is_null;
    struct buffer bytes;
};

/* Start it zeroed, with `url` and `timeout_ms` set. */
struct db {
    const char *url;
    int64_t timeout_ms;

    /* These shape the next db_begin. */
    bool is_snapshot;      /* The transaction sees the database as it was at its start. */
    const char *questions; /* Boolean SQL expressions, each after a comma, or NULL. See db_answer. */

    PGconn *connection; /* Or NULL. */
    enum db_status status;
    struct error error;
    bool has_timed_out; /* By the server's own timeout. */
    bool is_read_only;  /* The last failure was that the server takes no writes. */
    int64_t extra_ms;   /* See db_allow_more_time. */
    int64_t now_ms;     /* When the transaction began, on PostgreSQL's clock. */

    const atomic_bool *gives_up; /* See db_run_alone. */

    /* The pending statement: see query.h. */
    const char *sql;
    bool is_plain; /* It takes no parameters. */
    struct db_param params[DB_MAX_PARAMS];
    int param_count, first_array, next_param;
    uint32_t array_len;
    struct buffer copy; /* All that a COPY reads. Empty for any other statement. */
    size_t copy_row;    /* Where its last row begins. */
    PGresult *result;
    int row, column;
};

/* A `check` for the setting. The error never repeats the text, which may hold a password. */
bool db_check_url(const char *url, struct error *error);

bool db_connect(struct db *db);
void db_disconnect(struct db *db);
void db_free(struct db *db);

void db_begin(struct db *db);

/* Right after db_begin: the answer to one of `questions`, which ride in its round trip. False after a
 * failure. */
bool db_answer(const struct db *db, int question);

/* Lets each of the transaction's remaining statements take this much longer. */
void db_allow_more_time(struct db *db, int64_t extra_ms);

/* Commits, or rolls back after a failure. */
enum db_status db_end(struct db *db);

/* Runs statements that take no parameters. Returns the number that the last one selects, or else 0. */
int64_t db_script(struct db *db, const char *sql);

/* After db_end: runs a statement that cannot be in a transaction, under the server's own timeouts. It hangs
 * up after `timeout_ms`, or once the optional `gives_up` is true. The server may then still finish the
 * statement. */
bool db_run_alone(struct db *db, const char *sql, int64_t timeout_ms, const atomic_bool *gives_up);

/* Runs the pending statement, with parameters and results in binary. */
void db_execute(struct db *db);

/* Fails the transaction, unless it has failed already. */
void db_fail(struct db *db, enum db_status status, const char *reason);
