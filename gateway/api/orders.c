/* A buyer's own orders: buying, listing, reading and cancelling. */
#include "gateway/api/handlers.h"
#include "proto/transition.h"

#include "common/base/text.h"
#include "common/http/server/router.h"
#include "common/json/write.h"
#include "proto/order_json.h"
#include "proto/request.h"

enum {
    MAX_WAIT_SECONDS = 30,
    LISTED_PER_LOOKUP = 20, /* Listing this many orders costs Redis about as much as one lookup. */
};

void orders_create(struct api *api, struct buyer_request *request, const struct http_request *http) {
    purchase_start(&api->purchases, request, http, address_of_client(api->proxies, http));
}

static void on_listed(bool ok, void *arg) {
    struct buyer_request *request = arg;
    struct order_list *list = &((struct list_request *)request)->list;
    struct buffer *body = &request->context->body;
    int64_t unused = (int64_t)(STOCK_MAX_LISTED - list->count) / LISTED_PER_LOOKUP;
    quota_refund(request->context->quotas, request->buyer, unused);
    body->len = 0;
    json_begin(body);
    orders_write(list->orders, ok ? list->count : 0, order_write_for_buyer, body);
    json_end_object(body);
    orders_free(list->orders, list->count);
    if (ok) {
        request_answer_json(request, 200, NO_STORE);
    } else {
        request_answer_error(request, error_for_sale(SALE_IS_UNREACHABLE));
    }
}

static void list_from_redis(struct buyer_request *request) {
    /* Pay for the longest list in advance, or a buyer could start any number before the first is counted. */
    int64_t wait_ms = request_take_quota(request, 1 + STOCK_MAX_LISTED / LISTED_PER_LOOKUP);
    if (wait_ms > 0) {
        request_answer_error(request, request_over_quota(request, wait_ms));
        return;
    }
    const struct sale *sale = request->sale->lease.sale;
    struct order_list *list = &((struct list_request *)request)->list;
    memcpy(list->sale, request->order.sale, sizeof list->sale);
    list->shards = sale->shards;
    stock_list_orders(request->sale->redis, list, on_listed, request);
}

/* Every open page asks this again and again, and nearly all have no order. */
static void list_orders(struct buyer_request *request) {
    struct order_id *buyer = &((struct list_request *)request)->list.buyer;
    order_id_begin(buyer, &request->sale->lease.sale->salt, request->buyer);
    switch (request_find_buyer(request, buyer)) {
    case BUYER_MAY_HAVE_ORDER: list_from_redis(request); return;
    case BUYER_NEEDS_NEWER_LEASE: request_load_sale(request, list_orders); return;
    case BUYER_HAS_NO_ORDER: break;
    }
    request->context->body.len = 0;
    buffer_add(&request->context->body, SLICE("{\"orders\":[]}"));
    request_answer_json(request, 200, NO_STORE);
}

void orders_list(struct api *api, struct buyer_request *request, const struct http_request *http) {
    (void)api, (void)http;
    request_load_sale(request, list_orders);
}

/* Unknown parameters are ignored, because browsers and CDNs add their own. */
static bool read_wait(struct slice query, struct lookup_request *poll, struct error *error) {
    struct buffer *name = &poll->request.context->headers, *value = &poll->request.context->body;
    int64_t seconds = 0;
    poll->after_version = 0;
    while (http_query_next(&query, name, value)) {
        if (slice_equals(buffer_slice(name), SLICE("wait")) &&
            !text_to_integer(buffer_slice(value), MAX_WAIT_SECONDS, &seconds))
            return error_set(error, "`wait` must be a whole number of seconds from 0 to %d",
                             MAX_WAIT_SECONDS);
        if (slice_equals(buffer_slice(name), SLICE("after_version")) &&
            !text_to_integer(buffer_slice(value), JSON_MAX_INTEGER, &poll->after_version))
            return error_set(error, "`after_version` must be a whole number, 0 or more");
    }
    poll->wait_until_us = poll->request.arrived_us + seconds * 1000000;
    return true;
}

void orders_get(struct api *api, struct buyer_request *request, const struct http_request *http) {
    struct error error;
    lookup_of(request)->polls = api->long_polls;
    if (read_wait(http->query, lookup_of(request), &error)) {
        order_look_up(request, long_poll_answer_or_hold);
    } else {
        request_refuse(request, PROBLEM_INVALID_REQUEST, error.text);
    }
}

static void on_cancel_published(bool acknowledged, void *request) {
    if (acknowledged) {
        request_answer_order(request, 202);
    } else {
        request_refuse(request, PROBLEM_OUTCOME_UNKNOWN, "the cancel may not have been taken; send it again");
    }
}

static void publish_cancel(struct buyer_request *request) {
    struct buffer *scratch = &request->context->body;
    struct queue_writer *queue = request->context->queues[request_lane(request)];
    enum order_status status = request->order.status;
    if (status != ORDER_QUEUED && !order_may_become(status, ORDER_CANCELLED)) {
        request_answer_order(request, 202); /* No transition leads back, so a cancel would do nothing. */
    } else if (!queue_is_ready(queue, request->sale->redis)) {
        request_answer_error(request, error_queue_unavailable(scratch));
    } else {
        /* A cancel from before a draw's close has no tier, which takes the entry off the list. */
        const struct lease *lease = &request->sale->lease;
        struct order sent = request->order;
        if (lease_now_ms(lease) < lease->sale->draw.closes_at_ms) sent.tier = TIER_NONE;
        struct request_message message = order_request_write(REQUEST_CANCEL, &sent, NULL, scratch);
        queue_begin(queue, request->sale->redis);
        queue_add(queue, message.key, message.value);
        queue_end(queue, PURCHASE_DEADLINE_MS, on_cancel_published, request);
    }
}

void orders_cancel(struct api *api, struct buyer_request *request, const struct http_request *http) {
    (void)api, (void)http;
    order_look_up(request, publish_cancel);
}
