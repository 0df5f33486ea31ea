#include "proto/request.h"

#include "common/json/write.h"
#include "proto/order_json.h"

#define REQUEST_FORMAT 1

static const char *const type_names[] = {"purchase", "cancel", NULL};

struct request_message order_request_write(enum request_type type, const struct order *order,
                                           const struct trace *trace, struct buffer *scratch) {
    scratch->len = 0;
    buffer_add(scratch, slice_of(order->sale));
    buffer_add_char(scratch, '/');
    buffer_add(scratch, slice_of(order->buyer));
    size_t key_len = scratch->len;

    json_begin(scratch);
    json_put_integer(scratch, "v", REQUEST_FORMAT);
    json_put_string(scratch, "type", type_names[type]);
    order_write_purchase(order, scratch);
    if (order->status == ORDER_WAITING) {
        json_put_bool(scratch, "wait", true);
        if (order->tier != TIER_NONE) json_put_integer(scratch, "tier", order_shown_tier(order));
    }
    trace_write(trace, scratch);
    json_end_object(scratch);
    return (struct request_message){slice_bytes(scratch->data, key_len),
                                    slice_after(buffer_slice(scratch), key_len)};
}

static bool read_request(const struct json_object *object, struct order_request *request) {
    int type;
    if (!json_expect_object(object, NULL) || !format_read(object, "v", REQUEST_FORMAT) ||
        !json_read_choice(object, "type", JSON_REQUIRED, type_names, &type)) {
        return false;
    }
    request->type = (enum request_type)type;
    const char *parent = cJSON_GetStringValue(json_member(object, "traceparent"));
    trace_parse(slice_of(parent != NULL ? parent : ""), &request->trace);
    struct order *order = &request->order;
    bool waits = false;
    if (!order_read_purchase(object, order) || !json_read_bool(object, "wait", JSON_OPTIONAL, &waits))
        return false;
    order_set_queued(order,
                     order->created_at_ms); /* The purchase alone counts, not what has been restocked. */
    if (!waits) return true;
    if (order_is_cart(order)) return json_refuse(object, "wait", "cannot go with several lines");
    order_set_waiting(order, TIER_NONE);
    return order_read_tier(object, order) &&
           (order->quantity <= ORDER_MAX_WAITING_QUANTITY ||
            json_refuse(object, "quantity", "is too large for an order that waits"));
}

bool order_request_parse(struct slice text, struct order_request *request, struct error *error) {
    request->order = (struct order){0};
    cJSON *document = json_parse(text, error);
    bool valid = document != NULL && read_request(&(struct json_object){document, "", error}, request);
    cJSON_Delete(document);
    if (!valid) order_clear(&request->order);
    return valid;
}
