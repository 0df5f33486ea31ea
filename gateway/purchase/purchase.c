/* The way of a purchase. Each phase is a wait, and purchase_advance, at the end of this file, runs between
 * two.
 *
 *     LOADING_SALE ─► (ADMITTING) ─► RESERVING ─► PUBLISHING ─► ORDERED: 202, or 200 for a repeat
 *       ▲   │              │            │
 *       │   └──────────────┴────────────┼─► REFUSED: sold out, not started, over a limit, and so on
 *       │                               ├─► RATE_LIMITED ─► (LOOKING_UP, for a buyer with an order) ─► 429
 *       └───────────────────────────────┴── DELAYED or AWAITING_UNITS
 *
 * A wait may also end in 503 by itself, when a server is down or too many requests are waiting.
 *
 * A buyer who has lost the answer to a purchase repeats it, and must get the order however the sale has
 * changed since. So whatever refuses a purchase first makes sure that it is not a repeat: by the lease's
 * filter of the buyers who have orders, or by LOOKING_UP, which can find an order but never make one.
 *
 * Nothing here gives stock back. A call that timed out may still take effect, so the buyer is told to retry
 * with the same key, and a worker publishes any reservation that stays unsent. */
#include "gateway/purchase/purchase.h"

#include "common/base/clock.h"
#include "common/telemetry/metrics.h"
#include "gateway/auth/jwt.h"
#include "gateway/entry/purchase_token.h"
#include "gateway/purchase/batches.h"
#include "gateway/purchase/delay_queue.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    /* A winner who is told to wait no longer than this loses little. A rush has thousands of such refusals,
     * so they go by whatever filter is at hand, and do not wait for a newer one. */
    SHORT_WAIT_MS = 1000,
    UNITS_POLL_US = 40000,
    UNITS_WAIT_US = 3000000,
};

METRIC(from_memory, "seckill_refused_from_memory_total", "Purchases refused with no call to Redis.",
       METRIC_COUNTER, .label = NULL)

static request_step purchase_advance;
static enum purchase_phase follow_rate_limit(struct purchase *purchase);

static enum purchase_phase refuse(struct purchase *purchase, struct error_response refusal) {
    purchase->refusal = refusal;
    return PURCHASE_REFUSED;
}

static enum purchase_phase refuse_as_invalid(struct purchase *purchase, const struct error *error) {
    struct buffer *scratch = &purchase->request.context->body;
    return refuse(purchase, error_with_detail(PROBLEM_INVALID_REQUEST, error->text, scratch));
}

static enum purchase_phase refuse_as_rate_limited(struct purchase *purchase) {
    const struct admission *admission = &purchase->admission;
    struct buffer *scratch = &purchase->request.context->headers;
    return refuse(purchase, error_rate_limited(admission->refused_by, admission->wait_ms, scratch));
}

static enum purchase_phase refuse_for_outcome(struct purchase *purchase, enum reserve_outcome outcome,
                                              size_t line) {
    struct buyer_request *request = &purchase->request;
    if (!purchase->input.has_lines || !reserve_blames_line(outcome))
        return refuse(purchase, error_for_outcome(outcome));
    return refuse(purchase,
                  error_for_line(outcome, order_line(&request->order, line).sku, &request->context->body));
}

static enum purchase_phase refuse_from_memory(struct purchase *purchase, enum reserve_outcome outcome,
                                              size_t line) {
    metric_add(&from_memory, 0, 1);
    return refuse_for_outcome(purchase, outcome, line);
}

static enum purchase_phase refuse_as_no_repeat(struct purchase *purchase) {
    struct buyer_request *request = &purchase->request;
    if (purchase->repeat_only != REPEAT_ONLY_PRICE_CHANGED)
        return refuse(purchase, error_for_reason(purchase->repeat_only));
    return refuse(purchase, error_price_changed(request->order.amount, &request->context->body));
}

