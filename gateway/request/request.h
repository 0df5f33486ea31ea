/* One request to the buyer API, from its route to its answer. A route with more state embeds this struct as
 * its first member. Whatever a request waits for owns it, and then either calls `resume` or answers it.
 * Answering frees it. A buyer who hangs up cancels nothing: only the answer is dropped. */
#pragma once

#include "common/queue/queue.h"
#include "gateway/request/error_responses.h"
#include "gateway/request/quota.h"
#include "gateway/sale/id_filter.h"
#include "limiter/budget.h"

#define NO_STORE SLICE("Cache-Control: no-store\r\n")

/* The settings MAX_IN_FLIGHT, MAX_WAITERS and BUYER_LOOKUPS. */
struct request_limits {
    int64_t max_in_flight, max_waiters, buyer_lookups;
};

/* What the requests of one thread share. */
struct request_context {
    struct loop *loop;
    struct request_limits limits;
    struct sale_cache *sales;
    struct id_filter *id_filter;
    struct quotas *quotas;
    struct budget public_renewals; /* For the leases that requests with no buyer renew. */
    struct queue_writer *queues[LANE_COUNT];
    struct buffer body, headers; /* Scratch space for the answer or message being written. */
    bool is_draining;

    /* Each request is in one count. With several pools, each has its own, so that the requests which pile up
     * before a pool that hangs leave room for the others. */
    int64_t in_flight, in_pool[REDIS_MAX_POOLS], in_unknown_pool;
};

struct buyer_request;
typedef void request_step(struct buyer_request *request);

struct buyer_request {
    struct request_context *context;
    struct http_exchange *exchange;
    request_step *resume;
    int64_t arrived_us;
    int64_t queued_us; /* When its current wait for Redis began. */
    int64_t *counted_in;
    STAILQ_ENTRY(buyer_request) link;

    bool has_buyer, is_vip; /* From its token. */
    bool is_purchase;       /* Its outcome is counted in the metrics. */
    bool is_long_poll;      /* It is counted among its buyer's long polls. */
    bool has_paid_for_call; /* See request_charge_quota. */

    struct sale_waiter sale_waiter;
    struct cached_sale *sale; /* NULL until request_load_sale. */
    char buyer[BUYER_SIZE];   /* From its token. An order that Redis returns may have had its name erased. */
    struct order order;       /* The route fills in the sale's id. */
};

STAILQ_HEAD(request_list, buyer_request);

/* `size` is that of the route's own struct, whose other members are not initialised. */
struct buyer_request *request_new(struct request_context *context, struct http_exchange *exchange,
                                  int64_t arrived_us, size_t size);

void request_count_in(struct buyer_request *request, int64_t *count);
struct buyer_request *request_list_pop(struct request_list *list); /* NULL if the list is empty. */

/* Resumes the request, at once or later, with `sale` set and a lease that is good for it. Otherwise answers
 * 404, 410 or 503. What the lease points to is valid until `resume` returns, so call this again after any
 * wait. */
void request_load_sale(struct buyer_request *request, request_step *resume);

/* Once the sale is loaded: whether the buyer had no order at some moment since the request arrived, which was
 * when the lease was read. If that takes a newer lease, load the sale again. All who do so share one read. */
enum buyer_standing { BUYER_HAS_NO_ORDER, BUYER_MAY_HAVE_ORDER, BUYER_NEEDS_NEWER_LEASE };
enum buyer_standing request_find_buyer(struct buyer_request *request, const struct order_id *buyer);

enum lane request_lane(const struct buyer_request *request); /* Once the sale is loaded. */

/* Pays from the buyer's quota for calls that are about to be made. Returns 0, or else the milliseconds to
 * give to request_over_quota. */
int64_t request_take_quota(struct buyer_request *request, int64_t cost);
struct error_response request_over_quota(struct buyer_request *request, int64_t wait_ms);

/* Pays for one call that is made whatever the quota says. */
void request_charge_quota(struct buyer_request *request);

void request_answer_with(struct buyer_request *request, int status, struct slice headers, struct slice json);
void request_answer_json(struct buyer_request *request, int status, struct slice headers); /* Sends `body`. */
void request_answer_order(struct buyer_request *request, int status);
void request_answer_error(struct buyer_request *request, struct error_response error);
void request_refuse(struct buyer_request *request, enum problem_code code, const char *detail);
