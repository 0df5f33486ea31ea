#include "proto/cart.h"

#include <stdio.h>

bool cart_read(const struct json_object *object, int least_count, struct cart *cart) {
    static const char *const members[] = {"sku", "quantity", NULL};
    const cJSON *array, *node;
    if (!json_read_array(object, "lines", JSON_REQUIRED, least_count, CART_MAX_LINES, &array)) return false;
    int64_t units = 0;
    int index = 0;
    cart->count = 0;
    cJSON_ArrayForEach (node, array) {
        char path[32];
        snprintf(path, sizeof path, "lines[%d]", index++);
        const struct json_object element = {node, path, object->error};
        struct cart_line line = {.quantity = 1}, *same = cart->lines;
        if (!json_expect_object(&element, members) || !sku_read(&element, "sku", line.sku) ||
            !json_read_integer(&element, "quantity", JSON_OPTIONAL, 1, ORDER_MAX_QUANTITY, &line.quantity))
            return false;
        while (same < cart->lines + cart->count && strcmp(same->sku, line.sku) != 0) same++;
        if (same < cart->lines + cart->count) {
            same->quantity += line.quantity;
        } else {
            cart->lines[cart->count++] = line;
        }
        units += line.quantity;
    }
    return units <= ORDER_MAX_QUANTITY ||
           json_refuse(object, "lines", "must have at most %d units in all", ORDER_MAX_QUANTITY);
}
