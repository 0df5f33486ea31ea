/* The lines of a purchase or a refund: so many units of each of several items. */
#pragma once

#include "proto/values.h"

#define CART_MAX_LINES 20
#define ORDER_MAX_QUANTITY 1000000000 /* In all of an order's lines together. */

struct cart_line {
    char sku[SKU_SIZE];
    int64_t quantity, price;
};

/* No two lines have the same SKU. */
struct cart {
    size_t count;
    struct cart_line lines[CART_MAX_LINES];
};

/* Reads the required member `lines` of a request, each with a `sku` and a `quantity` that defaults to 1.
 * Lines of the same SKU are added up. */
bool cart_read(const struct json_object *object, int least_count, struct cart *cart);
