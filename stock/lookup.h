/* Reads that change nothing. */
#pragma once

#include "stock/record.h"
#include "stock/stock.h"

#define STOCK_MAX_LISTED 1000

struct order_lookup {
    struct order *order; /* With its id and sale, and no payments. */
    bool found;
};

/* From 1 to STOCK_MAX_BATCH orders of one sale. */
struct order_lookups {
    struct order_lookup *each[STOCK_MAX_BATCH];
    size_t count;
};

void stock_find_orders(struct redis *redis, struct order_lookups *lookups, stock_done_cb *done, void *arg);

/* One buyer's latest STOCK_MAX_LISTED orders, oldest first. Free them with orders_free, even if not ok. */
struct order_list {
    char sale[NAME_SIZE];  /* Set this, */
    struct order_id buyer; /* and this, by order_id_begin. */
    struct order *orders;
    size_t count;
};

void stock_list_orders(struct redis *redis, struct order_list *list, stock_done_cb *done, void *arg);

struct stock_counts {
    const struct sale *sale;                  /* Set this. */
    struct stock_count items[SALE_MAX_ITEMS]; /* In the order of the sale's items. */
};

void stock_count_items(struct redis *redis, struct stock_counts *counts, stock_done_cb *done, void *arg);
