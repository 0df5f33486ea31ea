#include "gateway/purchase/input.h"

#include <sys/param.h>

static bool read_lines(const struct json_object *object, struct parsed_body *body) {
    bool has_sku = json_member(object, "sku") != NULL;
    body->has_lines = json_member(object, "lines") != NULL;
    if (body->has_lines && (has_sku || json_member(object, "quantity") != NULL))
        return json_refuse(object, "lines", "cannot go with `sku` or `quantity`");
    if (body->has_lines) return cart_read(object, 1, &body->cart);

    struct cart_line *line = body->cart.lines;
    body->cart.count = 1;
    *line = (struct cart_line){.quantity = 1};
    return (!has_sku || sku_read(object, "sku", line->sku)) &&
           json_read_integer(object, "quantity", JSON_OPTIONAL, 1, ORDER_MAX_QUANTITY, &line->quantity);
}

static bool read_wait(const struct json_object *object, struct parsed_body *body) {
    bool waits = false;
    if (!json_read_bool(object, "wait", JSON_OPTIONAL, &waits)) return false;
    bool is_cart = body->cart.count > 1;
    body->wait = waits ? WAIT_YES : is_cart || json_member(object, "wait") != NULL ? WAIT_NO : WAIT_UNSAID;
    return !waits || !is_cart || json_refuse(object, "wait", "cannot be true for an order of several lines");
}

static bool read_body(struct slice text, struct parsed_body *body, struct error *error) {
    static const char *const members[] = {"sku", "quantity", "lines", "wait", "expected_amount", NULL};
    if (text.len > 0 && slice_equals(text, buffer_slice(&body->text))) return true;

    body->text.len = 0;
    body->expected_amount = AMOUNT_NONE;
    struct json_object object = {.path = "", .error = error};
    bool valid = json_read_body(text, members, &object) && read_lines(&object, body) &&
                 read_wait(&object, body) &&
                 money_read(&object, "expected_amount", JSON_NULLABLE, &body->expected_amount);
    cJSON_Delete((cJSON *)object.node);
    if (valid) buffer_add(&body->text, text);
    return valid;
}

/* "abc" in quotes, as the draft standard writes it, and a bare abc are the same key. */
static bool read_key(const struct http_request *http, struct purchase_input *input, struct error *error) {
    struct slice text;
    size_t count = http_find_header(http, SLICE("Idempotency-Key"), &text);
    input->key_len = 0;
    if (count == 0) return true;
    if (count > 1) return error_set(error, "`Idempotency-Key` is given more than once");

    bool is_quoted = text.len >= 2 && text.data[0] == '"' && text.data[text.len - 1] == '"';
    if (is_quoted) text = slice_bytes(text.data + 1, text.len - 2);
    size_t at = 0;
    while (at < text.len && input->key_len < KEY_MAX_BYTES) {
        if (is_quoted && text.data[at] == '\\' && at + 1 < text.len) at++;
        input->key[input->key_len++] = text.data[at++];
    }
    return (at > 0 && at == text.len) ||
           error_set(error, "`Idempotency-Key` must have 1 to %d characters", KEY_MAX_BYTES);
}

/* A token replaces the key. An overlong token is truncated, so its signature check fails with
 * `token_invalid`. */
static bool read_token(const struct http_request *http, struct purchase_input *input, struct error *error) {
    struct slice text;
    size_t count = http_find_header(http, SLICE("Purchase-Token"), &text);
    input->key_is_token = count > 0 && text.len > 0;
    if (input->key_is_token) {
        input->key_len = MIN(text.len, KEY_MAX_BYTES);
        memcpy(input->key, text.data, input->key_len);
    }
    return count <= 1 || error_set(error, "`Purchase-Token` is given more than once");
}

bool purchase_input_read(const struct http_request *http, struct parsed_body *last,
                         struct purchase_input *input, struct order *order, struct error *error) {
    if (!read_body(http->body, last, error)) return false;
    order_set_lines(order, last->cart.lines, last->cart.count);
    input->has_lines = last->has_lines;
    input->expected_amount = last->expected_amount;
    input->wait = last->wait;

    struct slice trace;
    trace_parse(http_find_header(http, SLICE("traceparent"), &trace) == 1 ? trace : SLICE(""), &input->trace);
    return read_key(http, input, error) && read_token(http, input, error);
}
