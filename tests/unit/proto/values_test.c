#include "proto/values.h"

#include "common/base/alloc.h"
#include "samples.h"

static struct slice letters(size_t count) {
    static char text[BUYER_SIZE];
    return slice_bytes(memset(text, 'a', sizeof text), count);
}

Test(names, a_name_is_safe_in_a_path_and_in_a_redis_hash_tag) {
    const char *const good[] = {"a", "7", "Shoe-42_v1.0"};
    const char *const bad[] = {"", "-a", "_a", "..", "a b", "a/b", "a:b", "a{b}", "a%20", "鞋", "a\n"};
    for (size_t i = 0; i < COUNT_OF(good); i++) cr_expect(name_is_valid(slice_of(good[i])), "%s", good[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++) cr_expect_not(name_is_valid(slice_of(bad[i])), "%s", bad[i]);
    cr_expect_not(name_is_valid(SLICE("a\0b")));
}

Test(names, a_buyer_is_any_printable_text) {
    const char *const good[] = {"张三", "🛒", "=1+1", "<b>", "a b/c"};
    const char *const bad[] = {"", "a\tb", "a\x7f", "\xc2\x85", "\xff", "\xe5\xbc"};
    for (size_t i = 0; i < COUNT_OF(good); i++) cr_expect(buyer_is_valid(slice_of(good[i])), "good %zu", i);
    for (size_t i = 0; i < COUNT_OF(bad); i++) cr_expect_not(buyer_is_valid(slice_of(bad[i])), "bad %zu", i);
}

Test(names, a_name_has_up_to_64_bytes_and_a_buyer_255) {
    cr_expect(name_is_valid(letters(64)));
    cr_expect_not(name_is_valid(letters(65)));
    cr_expect(buyer_is_valid(letters(255)));
    cr_expect_not(buyer_is_valid(letters(256)));
}

Test(names, a_sku_is_up_to_128_bytes_of_printable_text_with_no_space_at_an_end) {
    const char *const good[] = {"AJ1 Retro/42", "T&C+1", "gid://shop/Variant/7", "红色-42", "-",
                                "a\u3000b",     "{\"}"};
    const char *const bad[] = {"",        " ",       " a",   "a ",  "a\u00a0",  "\u3000a",
                               "\ufeffa", "a\u200b", "a\tb", "a\n", "\xc2\x85", "\xe7\xba"};
    for (size_t i = 0; i < COUNT_OF(good); i++) cr_expect(sku_is_valid(slice_of(good[i])), "good %zu", i);
    for (size_t i = 0; i < COUNT_OF(bad); i++) cr_expect_not(sku_is_valid(slice_of(bad[i])), "bad %zu", i);
    cr_expect_not(sku_is_valid(SLICE("a\0b")));
    cr_expect(sku_is_valid(letters(128)));
    cr_expect_not(sku_is_valid(letters(129)));
}

Test(names, a_whole_number_stands_for_exactly_its_digits) {
    struct error error;
    cJSON *document = json_parse(json("{'long':12345678901234567891,'bad':[1.5,1e3,-1,null]}"), &error);
    const struct json_object object = {document, "", &error};
    char sku[SKU_SIZE];
    cr_assert(sku_read(&object, "long", sku), "%s", error.text);
    cr_expect_str_eq(sku, "12345678901234567891");
    const cJSON *node;
    cJSON_ArrayForEach (node, json_member(&object, "bad")) {
        cr_expect_not(sku_read_element(&object, "bad[]", node, sku), "%s", sku);
        cr_expect_not_null(strstr(error.text, "`bad[]` must be"), "%s", error.text);
    }
    cJSON_Delete(document);
}

Test(names, reading_names_the_member_and_its_rule) {
    struct error error;
    cJSON *document = json_parse(json("{'sku':'shoe','digits':70,'flag':true}"), &error);
    const struct json_object object = {document, "items[2]", &error};
    char name[NAME_SIZE];

    cr_expect(name_read(&object, "sku", name));
    cr_expect_str_eq(name, "shoe");
    cr_expect(name_read(&object, "digits", name));
    cr_expect_str_eq(name, "70");
    cr_expect_not(name_read(&object, "absent", name));
    cr_expect_str_eq(error.text, "`items[2].absent` is required");
    cr_expect_not(name_read(&object, "flag", name));
    cr_expect_str_eq(error.text, "`items[2].flag` must be a string of " NAME_RULE);
    cJSON_Delete(document);
}
