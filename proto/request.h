/* The purchases and cancels that gateways send to workers through the queue. They may arrive in any order and
 * any number of times: each carries the whole purchase, so a cancel can overtake its purchase. */
#pragma once

#include "proto/order.h"
#include "proto/sale.h"
#include "proto/topics.h"
#include "proto/trace.h"

/* How long a gateway has, from sending a reservation to Redis, to get Kafka's acknowledgement. After that,
 * publishing it is the worker's job. */
#define PURCHASE_DEADLINE_MS 3000

enum request_type { REQUEST_PURCHASE, REQUEST_CANCEL };

struct order_request {
    enum request_type type;
    struct order order; /* At version 0. */
    struct trace trace;
};

struct request_message {
    struct slice key, value;
};

/* The message points into `scratch`, whose contents it replaces. Its key is "sale/buyer". `trace` may be
 * NULL. */
struct request_message order_request_write(enum request_type type, const struct order *order,
                                           const struct trace *trace, struct buffer *scratch);

/* Ignores unknown members, so that members can be added within a format version. After success, clear the
 * order. */
bool order_request_parse(struct slice text, struct order_request *request, struct error *error);