static bool may_wait(const struct purchase *purchase, const struct sale *sale) {
    enum wait_choice wait = purchase->input.wait;
    return wait == WAIT_YES || (wait == WAIT_UNSAID && sale->entry == ENTRY_DRAW);
}

/* Gives the order its id, and prepares the call that `phase` makes. */
static enum purchase_phase go_to_redis(struct purchase *purchase, enum purchase_phase phase) {
    struct buyer_request *request = &purchase->request;
    const struct sale *sale = request->sale->lease.sale;
    struct slice key = slice_bytes(purchase->input.key, purchase->input.key_len);
    order_id_finish(&request->order.id, &sale->salt, request->order.buyer, key);
    memcpy(request->order.currency, sale->currency, sizeof request->order.currency);
    purchase->shard = shard_of(&request->order.id, sale->shards);
    purchase->reservation = (struct reservation){
        .order = &request->order,
        .waited_ms = (request->arrived_us - purchase->first_arrived_us) / 1000,
        .may_wait = may_wait(purchase, sale),
        .must_repeat = phase == PURCHASE_LOOKING_UP,
    };
    return phase;
}

/* A lookup is paid for from the buyer's quota, so that it does not use up the rate of those who can buy. */
static enum purchase_phase look_up_within_quota(struct purchase *purchase) {
    int64_t wait_ms = request_take_quota(&purchase->request, 1);
    if (wait_ms > 0) return refuse(purchase, request_over_quota(&purchase->request, wait_ms));
    return go_to_redis(purchase, PURCHASE_LOOKING_UP);
}

/* 1. Read the request. */

void purchase_keep_login(struct buyer_request *request, struct slice login) {
    purchase_of(request)->login_len = login.len;
    memcpy(purchase_of(request)->login, login.data, login.len);
}

void purchase_start(struct purchase_context *context, struct buyer_request *request,
                    const struct http_request *http, uint64_t address) {
    struct purchase *purchase = purchase_of(request);
    purchase->context = context;
    purchase->phase = PURCHASE_ARRIVED;
    purchase->first_arrived_us = request->arrived_us;
    purchase->admission = (struct admission){.buyer = &request->order.id, .address = address};
    purchase->is_admitted = purchase->is_limited_from_memory = false;
    purchase->short_since_us = 0;
    slice_copy(slice_of(request->buyer), request->order.buyer, sizeof request->order.buyer);

    struct error error;
    if (purchase_input_read(http, &context->last_body, &purchase->input, &request->order, &error)) {
        purchase_advance(request);
    } else {
        request_refuse(request, PROBLEM_INVALID_REQUEST, error.text);
    }
}

/* 2. Refuse from memory, where the lease makes that certain. Most purchases end here. */

/* A token is checked even if the sale needs none, so that a change of `entry` cannot change a retry's key. */
static enum repeat_only_reason check_token(struct purchase *purchase) {
    struct cached_sale *sale = purchase->request.sale;
    const struct purchase_input *input = &purchase->input;
    if (!input->key_is_token)
        return sale->lease.sale->entry == ENTRY_TOKEN ? REPEAT_ONLY_NO_TOKEN : REPEAT_ONLY_NONE;

    int64_t expires_at_ms;
    if (!purchase_token_read(token_signer_of(sale), &sale->lease.sale->salt, purchase->request.order.buyer,
                             slice_bytes(input->key, input->key_len), &expires_at_ms))
        return REPEAT_ONLY_INVALID_TOKEN;
    return lease_now_ms(&sale->lease) < expires_at_ms ? REPEAT_ONLY_NONE : REPEAT_ONLY_EXPIRED_TOKEN;
}

static bool is_eligible(struct purchase *purchase, const struct eligibility *eligible) {
    if (eligible->claim == NULL) return true;
    struct jwt jwt;
    struct error error;
    cJSON *claims = jwt_split(slice_bytes(purchase->login, purchase->login_len), &jwt, &error)
                        ? jwt_decode(jwt.claims, &purchase->request.context->body, &error)
                        : NULL;
    bool is_admitted = eligibility_admits(eligible, claims);
    cJSON_Delete(claims);
    return is_admitted;
}

