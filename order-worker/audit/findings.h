/* What an audit has found so far. */
#pragma once

#include "proto/order.h"

#define MAX_LISTED_PROBLEMS 1000

/* Start it zeroed, and free `listed` at the end. */
struct findings {
    struct buffer listed; /* JSON objects, with commas between them. */
    int64_t problem_count;
    int64_t in_flight; /* Orders whose latest state is on its way from one side to the other. */
};

/* `sku` and `order` may each be NULL. */
void findings_add(struct findings *findings, const char *code, const char *sku, const struct order_id *order,
                  const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Writes members into a JSON object that is open. */
void findings_write(const struct findings *findings, struct buffer *out);
