/* POST /v1/sales/{sale}/orders, as far as memory can take it: read, validate, and refuse what is certain. */
#pragma once

#include "gateway/visit.h"
#include "limiter/limiter.h"
#include "stock/reserve.h"

#define KEY_MAX_BYTES 255

struct purchase {
    struct visit visit;
    struct admission admission;
    struct reservation reservation;
    size_t key_len; /* 0 without a key. */
    char key[KEY_MAX_BYTES];
};

static inline struct purchase *purchase_of(struct visit *visit) {
    return (struct purchase *)visit;
}

void purchase_handle(struct visit *visit, const struct http_request *request);
