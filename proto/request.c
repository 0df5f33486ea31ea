#include "proto/request.h"

#include "common/json_write.h"

#define REQUEST_FORMAT 1

static const char *const type_names[] = {"purchase", "cancel", NULL};

struct request_message request_write(enum request_type type, const struct order *order,
                                     struct buffer *scratch) {
    scratch->len = 0;
    buffer_add(scratch, slice_of(order->sale));
    buffer_add_char(scratch, '/');
    buffer_add(scratch, slice_of(order->buyer));
    size_t key_len = scratch->len;

    json_begin(scratch);
    json_put_integer(scratch, "v", REQUEST_FORMAT);
    json_put_string(scratch, "type", type_names[type]);
    order_write_purchase(order, scratch);
    json_end_object(scratch);
    return (struct request_message){slice_bytes(scratch->data, key_len),
                                    slice_after(buffer_slice(scratch), key_len)};
}

static bool read_format(const struct json_object *object) {
    int64_t format;
    if (!json_read_integer(object, "v", JSON_REQUIRED, 0, JSON_MAX_INTEGER, &format)) return false;
    return format == REQUEST_FORMAT || json_refuse(object, "v", "is a format that this release cannot read");
}

static bool read_id(const struct json_object *object, struct order_id *id) {
    const char *text;
    if (!json_read_text(object, "id", JSON_REQUIRED, ORDER_ID_SIZE - 1, &text)) return false;
    return order_id_parse(slice_of(text), id) || json_refuse(object, "id", "is not an order's id");
}

static bool read_request(const struct json_object *object, struct request *request) {
    struct order *order = &request->order;
    int type;
    int64_t created_at_ms;
    if (!json_expect_object(object, NULL) || !read_format(object) ||
        !json_read_choice(object, "type", JSON_REQUIRED, type_names, &type) || !read_id(object, &order->id) ||
        !name_read(object, "sale", JSON_REQUIRED, order->sale) ||
        !buyer_read(object, "buyer", order->buyer) || !name_read(object, "sku", JSON_REQUIRED, order->sku) ||
        !json_read_integer(object, "quantity", JSON_REQUIRED, 1, ORDER_MAX_QUANTITY, &order->quantity) ||
        !json_read_integer(object, "amount", JSON_REQUIRED, 0, JSON_MAX_INTEGER, &order->amount) ||
        !currency_read(object, order->currency) ||
        !json_read_time(object, "created_at", JSON_REQUIRED, &created_at_ms)) {
        return false;
    }
    request->type = (enum request_type)type;
    order_set_queued(order, created_at_ms);
    return true;
}

bool request_parse(struct slice text, struct request *request, struct error *error) {
    cJSON *document = json_parse(text, error);
    bool valid = document != NULL && read_request(&(struct json_object){document, "", error}, request);
    cJSON_Delete(document);
    return valid;
}
