/* Checks the ledger against itself: a sale's stored counts beside the sums of its orders, at one moment. */
#pragma once

#include "order-worker/ledger/ledger.h"

struct sums {
    int64_t held, paid, versions, waiting, served;
};

static inline bool sums_equal(struct sums a, struct sums b) {
    return a.held == b.held && a.paid == b.paid && a.versions == b.versions && a.waiting == b.waiting &&
           a.served == b.served;
}

/* Start it zeroed, and clear it afterwards, even after a failure. */
struct sale_totals {
    struct sale *sale; /* NULL if there is none. */
    bool is_held;
    int64_t buyers_units;
    struct item_totals {
        char sku[SKU_SIZE];
        int64_t stock;
        struct sums counted, summed;
        int64_t waited_for; /* The units of its waiting orders. */
    } * items;              /* Every item that has a row or an order. */
    size_t item_count;
    char miscounted_quota[NAME_SIZE]; /* One whose row does not follow from the sale and its items, or empty.
                                       */
};

/* Walks all of the sale's orders. */
bool ledger_read_totals(struct ledger *ledger, const char *sale_id, struct sale_totals *totals);

bool totals_balance(const struct sale_totals *totals);
void totals_clear(struct sale_totals *totals);
