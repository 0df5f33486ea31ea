#include "gateway/request/error_responses.h"

#include "common/base/alloc.h"
#include "common/config/queue_kind.h"
#include "common/json/write.h"

#define REDIS_UNAVAILABLE "Redis is not available; try again"

_Static_assert(ORDER_MAX_WAITING_QUANTITY == 1000, "a text below names it");

static struct fixed_error {
    enum problem_code code;
    const char *detail;
    const char *more; /* Further members, as JSON. */
    struct http_response rendered;
} by_outcome[RESERVE_OUTCOME_COUNT] = {
    [RESERVE_KEY_REUSED] =
        {PROBLEM_KEY_REUSED,
         .detail = "this `Idempotency-Key` or `Purchase-Token` was used for another `sku` or `quantity`"},
    [RESERVE_NOT_STARTED] = {PROBLEM_NOT_STARTED, .detail = "the sale has not started"},
    [RESERVE_PAUSED] = {PROBLEM_PAUSED, .detail = "the sale is paused"},
    [RESERVE_ENDED] = {PROBLEM_ENDED, .detail = "the sale has ended"},
    [RESERVE_SOLD_OUT] = {PROBLEM_SOLD_OUT, .detail = "this item is sold out",
                          .more = ",\"may_return\":false"},
    [RESERVE_SOLD_OUT_FOR_NOW] = {PROBLEM_SOLD_OUT, .detail = "this item is sold out for now",
                                  .more = ",\"may_return\":true"},
    [RESERVE_TOO_FEW_LEFT] = {PROBLEM_INSUFFICIENT_STOCK,
                              .detail = "fewer units are left than `quantity` asks for"},
    [RESERVE_SHARD_IS_SHORT] = {PROBLEM_UNAVAILABLE,
                                .detail = "the units are on their way from another shard; try again"},
    [RESERVE_SALE_LIMIT] = {PROBLEM_LIMIT_REACHED, .detail = "this would pass the sale's `per_buyer_limit`",
                            .more = ",\"limit\":\"sale\""},
    [RESERVE_ITEM_LIMIT] = {PROBLEM_LIMIT_REACHED, .detail = "this would pass the item's `per_buyer_limit`",
                            .more = ",\"limit\":\"item\""},
    [RESERVE_TOO_MANY_ABANDONED] = {PROBLEM_TOO_MANY_ABANDONED,
                                    .detail = "this buyer has left too many holds unpaid in this sale"},
    [RESERVE_LINE_FULL] = {PROBLEM_LINE_FULL, .detail = "this item's line is full"},
    [RESERVE_TOO_LARGE_TO_WAIT] = {PROBLEM_INVALID_REQUEST,
                                   .detail = "`quantity` must be at most 1000 for an order that waits"},
    [RESERVE_CART_IN_DRAW] = {PROBLEM_INVALID_REQUEST,
                              .detail = "an order of several `lines` cannot wait, so it cannot enter a draw"},
    [RESERVE_NOT_READY] = {PROBLEM_UNAVAILABLE, .detail = SALE_NOT_READY},
    [RESERVE_UNAVAILABLE] = {PROBLEM_UNAVAILABLE, .detail = REDIS_UNAVAILABLE},
    [RESERVE_UNKNOWN] =
        {PROBLEM_OUTCOME_UNKNOWN,
         .detail = "the order may exist; retry with the same `Idempotency-Key` or `Purchase-Token`"},
};

static struct fixed_error by_reason[REPEAT_ONLY_COUNT] = {
    [REPEAT_ONLY_NO_SKU] = {PROBLEM_INVALID_REQUEST,
                            .detail = "`sku` is required, as the sale has more than one item"},
    [REPEAT_ONLY_NO_TOKEN] = {PROBLEM_TOKEN_REQUIRED,
                              .detail = "this sale needs a `Purchase-Token`: POST to its /tokens for one"},
    [REPEAT_ONLY_INVALID_TOKEN] = {PROBLEM_TOKEN_INVALID,
                                   .detail = "this `Purchase-Token` was not issued for this sale and buyer"},
    [REPEAT_ONLY_EXPIRED_TOKEN] = {PROBLEM_TOKEN_INVALID,
                                   .detail = "this `Purchase-Token` has expired unused: get another"},
    [REPEAT_ONLY_NOT_ELIGIBLE] = {PROBLEM_NOT_ELIGIBLE, .detail = "this sale is not open to this buyer"},
    [REPEAT_ONLY_TOO_MANY_LINES] = {PROBLEM_INVALID_REQUEST,
                                    .detail = "`lines` has more items than the sale's `max_lines`"},
};

