#include "fuzz.h"

#include "common/json/write.h"
#include "proto/event.h"
#include "proto/order_json.h"
#include "proto/packed.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len) {
    fuzz(slice_bytes(data, len));
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    abort();
}

bool fuzz_compare(struct slice a, struct slice b) {
    if (slice_equals(a, b)) return true;
    fprintf(stderr, "--- This:\n%.*s\n--- differs from:\n%.*s\n", SLICE_ARGS(a), SLICE_ARGS(b));
    return false;
}

/* By decoding, so that it shares no mistake with the table in text.c. */
bool fuzz_is_utf8(struct slice text) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    for (size_t at = 0; at < text.len;) {
        uint32_t point = (uint8_t)text.data[at++];
        size_t len = 0;
        for (; point & 0x80u >> len; len++) point ^= 0x80u >> len;
        if (len == 1 || len > 4) return false;
        for (size_t i = 1; i < len; i++) {
            if (at == text.len || (uint8_t)text.data[at] >> 6 != 2) return false;
            point = point << 6 | (text.data[at++] & 0x3F);
        }
        if (point < lowest[len] || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) return false;
    }
    return true;
}

bool fuzz_take_error(struct error *error) {
    bool has_words = error->text[0] != '\0' && fuzz_is_utf8(slice_of(error->text));
    error->text[0] = '\0';
    return has_words;
}

/* Frees the copy. */
static void expect_stored_as(struct sale *copy, const struct buffer *stored) {
    EXPECT(copy != NULL);
    struct buffer again = {0};
    sale_store(copy, &again);
    EXPECT_SAME(buffer_slice(&again), buffer_slice(stored));
    buffer_free(&again);
    sale_free(copy);
}

void fuzz_check_sale(const struct sale *sale) {
    for (size_t i = 0; i < sale->item_count; i++)
        EXPECT(sale_find_item(sale, sale->items[i].sku) == &sale->items[i]);

    struct error error;
    struct buffer stored = {0}, event = {0}, answer = {0};
    sale_store(sale, &stored);
    expect_stored_as(sale_load(buffer_slice(&stored), &error), &stored);

    struct announcement announcement;
    event_write_sale(EVENT_SALE_UPDATED, sale, FOR_KAFKA, &event);
    EXPECT(event_parse(buffer_slice(&event), &announcement, &error));
    expect_stored_as(announcement.sale, &stored);

    /* A shop may send back what the merchant API answered. */
    static const struct sale_counts counts;
    json_begin(&answer);
    sale_write(sale, &counts, &answer);
    json_end_object(&answer);
    struct sale *sent_back = sale_parse(buffer_slice(&answer), &error);
    EXPECT(sent_back != NULL && sale_same_definition(sent_back, sale));

    sale_free(sent_back);
    buffer_free(&stored);
    buffer_free(&event);
    buffer_free(&answer);
}

void fuzz_expect_same_order(const struct order *a, const struct order *b) {
    struct buffer a_text = {0}, b_text = {0};
    order_write_document(a, &a_text);
    order_write_document(b, &b_text);
    EXPECT_SAME(buffer_slice(&a_text), buffer_slice(&b_text));
    buffer_free(&a_text);
    buffer_free(&b_text);
}

void fuzz_check_order(const struct order *order) {
    struct buffer bytes = {0};
    struct order unpacked = *order;
    order_pack(order, &bytes);
    struct unpacker in = {.rest = buffer_slice(&bytes)};
    order_unpack(&in, &unpacked);
    EXPECT(!in.failed && in.rest.len == 0);
    fuzz_expect_same_order(&unpacked, order);
    order_clear(&unpacked);

    if (order->version > 0) {
        struct announcement copy;
        struct error error;
        bytes.len = 0;
        event_write_order(EVENT_ORDER_STATUS, order, NULL, &bytes);
        EXPECT(event_parse(buffer_slice(&bytes), &copy, &error) && copy.sale == NULL);
        fuzz_expect_same_order(&copy.order, order);
        announcement_clear(&copy);
    }
    buffer_free(&bytes);
}
