#include "proto/metadata.h"

#include "common/base/alloc.h"
#include "samples.h"

static char *metadata;
static struct error error;

static void tear_down(void) {
    free(metadata);
    metadata = NULL;
}

TestSuite(metadata, .fini = tear_down);

static bool read_from(struct slice text) {
    tear_down();
    cJSON *document = json_parse(text, &error);
    cr_assert_not_null(document, "%s", error.text);
    bool valid = metadata_read(&(struct json_object){document, "", &error}, &metadata);
    cJSON_Delete(document);
    return valid;
}

static bool read_sized(int keys, int key_bytes, int value_bytes) {
    struct buffer text = {0};
    buffer_add(&text, json("{'metadata':{"));
    for (int i = 0; i < keys; i++)
        buffer_printf(&text, "%s\"%0*d\":\"%*s\"", i > 0 ? "," : "", key_bytes, i, value_bytes, "");
    buffer_add(&text, SLICE("}}"));
    bool valid = read_from(buffer_slice(&text));
    buffer_free(&text);
    return valid;
}

Test(metadata, equal_notes_are_equal_text) {
    cr_assert(read_from(json("{'metadata': {'红': '\\u000a', 'b': '\\u0041', 'B': ''}}")), "%s", error.text);
    cr_expect_str_eq(metadata, json("{'B':'','b':'A','红':'\\n'}").data);
}

Test(metadata, absent_null_and_empty_are_all_none) {
    const char *const texts[] = {"{}", "{'metadata':null}", "{'metadata':{}}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cr_expect(read_from(json(texts[i])) && metadata == NULL, "%s", texts[i]);
}

Test(metadata, it_has_up_to_50_keys_of_128_bytes_and_8_kib_in_all) {
    cr_expect(read_sized(50, 2, 0));
    cr_expect_not(read_sized(51, 2, 0));
    cr_expect(read_sized(1, 128, 0));
    cr_expect_not(read_sized(1, 129, 0));
    cr_expect(read_sized(2, 96, 4000));
    cr_expect_not(read_sized(1, 1, 8192));
    cr_expect_str_eq(error.text, "`metadata` has 8193 bytes in its keys and values, and may have 8192");
}

Test(metadata, what_is_not_a_string_under_a_printable_key_is_named) {
    const char *const cases[][2] = {
        {"{'metadata':[]}", "`metadata` must be an object"},
        {"{'metadata':{'a':1}}", "`metadata.a` must be a string"},
        {"{'metadata':{'a':null}}", "`metadata.a` must be a string"},
        {"{'metadata':{'':'a'}}", "`metadata` must have keys of"},
        {"{'metadata':{'a\\n':'a'}}", "`metadata` must have keys of"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(read_from(json(cases[i][0])), "%s", cases[i][0]);
        cr_expect_not_null(strstr(error.text, cases[i][1]), "%s", error.text);
    }
}
