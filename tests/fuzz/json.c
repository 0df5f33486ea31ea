/* The input is read as JSON, as a shop's sale, a stored one and a patch, and is written as a string. */
#include "fuzz.h"

#include "common/json/write.h"

#include <math.h>
#include <stdlib.h>

/* Frees the buffer. */
static cJSON *read_back(struct buffer *text) {
    struct error error;
    cJSON *value = json_parse(buffer_slice(text), &error);
    EXPECT(value != NULL);
    buffer_free(text);
    return value;
}

static void check_string(struct slice string) {
    struct buffer text = {0};
    json_put_slice(&text, NULL, string);
    cJSON *copy = read_back(&text);
    EXPECT(slice_equals(slice_of(copy->valuestring), string) == fuzz_is_utf8(string));
    cJSON_Delete(copy);
}

static void check_number(double number) {
    struct buffer text = {0};
    json_put_number(&text, NULL, number);
    cJSON *copy = read_back(&text);
    EXPECT(copy->valuedouble == number);
    cJSON_Delete(copy);
}

static void check_value(const cJSON *value, int depth) {
    if (cJSON_IsString(value)) EXPECT(fuzz_is_utf8(slice_of(value->valuestring)));
    if (cJSON_IsNumber(value) && isfinite(value->valuedouble)) check_number(value->valuedouble);
    if (cJSON_IsNumber(value) && value->valuestring != NULL)
        EXPECT(strtod(value->valuestring, NULL) == value->valuedouble);
    const cJSON *child;
    cJSON_ArrayForEach (child, value) {
        EXPECT(depth < JSON_MAX_DEPTH);
        if (cJSON_IsObject(value)) {
            EXPECT(fuzz_is_utf8(slice_of(child->string)));
            EXPECT(cJSON_GetObjectItemCaseSensitive(value, child->string) == child);
        }
        check_value(child, depth + 1);
    }
}

/* cJSON stops at the end of a value, whatever follows. */
static void check_nothing_follows(struct slice text) {
    if (text.data[0] == '\xEF') text = slice_after(text, 3); /* The byte order mark. */
    const char *end = NULL;
    cJSON_Delete(cJSON_ParseWithLengthOpts(text.data, text.len, &end, false));
    for (; end < text.data + text.len; end++) EXPECT(memchr(" \t\r\n", *end, 4) != NULL);
}

static void check_patch(struct slice text) {
    struct error error = {0};
    struct sale *stored = sale_parse(
        SLICE("{\"currency\":\"CNY\",\"vip\":{},\"items\":[{\"sku\":\"shoe\",\"price\":1,\"stock\":1}],"
              "\"quotas\":[{\"id\":\"hall\",\"stock\":1,\"skus\":[\"shoe\"]}]}"),
        &error);
    struct sale *patched = sale_parse_patch(stored, text, &error);
    EXPECT(patched != NULL ? sale_find_item(patched, "shoe") == patched->items : fuzz_take_error(&error));
    sale_free(patched);
    sale_free(stored);
}

static void check_sales(struct slice text) {
    struct error error = {0};
    struct sale *sale = sale_parse(text, &error);
    EXPECT(sale != NULL || fuzz_take_error(&error));
    if (sale != NULL) {
        slice_copy(SLICE("winter"), sale->id, sizeof sale->id);
        sale->version = 1;
        sale_change_carry_over(NULL, sale); /* Gives a draw its secret. */
        fuzz_check_sale(sale);
    }
    sale_free(sale);

    sale = sale_load(text, &error);
    EXPECT(sale != NULL || fuzz_take_error(&error));
    if (sale != NULL) fuzz_check_sale(sale);
    sale_free(sale);
}

void fuzz(struct slice input) {
    if (memchr(input.data, '\0', input.len) == NULL) check_string(input); /* The reader refuses \u0000. */

    struct error error = {0};
    cJSON *document = json_parse(input, &error);
    if (document == NULL) {
        EXPECT(fuzz_take_error(&error));
        return;
    }
    EXPECT(fuzz_is_utf8(input));
    check_nothing_follows(input);
    check_value(document, 0);
    cJSON_Delete(document);
    check_sales(input);
    check_patch(input);
}
