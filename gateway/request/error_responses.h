/* The buyer API's refusals. Most buyers get one, so those with a fixed text are rendered only once. */
#pragma once

#include "gateway/sale/cache.h"
#include "proto/rule.h"

struct error_response {
    enum problem_code code;
    struct http_response http;
};

/* Why a purchase cannot make a new order. It may still repeat an earlier purchase, and get that order. */
enum repeat_only_reason {
    REPEAT_ONLY_NONE,
    REPEAT_ONLY_NO_SKU,
    REPEAT_ONLY_NO_TOKEN,
    REPEAT_ONLY_INVALID_TOKEN,
    REPEAT_ONLY_EXPIRED_TOKEN,
    REPEAT_ONLY_NOT_ELIGIBLE,
    REPEAT_ONLY_TOO_MANY_LINES,
    REPEAT_ONLY_PRICE_CHANGED, /* See error_price_changed. */
    REPEAT_ONLY_COUNT,
};

/* Call once, before any of the others. */
void error_responses_render(void);

struct error_response error_for_outcome(enum reserve_outcome outcome); /* For an outcome that refuses. */
struct error_response error_for_reason(enum repeat_only_reason reason);
struct error_response error_for_sale(enum sale_answer answer);

/* These replace the contents of `scratch`, and point into it. */
struct error_response error_rate_limited(enum rule_scope scope, int64_t wait_ms, struct buffer *scratch);
struct error_response error_for_line(enum reserve_outcome outcome, const char *sku, struct buffer *scratch);
struct error_response error_price_changed(int64_t amount, struct buffer *scratch);
struct error_response error_queue_unavailable(struct buffer *scratch);
struct error_response error_with_detail(enum problem_code code, const char *detail, struct buffer *scratch);
