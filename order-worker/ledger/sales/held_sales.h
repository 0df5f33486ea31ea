/* Keeps a ledger that has gone back in time from selling a unit twice.
 *
 * An incarnation of the database lasts until it is restarted, failed over or restored. Workers run no
 * transaction in a new one until it is verified: compared with Redis and seckill_events (see
 * replay/verify.h). If the ledger has lost changes to a sale, the sale is held: the ledger refuses every
 * change to it, and parks its requests, until a replay has restored it. */
#pragma once

#include "order-worker/ledger/ledger.h"
#include "proto/request.h"

#define HOW_TO_RELEASE "stop the workers, and run `seckill-worker replay`"

struct incarnation {
    char name[160];
    int64_t complete_at_ms; /* The ledger has every change whose event is older. Or TIME_NONE. */
};

bool ledger_read_incarnation(struct ledger *ledger, struct incarnation *incarnation);

/* Fails if another incarnation has begun since it was read. */
bool ledger_mark_verified(struct ledger *ledger, struct incarnation *incarnation);

#define HELD_SALES_MAX_LISTED 256

struct held_sales {
    int64_t total;
    char unclosed[HELD_SALES_MAX_LISTED][NAME_SIZE]; /* Held sales that Redis may still be selling. */
    size_t unclosed_count;
};

bool ledger_list_held_sales(struct ledger *ledger, struct held_sales *held);
bool ledger_note_held_sales_closed(struct ledger *ledger, struct held_sales *held);

/* The requests that were parked for a sale, a page at a time. Start it zeroed, with the sale set. Each read
 * clears the orders of the page before; clear those of the last yourself. */
#define HELD_REQUESTS_PAGE 1000

struct held_requests {
    const char *sale_id;
    int64_t after;
    struct order_request each[HELD_REQUESTS_PAGE];
    size_t count;
};

bool ledger_read_held_requests(struct ledger *ledger, struct held_requests *page);

/* Whether a sale is held. Always false during a rebuild. */
bool sale_is_held(struct txn *txn, const char *sale_id);

/* Fails the transaction if the sale is held. */
void fail_if_sale_held(struct txn *txn, const char *sale_id);

/* For a lookup that has not found the sale. See the ledger's `refuses_lost_sales`. */
void fail_if_sale_lost(struct txn *txn, const char *sale_id);

/* Adds a row to a statement that was begun as PARK_REQUESTS. */
#define PARK_REQUESTS "INSERT INTO held_requests (sale, request) SELECT unnest($1), unnest($2)"
void put_parked_request(struct db *db, const struct order_request *request);
