/* The part of the audit that goes order by order, and the list of problems that both parts add to. */
#pragma once

#include "order-worker/runtime/context.h"
#include "stock/summary.h"

#define MAX_LISTED_PROBLEMS 1000

/* Start it zeroed, and free `listed` at the end. */
struct findings {
    struct buffer listed; /* JSON objects, with commas between them. */
    int64_t problem_count;
    int64_t in_flight; /* Orders whose latest state is on its way between Redis and the ledger. */
};

/* `sku` and `order` may each be NULL. */
void findings_add(struct findings *findings, const char *code, const char *sku, const struct order_id *order,
                  const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Checks that each order in the ledger is coherent and, with `asks_redis`, that Redis has it too. */
bool audit_ledger_orders(struct context *context, const struct sale *sale, bool asks_redis,
                         struct findings *findings);

struct record_sums {
    struct stock_count items[SALE_MAX_ITEMS]; /* In the order of the sale's items. */
    bool has_carts;
};

/* Checks that each order in Redis equals the ledger's or is in flight. Adds the orders up in `sums`. */
bool audit_redis_orders(struct context *context, const struct stock_counts *counts, struct record_sums *sums,
                        struct findings *findings);
