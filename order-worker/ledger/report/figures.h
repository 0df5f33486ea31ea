/* The figures of a sale for its report. */
#pragma once

#include "proto/order.h"
#include "proto/sale.h"

/* For an item, `orders` are those that have a line of it. Amounts leave out adjustments. */
struct order_sums {
    int64_t orders, units, amount;
};

struct item_figures {
    struct order_sums by_status[ORDER_STATUS_COUNT];
    int64_t restocked;      /* Units. */
    int64_t sold_out_at_ms; /* When it first had no unit left, of today's stock and quotas. Or TIME_NONE. */
};

struct time_bucket {
    int64_t at_ms, orders, payments; /* Only the payments that bought an order count. */
};

/* Start it zeroed, with `sale_id` set, and clear it afterwards, even after a failure. */
struct sale_figures {
    const char *sale_id;
    struct sale *sale; /* NULL if there is none. */
    int64_t as_of_ms, buyers;
    int64_t first_order_ms; /* Or TIME_NONE. */

    struct order_sums by_status[ORDER_STATUS_COUNT];
    int64_t holds_by_status[ORDER_STATUS_COUNT]; /* The orders that have ever held their units. */
    struct item_figures *items;                  /* In the order of the sale's. */
    int64_t sold_out_at_ms;                      /* When all items first were, together. Or TIME_NONE. */

    int64_t received, refunded, owed, refunded_payments;
    int64_t timed_payments, median_pay_ms, p90_pay_ms, longest_pay_ms;

    int64_t bucket_seconds;
    struct time_bucket *buckets; /* Those that have anything, oldest first. */
    size_t bucket_count;
};
