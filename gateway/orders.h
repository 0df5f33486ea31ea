/* A buyer's own orders: list, get and cancel. */
#pragma once

#include "gateway/inquiry.h"

struct listing {
    struct visit visit;
    struct order_list list;
};

void orders_list(struct visit *visit, const struct http_request *request);   /* A struct listing. */
void orders_get(struct visit *visit, const struct http_request *request);    /* A struct inquiry. */
void orders_cancel(struct visit *visit, const struct http_request *request); /* A struct inquiry. */