/* Finds each line's item, and sets the order's prices and amount, and its SKU if the purchase named none. */
static bool price_order(const struct sale *sale, struct order *order, const struct item **items,
                        struct error *error) {
    if (order->sku[0] == '\0') memcpy(order->sku, sale->items->sku, sizeof order->sku);
    order->amount = 0;
    for (size_t i = 0; i < order_line_count(order); i++) {
        struct order_line line = order_line(order, i);
        items[i] = sale_find_item(sale, line.sku);
        if (items[i] == NULL) return error_set(error, "`sku` %s is not in this sale", line.sku);
        int64_t cost;
        if (__builtin_mul_overflow(items[i]->price, line.quantity, &cost) ||
            cost > JSON_MAX_INTEGER - order->amount)
            return error_set(error, "`quantity` times the price must not pass %" PRId64, JSON_MAX_INTEGER);
        order->amount += cost;
        if (order_is_cart(order)) order->cart[i].price = items[i]->price;
    }
    return true;
}

static void allow_only_repeat(struct purchase *purchase, enum repeat_only_reason reason) {
    if (purchase->repeat_only == REPEAT_ONLY_NONE) purchase->repeat_only = reason;
}

static enum purchase_phase after_loading_sale(struct purchase *purchase) {
    struct buyer_request *request = &purchase->request;
    struct order *order = &request->order;
    const struct lease *lease = &request->sale->lease;
    const struct sale *sale = lease->sale;
    order_id_begin(&order->id, &sale->salt, order->buyer);
    purchase->admission.lane = request_lane(request);

    /* A delayed purchase comes through here again, and its tokens need only have been good at first. */
    if (!purchase->is_admitted) {
        purchase->repeat_only = check_token(purchase);
        if (purchase->repeat_only != REPEAT_ONLY_INVALID_TOKEN && !is_eligible(purchase, &sale->eligible))
            purchase->repeat_only = REPEAT_ONLY_NOT_ELIGIBLE;
    }

    if (order->sku[0] == '\0' && sale->item_count > 1) {
        /* The purchase may repeat one from when the sale had a single item. */
        allow_only_repeat(purchase, REPEAT_ONLY_NO_SKU);
        order->amount = 0;
    } else {
        struct error error;
        const struct item *items[CART_MAX_LINES] = {0};
        size_t line_count = order_line_count(order);
        if (!price_order(sale, order, items, &error)) return refuse_as_invalid(purchase, &error);
        if ((int64_t)line_count > sale->max_lines) allow_only_repeat(purchase, REPEAT_ONLY_TOO_MANY_LINES);

        enum reserve_outcome outcome;
        for (size_t i = 0; i < line_count; i++) {
            if (!lease_refuses(lease, items[i], &order->id, purchase->admission.lane,
                               may_wait(purchase, sale), &outcome))
                continue;
            if (purchase->repeat_only != REPEAT_ONLY_NONE) return refuse_as_no_repeat(purchase);
            return refuse_from_memory(purchase, outcome, i);
        }
        int64_t expected = purchase->input.expected_amount;
        if (expected != AMOUNT_NONE && expected != order->amount)
            allow_only_repeat(purchase, REPEAT_ONLY_PRICE_CHANGED);
    }

    if (purchase->repeat_only != REPEAT_ONLY_NONE) {
        bool may_have_order =
            purchase->input.key_len > 0 && purchase->repeat_only != REPEAT_ONLY_INVALID_TOKEN;
        switch (may_have_order ? request_find_buyer(request, &order->id) : BUYER_HAS_NO_ORDER) {
        case BUYER_HAS_NO_ORDER: return refuse_as_no_repeat(purchase);
        case BUYER_MAY_HAVE_ORDER: return look_up_within_quota(purchase);
        case BUYER_NEEDS_NEWER_LEASE: return PURCHASE_LOADING_SALE;
        }
    }
    if (purchase->is_admitted) return go_to_redis(purchase, PURCHASE_RESERVING);

