#include "proto/cart.h"

#include "common/base/alloc.h"
#include "samples.h"

static struct cart cart;
static struct error error;

static bool read_cart(struct slice text) {
    cJSON *document = json_parse(text, &error);
    bool valid = cart_read(&(struct json_object){document, "", &error}, 1, &cart);
    cJSON_Delete(document);
    return valid;
}

Test(cart, lines_keep_their_order_and_those_of_one_sku_are_added_up) {
    cr_assert(read_cart(json("{'lines':[{'sku':'z','quantity':2},{'sku':42},{'sku':'z'},{'sku':'42'}]}")),
              "%s", error.text);
    cr_assert_eq(cart.count, 2);
    cr_expect(strcmp(cart.lines[0].sku, "z") == 0 && cart.lines[0].quantity == 3);
    cr_expect(strcmp(cart.lines[1].sku, "42") == 0 && cart.lines[1].quantity == 2);
}

Test(cart, it_has_up_to_20_lines) {
    for (int count = 20; count <= 21; count++) {
        struct buffer text = {0};
        buffer_add(&text, json("{'lines':["));
        for (int i = 0; i < count; i++) buffer_printf(&text, "%s{\"sku\":%d}", i > 0 ? "," : "", i);
        buffer_add(&text, SLICE("]}"));
        cr_expect_eq(read_cart(buffer_slice(&text)), count == 20, "%d lines", count);
        buffer_free(&text);
    }
}

Test(cart, a_bad_line_is_named) {
    const char *const cases[][2] = {
        {"{}", "`lines` is required"},
        {"{'lines':[]}", "`lines` must be"},
        {"{'lines':['a']}", "`lines[0]` must be an object"},
        {"{'lines':[{'sku':'a'},{'sku':'a'},{}]}", "`lines[2].sku` is required"},
        {"{'lines':[{'sku':'a '}]}", "`lines[0].sku` must be a string of " SKU_RULE},
        {"{'lines':[{'sku':'a','quantity':0}]}", "`lines[0].quantity`"},
        {"{'lines':[{'sku':'a','price':1}]}", "`lines[0].price` is not a known field"},
        {"{'lines':[{'sku':'a','quantity':1000000000},{'sku':'b'}]}", "at most 1000000000 units in all"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(read_cart(json(cases[i][0])), "%s", cases[i][0]);
        cr_expect_not_null(strstr(error.text, cases[i][1]), "%s", error.text);
    }
    cr_expect(read_cart(json("{'lines':[{'sku':'a','quantity':999999999},{'sku':'b'}]}")));
}
