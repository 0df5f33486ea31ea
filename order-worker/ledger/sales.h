/* Reading sales. */
#pragma once

#include "order-worker/ledger/ledger.h"

#define NO_SUCH_SALE "there is no such sale"

/* Start it zeroed, and free the sale afterwards, even after a failure. */
struct sale_report {
    struct sale *sale; /* NULL if there is none. */
    struct sale_counts counts;
};

/* Leaves the counts alone, which cost a walk over the sale's buyers. */
bool ledger_find_sale(struct ledger *ledger, const char *sale_id, struct sale_report *report);
bool ledger_report_sale(struct ledger *ledger, const char *sale_id, struct sale_report *report);

#define SALE_IDS_MAX 1001

struct sale_ids {
    char after[NAME_SIZE]; /* Set these three. */
    size_t limit;
    bool are_live_only; /* Leaves out those that ended over an hour ago. */

    char ids[SALE_IDS_MAX][NAME_SIZE]; /* Sorted. */
    size_t count;
};

bool ledger_list_sales(struct ledger *ledger, struct sale_ids *ids);

/* For use inside a transaction. Free the sale; NULL if there is none. */
struct sale *sales_read(struct db *db, const char *sale_id, bool locks);