    enum reserve_outcome excess;
    size_t line;
    if (lease_shows_excess(lease, order, purchase->admission.lane, may_wait(purchase, sale), &excess,
                           &line)) {
        enum buyer_standing standing = request_find_buyer(request, &order->id);
        if (standing == BUYER_NEEDS_NEWER_LEASE) return PURCHASE_LOADING_SALE;
        if (standing == BUYER_HAS_NO_ORDER) return refuse_from_memory(purchase, excess, line);
    }
    if (batches_recall_refusal(purchase, request->arrived_us)) return follow_rate_limit(purchase);

    /* One script call reaches one shard, so rules that shards share need a call of their own. */
    bool has_shared_rules = sale->shards > 1 && !limiter_is_by_buyer(sale);
    return go_to_redis(purchase, has_shared_rules ? PURCHASE_ADMITTING : PURCHASE_RESERVING);
}

/* 3. Obey the sale's rate limits. */

static enum purchase_phase after_admitting(struct purchase *purchase) {
    if (purchase->admission.verdict != ADMISSION_GRANTED) return follow_rate_limit(purchase);
    purchase->is_admitted = true;
    return PURCHASE_RESERVING;
}

static enum purchase_phase follow_rate_limit(struct purchase *purchase) {
    struct buyer_request *request = &purchase->request;
    bool is_long = purchase->admission.wait_ms > SHORT_WAIT_MS;
    if (purchase->admission.verdict == ADMISSION_DELAYED) {
        purchase->is_admitted = true;
        purchase->delay_ends_us = clock_monotonic_us() + purchase->admission.wait_ms * 1000;
        /* This lookup needs no quota, because the leaky bucket's rate bounds their number. */
        return is_long ? go_to_redis(purchase, PURCHASE_LOOKING_UP) : PURCHASE_DELAYED;
    }

    /* A buyer gets no new order while a refusal covers them. So the filter of winners is complete for this
     * buyer if it was read after the sale's latest long refusal, or after this purchase arrived. */
    int64_t *long_refusal_us = batches_long_refusal_us(request->sale);
    if (purchase->is_limited_from_memory) {
        if (is_long) request->sale_waiter.read_after_us = MIN(*long_refusal_us, request->arrived_us);
    } else {
        request->sale->lease.wants_winners = true;
        if (is_long) request->sale_waiter.read_after_us = *long_refusal_us = clock_monotonic_us();
    }
    return PURCHASE_RATE_LIMITED;
}

static enum purchase_phase after_rate_limited(struct purchase *purchase) {
    enum winner_answer winner =
        lease_find_winner(&purchase->request.sale->lease, &purchase->request.order.id);
    if (winner == WINNER_LIKELY || (winner == WINNER_UNKNOWN && purchase->admission.wait_ms > SHORT_WAIT_MS))
        return look_up_within_quota(purchase);
    if (purchase->is_limited_from_memory) metric_add(&from_memory, 0, 1);
    return refuse_as_rate_limited(purchase);
}

/* 4. Take the units, join the line, or find the order of an earlier purchase. */

static enum purchase_phase follow_reservation(struct purchase *purchase) {
    enum reserve_outcome outcome = purchase->reservation.outcome;
    if (!reserve_made_order(outcome) && outcome != RESERVE_REPEATED)
        return refuse_for_outcome(purchase, outcome, purchase->reservation.refused_line);
    /* A repeat that the ledger has not written is published too, because its first message may be lost. */
    return purchase->request.order.version == 0 ? PURCHASE_PUBLISHING : PURCHASE_ORDERED;
}

static enum purchase_phase after_reserving(struct purchase *purchase) {
    struct buyer_request *request = &purchase->request;
    if (!purchase->is_admitted && purchase->admission.verdict != ADMISSION_GRANTED)
        return follow_rate_limit(purchase);
    purchase->is_admitted = true;

