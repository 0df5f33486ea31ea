#include "gateway/request/request.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/json/write.h"
#include "common/telemetry/metrics.h"
#include "proto/order_json.h"

#include <stdlib.h>

enum { PUBLIC_MAX_AGE_US = 1000000 }; /* As in the public sale's Cache-Control. */

static const struct budget_rule public_renewal_rule = {.per_second = 200, .burst = 200};

METRIC(purchases, "seckill_purchases_total", "Purchases, by how they were answered.", METRIC_COUNTER,
       .label = "outcome", .values = outcome_names)
METRIC(purchase_time, "seckill_purchase_duration_seconds", "From a purchase's arrival to its 202 or 200.",
       METRIC_DURATIONS, .label = NULL)
METRIC(over_quota, "seckill_buyer_quota_refusals_total",
       "Requests refused because their buyer makes too many lookups or long polls.", METRIC_COUNTER,
       .label = NULL)

struct buyer_request *request_new(struct request_context *context, struct http_exchange *exchange,
                                  int64_t arrived_us, size_t size) {
    struct buyer_request *request = must(malloc(size)); /* Zeroing it all would slow every refusal. */
    request->context = context;
    request->exchange = exchange;
    request->arrived_us = request->queued_us = arrived_us;
    request->counted_in = &context->in_flight;
    request->has_buyer = request->is_vip = request->is_purchase = false;
    request->is_long_poll = request->has_paid_for_call = false;
    request->sale_waiter = (struct sale_waiter){.sale_id = request->order.sale};
    request->sale = NULL;
    request->order.cart = NULL;
    order_set_queued(&request->order, 0);
    context->in_flight++;
    return request;
}

void request_count_in(struct buyer_request *request, int64_t *count) {
    --*request->counted_in;
    request->counted_in = count;
    ++*count;
}

struct buyer_request *request_list_pop(struct request_list *list) {
    struct buyer_request *request = STAILQ_FIRST(list);
    if (request != NULL) STAILQ_REMOVE_HEAD(list, link);
    return request;
}

/* Loading the sale. */

static void on_lease(struct sale_waiter *waiter, enum sale_answer answer) {
    struct buyer_request *request = CONTAINER_OF(waiter, struct buyer_request, sale_waiter);
    if (answer == SALE_FOUND) {
        request->resume(request);
    } else {
        request_answer_error(request, error_for_sale(answer));
    }
}

static void await_lease(struct buyer_request *request, struct cached_sale *sale) {
    struct request_context *context = request->context;
    struct sale_waiter *waiter = &request->sale_waiter;
    if (request->sale == NULL) sale->users++;
    request->sale = sale;

    if (redis_pool_count() > 1) {
        bool is_located = sale->lease.sale != NULL;
        request_count_in(request, is_located ? &context->in_pool[sale->pool] : &context->in_unknown_pool);
        if (*request->counted_in > context->limits.max_in_flight) {
            request_answer_error(request, error_for_sale(SALE_CANNOT_WAIT));
            return;
        }
    }

    /* A client who goes round many sales would keep all their leases fresh at Redis's cost. So a buyer pays
     * for each renewal, and once the budget for the public is spent, a lease of up to a second's age has to
     * do. */
    if (sale_is_due_for_renewal(sale, waiter->arrived_us)) {
        if (request->has_buyer) request_charge_quota(request);
        if (request->has_buyer ||
            budget_take(&context->public_renewals, public_renewal_rule, 1, waiter->arrived_us) ||
            waiter->arrived_us - sale->lease.read_us >= PUBLIC_MAX_AGE_US) {
            sale_renew(sale);
        } else {
            waiter->arrived_us = sale->lease.read_us;
        }
    }
    waiter->done = on_lease;
    sale_await_lease(sale, waiter);
}

static void on_id_checked(struct sale_waiter *waiter, enum sale_answer answer) {
    struct buyer_request *request = CONTAINER_OF(waiter, struct buyer_request, sale_waiter);
    request_count_in(request, &request->context->in_flight);
    if (answer == SALE_FOUND) {
        await_lease(request, sale_cache_add(request->context->sales, waiter->sale_id));
    } else {
        request_answer_error(request, error_for_sale(answer));
    }
}

