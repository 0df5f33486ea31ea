/* The messages on the lanes' topics. They may arrive in any order and any number of times: each carries the
 * whole purchase, so a cancel can overtake it. */
#pragma once

#include "proto/lane.h"
#include "proto/order.h"

#define DEAD_LETTERS_TOPIC "seckill_requests_dlq"

/* By lane, and NULL-terminated. */
extern const char *const request_topics[];
extern const char *const worker_groups[];

/* How long a gateway has, from sending a reservation to Redis, to get Kafka's acknowledgement. After that,
 * publishing it is the worker's job. */
#define PURCHASE_DEADLINE_MS 3000

enum request_type { REQUEST_PURCHASE, REQUEST_CANCEL };

struct request {
    enum request_type type;
    struct order order; /* Queued. */
};

struct request_message {
    struct slice key, value;
};

/* The message points into `scratch`, whose contents it replaces. Its key is "sale/buyer". */
struct request_message request_write(enum request_type type, const struct order *order,
                                     struct buffer *scratch);

/* Members that it does not know are ignored, so that they can be added within a version. */
bool request_parse(struct slice text, struct request *request, struct error *error);
