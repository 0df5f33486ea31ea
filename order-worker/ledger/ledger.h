/* A thread's connection to the ledger: PostgreSQL, which has the last word on every order. It runs
 * transactions, and knows none of the operations in orders/, sales/, outbox/ and recovery/.
 *
 * Each function that takes a ledger is one whole transaction, so no lock is held during a call to Redis or
 * Kafka. If it returns false, ledger_error says why. Writers lock orders, then buyers, then items, then
 * quotas. */
#pragma once

#include "common/config/settings.h"
#include "order-worker/ledger/txn/txn.h"

struct ledger_options {
    const char *url;
    int64_t timeout_ms;
    void (*on_connect)(struct db *db); /* Optional: runs in a transaction before a connection's first. */
    bool is_dry_run;                   /* Every transaction is rolled back. */
    bool is_rebuilding;                /* May use a half-rebuilt ledger, and change held sales. */
    bool needs_verifying;              /* Transactions fail in a ledger that is not verified. */
    bool refuses_lost_sales;           /* Looking up a held sale that the ledger lacks is a failure. */
};

extern const struct setting ledger_settings[]; /* Fills in ledger_configured. */
extern struct ledger_options ledger_configured;

struct ledger {
    /* The owner may change these between transactions. */
    struct ledger_options options;
    const char *pool;        /* The Redis pool that queries about Redis refer to. */
    struct error *error_out; /* If set, the reason for each failure is copied there. */

    struct db db;
    struct sale_cache sale_cache;
    struct txn txn;              /* The current or the latest one. */
    int64_t unverified_since_us; /* 0 while the ledger is verified. */
};

struct ledger *ledger_new(const struct ledger_options *options);
void ledger_free(struct ledger *ledger);

/* Connects afresh and checks that the server can keep the promises. Changes nothing. */
bool ledger_check_server(struct ledger *ledger);

/* Like ledger_check_server, and also migrates the schema. Transactions connect themselves when they must. */
bool ledger_connect(struct ledger *ledger);

/* Runs the operation and commits. After a conflict or an overflow it runs it again, up to five times. */
bool ledger_transact(struct ledger *ledger, txn_operation *operation, void *arg);

const char *ledger_error(const struct ledger *ledger);

/* Whether the transaction failed for what was in it, so that another may well succeed. */
bool ledger_has_objected(const struct ledger *ledger);

/* Whether the transaction that failed may have been committed all the same. */
bool ledger_is_in_doubt(const struct ledger *ledger);

/* Sleeps, but returns early if this process has committed a change since the thread's last call: at once, or
 * after 100 ms if all such transactions were unhurried. */
void ledger_await_changes(int64_t timeout_ms);