void request_load_sale(struct buyer_request *request, request_step *resume) {
    struct request_context *context = request->context;
    request->resume = resume;
    request->sale_waiter.arrived_us = request->arrived_us;
    struct cached_sale *sale =
        request->sale != NULL ? request->sale : sale_cache_find(context->sales, request->order.sale);
    if (sale != NULL && (sale == request->sale || !sale->is_unlisted)) {
        await_lease(request, sale);
        return;
    }
    /* Requests that wait for the filter are counted apart, to leave room for the buyers of real sales. */
    request->sale_waiter.done = on_id_checked;
    bool may_wait = context->in_unknown_pool < context->limits.max_in_flight;
    if (id_filter_check(context->id_filter, &request->sale_waiter, may_wait))
        request_count_in(request, &context->in_unknown_pool);
}

enum buyer_standing request_find_buyer(struct buyer_request *request, const struct order_id *buyer) {
    struct lease *lease = &request->sale->lease;
    enum winner_answer winner = lease_find_winner(lease, buyer);
    lease->wants_winners = true;
    if (winner == WINNER_LIKELY) return BUYER_MAY_HAVE_ORDER;
    if (lease->read_us > request->arrived_us)
        return winner == WINNER_NO ? BUYER_HAS_NO_ORDER : BUYER_MAY_HAVE_ORDER;
    request->sale_waiter.read_after_us = request->arrived_us;
    request->sale_waiter.is_patient = true;
    return BUYER_NEEDS_NEWER_LEASE;
}

enum lane request_lane(const struct buyer_request *request) {
    return request->is_vip && request->sale->lease.sale->vip.is_offered ? LANE_VIP : LANE_ORDINARY;
}

/* The buyer's quota. */

int64_t request_take_quota(struct buyer_request *request, int64_t cost) {
    /* Paying for a lease's renewal must not cost the request its own lookup. */
    if (request->has_paid_for_call) quota_refund(request->context->quotas, request->buyer, 1);
    request->has_paid_for_call = false;
    return quota_take(request->context->quotas, request->buyer, cost);
}

struct error_response request_over_quota(struct buyer_request *request, int64_t wait_ms) {
    metric_add(&over_quota, 0, 1);
    return error_rate_limited(SCOPE_BUYER, wait_ms, &request->context->headers);
}

void request_charge_quota(struct buyer_request *request) {
    request->has_paid_for_call = quota_take(request->context->quotas, request->buyer, 1) == 0;
}

/* Answering. */

static void answer_and_free(struct buyer_request *request, const struct http_response *response) {
    http_respond(request->exchange, response);
    --*request->counted_in;
    if (request->is_long_poll) quota_count_polls(request->context->quotas, request->buyer, -1);
    if (request->sale != NULL) request->sale->users--;
    order_clear(&request->order);
    free(request);
}

static void count_purchase(const struct buyer_request *request, enum outcome outcome) {
    metric_add(&purchases, outcome, 1);
    if (request->sale != NULL) sale_count_outcome(request->sale, outcome);
}

void request_answer_with(struct buyer_request *request, int status, struct slice headers, struct slice json) {
    answer_and_free(request, &(struct http_response){status, "application/json", headers, json});
}

void request_answer_json(struct buyer_request *request, int status, struct slice headers) {
    request_answer_with(request, status, headers, buffer_slice(&request->context->body));
}

void request_answer_order(struct buyer_request *request, int status) {
    struct buffer *body = &request->context->body, *location = &request->context->headers;
    if (request->is_purchase) {
        count_purchase(request, status == 202 ? OUTCOME_ACCEPTED : OUTCOME_REPEATED);
        metric_observe(&purchase_time, 0, clock_monotonic_us() - request->arrived_us);
        char id[ORDER_ID_SIZE];
        order_id_format(&request->order.id, id);
        location->len = 0;
        buffer_add(location, SLICE("Location: /v1/sales/"));
        buffer_add(location, slice_of(request->order.sale));
        buffer_add(location, SLICE("/orders/"));
        buffer_add(location, slice_of(id));
        buffer_add(location, SLICE("\r\n"));
    }
    body->len = 0;
    json_begin(body);
    order_write_for_buyer(&request->order, body);
    json_end_object(body);
    request_answer_json(request, status, request->is_purchase ? buffer_slice(location) : NO_STORE);
}

void request_answer_error(struct buyer_request *request, struct error_response error) {
    if (request->is_purchase) count_purchase(request, outcome_of_problem(error.code));
    answer_and_free(request, &error.http);
}

void request_refuse(struct buyer_request *request, enum problem_code code, const char *detail) {
    request_answer_error(request, error_with_detail(code, detail, &request->context->body));
}
