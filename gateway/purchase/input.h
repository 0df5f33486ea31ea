/* Reads a purchase's body and headers. */
#pragma once

#include "common/http/server/message.h"
#include "proto/order.h"
#include "proto/trace.h"

#define KEY_MAX_BYTES 255

enum wait_choice { WAIT_UNSAID, WAIT_NO, WAIT_YES };

struct purchase_input {
    enum wait_choice wait;
    bool has_lines;          /* The body has `lines`, so a refusal names the SKU. */
    int64_t expected_amount; /* Or AMOUNT_NONE. */
    struct trace trace;
    bool key_is_token; /* The key is a Purchase-Token, and not an Idempotency-Key. */
    size_t key_len;    /* 0 without a key. */
    char key[KEY_MAX_BYTES];
};

/* A crowd sends the same body over and over, so the last valid one is kept, parsed. Starts zeroed. */
struct parsed_body {
    struct buffer text;
    enum wait_choice wait;
    bool has_lines;
    int64_t expected_amount;
    struct cart cart;
};

/* Also sets the order's lines, without prices. Its SKU is empty if the body names none. */
bool purchase_input_read(const struct http_request *http, struct parsed_body *last,
                         struct purchase_input *input, struct order *order, struct error *error);