static struct fixed_error by_sale_answer[] = {
    [SALE_NOT_FOUND] = {PROBLEM_SALE_NOT_FOUND, .detail = NO_SUCH_SALE},
    [SALE_WAS_ARCHIVED] = {PROBLEM_ARCHIVED, .detail = SALE_IS_ARCHIVED},
    [SALE_IS_LOADING] = {PROBLEM_UNAVAILABLE, .detail = SALE_NOT_READY},
    [SALE_IS_UNREACHABLE] = {PROBLEM_UNAVAILABLE, .detail = REDIS_UNAVAILABLE},
    [SALE_CANNOT_WAIT] = {PROBLEM_UNAVAILABLE, .detail = "too many requests are in flight; try again"},
};

static struct fixed_error by_scope[SCOPE_COUNT] = {
    [SCOPE_IP] = {PROBLEM_RATE_LIMITED, .detail = "this address is trying too often",
                  .more = ",\"scope\":\"ip\""},
    [SCOPE_BUYER] = {PROBLEM_RATE_LIMITED, .detail = "this buyer is trying too often",
                     .more = ",\"scope\":\"buyer\""},
    [SCOPE_SALE] = {PROBLEM_RATE_LIMITED, .detail = "the sale is taking all the buyers it can",
                    .more = ",\"scope\":\"sale\""},
};

/* The bodies live as long as the process. */
static void render(struct fixed_error *errors, size_t count) {
    for (struct fixed_error *error = errors; error < errors + count; error++) {
        if (error->detail == NULL) continue;
        struct buffer body = {0};
        error->rendered = problem_begin(error->code, error->detail, &body);
        if (error->more != NULL) buffer_add(&body, slice_of(error->more));
        problem_end(&error->rendered, &body);
    }
}

void error_responses_render(void) {
    render(by_outcome, COUNT_OF(by_outcome));
    render(by_reason, COUNT_OF(by_reason));
    render(by_sale_answer, COUNT_OF(by_sale_answer));
    render(by_scope, COUNT_OF(by_scope));
}

struct error_response error_for_outcome(enum reserve_outcome outcome) {
    return (struct error_response){by_outcome[outcome].code, by_outcome[outcome].rendered};
}

struct error_response error_for_reason(enum repeat_only_reason reason) {
    return (struct error_response){by_reason[reason].code, by_reason[reason].rendered};
}

struct error_response error_for_sale(enum sale_answer answer) {
    return (struct error_response){by_sale_answer[answer].code, by_sale_answer[answer].rendered};
}

struct error_response error_rate_limited(enum rule_scope scope, int64_t wait_ms, struct buffer *scratch) {
    scratch->len = 0;
    buffer_add(scratch, SLICE("Retry-After: "));
    buffer_add_integer(scratch, (wait_ms + 999) / 1000);
    buffer_add(scratch, SLICE("\r\n"));
    struct error_response error = {PROBLEM_RATE_LIMITED, by_scope[scope].rendered};
    error.http.headers = buffer_slice(scratch);
    return error;
}

struct error_response error_for_line(enum reserve_outcome outcome, const char *sku, struct buffer *scratch) {
    struct error_response error = error_for_outcome(outcome);
    scratch->len = 0;
    buffer_add(scratch, slice_bytes(error.http.body.data, error.http.body.len - strlen("}")));
    json_put_string(scratch, "sku", sku);
    problem_end(&error.http, scratch);
    return error;
}

struct error_response error_price_changed(int64_t amount, struct buffer *scratch) {
    struct http_response response = problem_begin(
        PROBLEM_PRICE_CHANGED, "the order's `amount` would not be the `expected_amount`", scratch);
    json_put_integer(scratch, "amount", amount);
    problem_end(&response, scratch);
    return (struct error_response){PROBLEM_PRICE_CHANGED, response};
}

struct error_response error_queue_unavailable(struct buffer *scratch) {
    const char *detail = queue_is_kafka() ? "Kafka is not available; try again" : REDIS_UNAVAILABLE;
    return error_with_detail(PROBLEM_UNAVAILABLE, detail, scratch);
}

struct error_response error_with_detail(enum problem_code code, const char *detail, struct buffer *scratch) {
    return (struct error_response){code, problem_render(code, detail, scratch)};
}
