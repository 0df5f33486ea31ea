/* The state of a purchase. purchase.c makes every decision; the other files here only do its I/O. */
#pragma once

#include "gateway/purchase/input.h"
#include "gateway/request/request.h"
#include "limiter/limiter.h"

/* What a purchase is waiting for. */
enum purchase_phase {
    PURCHASE_ARRIVED,
    PURCHASE_LOADING_SALE,   /* A lease on the sale. */
    PURCHASE_ADMITTING,      /* Redis, to apply rate limits that several shards share. */
    PURCHASE_RESERVING,      /* Redis, to apply any other rate limits and take the units. */
    PURCHASE_RATE_LIMITED,   /* A lease that is new enough to tell whether the buyer already has an order. */
    PURCHASE_LOOKING_UP,     /* Redis, to find the order of an earlier purchase with the same key. */
    PURCHASE_DELAYED,        /* Its turn in a leaky bucket. */
    PURCHASE_AWAITING_UNITS, /* A worker, to move units from another shard. */
    PURCHASE_PUBLISHING,     /* The queue's acknowledgement. */
    PURCHASE_REFUSED,        /* Nothing: it is answered with `refusal`. */
    PURCHASE_ORDERED,        /* Nothing: it is answered with its order. */
};

struct purchase {
    struct buyer_request request;
    struct purchase_context *context;
    enum purchase_phase phase;
    struct purchase_input input;
    enum repeat_only_reason repeat_only;
    int shard;
    int64_t first_arrived_us; /* After a delay, the request's own time is when the delay ended. */

    struct admission admission;
    bool is_admitted;            /* The rate limits have counted it, and must not do so again. */
    bool is_limited_from_memory; /* The admission's verdict is one that the thread remembered. */
    struct reservation reservation;
    bool is_published;
    struct error_response refusal;

    struct timer *delay_timer;
    int64_t delay_ends_us;
    int64_t short_since_us; /* When its shard was first found short of units, or 0. */

    /* The buyer's verified login token. Which of its claims matters is known only once the sale is loaded. */
    size_t login_len;
    char login[];
};

/* What the purchases of one thread share. */
struct purchase_context {
    struct parsed_body last_body;
    struct batches *batches;
    int64_t delayed_count;
};

static inline struct purchase *purchase_of(struct buyer_request *request) {
    return (struct purchase *)request;
}