    /* A sale may have no rate limit for each buyer, so a call that made no order uses the buyer's quota. */
    enum reserve_outcome outcome = purchase->reservation.outcome;
    if (!reserve_made_order(outcome) && outcome != RESERVE_UNAVAILABLE && outcome != RESERVE_UNKNOWN)
        request_charge_quota(request);
    if (outcome != RESERVE_SHARD_IS_SHORT) return follow_reservation(purchase);

    int64_t now_us = clock_monotonic_us();
    if (purchase->short_since_us == 0) purchase->short_since_us = now_us;
    outcome = lease_judge_shortage(&request->sale->lease, &request->order, purchase->first_arrived_us);
    if (outcome != RESERVE_SHARD_IS_SHORT || now_us - purchase->short_since_us > UNITS_WAIT_US)
        return refuse_for_outcome(purchase, outcome, 0);
    purchase->delay_ends_us = now_us + UNITS_POLL_US;
    return PURCHASE_AWAITING_UNITS;
}

static enum purchase_phase after_looking_up(struct purchase *purchase) {
    if (purchase->reservation.outcome != RESERVE_NO_REPEAT) return follow_reservation(purchase);

    /* The purchase is not a repeat, so whatever sent it here stands. */
    if (purchase->repeat_only != REPEAT_ONLY_NONE) return refuse_as_no_repeat(purchase);
    if (purchase->admission.verdict == ADMISSION_REFUSED) return refuse_as_rate_limited(purchase);
    return PURCHASE_DELAYED;
}

/* 5. Tell the buyer of the order only once the queue has it. */

static enum purchase_phase after_publishing(struct purchase *purchase) {
    return purchase->is_published ? PURCHASE_ORDERED : refuse(purchase, error_for_outcome(RESERVE_UNKNOWN));
}

enum purchase_phase purchase_next_phase(struct purchase *purchase) {
    switch (purchase->phase) {
    case PURCHASE_ARRIVED:
    case PURCHASE_DELAYED:
    case PURCHASE_AWAITING_UNITS: return PURCHASE_LOADING_SALE;
    case PURCHASE_LOADING_SALE: return after_loading_sale(purchase);
    case PURCHASE_ADMITTING: return after_admitting(purchase);
    case PURCHASE_RATE_LIMITED: return after_rate_limited(purchase);
    case PURCHASE_RESERVING: return after_reserving(purchase);
    case PURCHASE_LOOKING_UP: return after_looking_up(purchase);
    case PURCHASE_PUBLISHING: return after_publishing(purchase);
    case PURCHASE_REFUSED:
    case PURCHASE_ORDERED: break;
    }
    return purchase->phase;
}

/* Every wait ends here. Moves the purchase to its next phase, and begins that phase's wait. */
static void purchase_advance(struct buyer_request *request) {
    struct purchase *purchase = purchase_of(request);
    purchase->phase = purchase_next_phase(purchase);
    switch (purchase->phase) {
    case PURCHASE_ARRIVED:
    case PURCHASE_LOADING_SALE:
    case PURCHASE_RATE_LIMITED: request_load_sale(request, purchase_advance); return;
    case PURCHASE_ADMITTING: batches_admit(purchase); return;
    case PURCHASE_RESERVING:
    case PURCHASE_LOOKING_UP: batches_reserve(purchase); return;
    case PURCHASE_AWAITING_UNITS: sale_ask_for_rebalance(request->sale); /* Falls through. */
    case PURCHASE_DELAYED: delay_queue_add(purchase); return;
    case PURCHASE_PUBLISHING: batches_publish(purchase); return;
    case PURCHASE_REFUSED: request_answer_error(request, purchase->refusal); return;
    case PURCHASE_ORDERED:
        request_answer_order(request, reserve_made_order(purchase->reservation.outcome) ? 202 : 200);
        return;
    }
}
