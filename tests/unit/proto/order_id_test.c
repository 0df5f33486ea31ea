#include "proto/order_id.h"

#include "samples.h"

static struct order_id id_of(struct salt salt, const char *buyer, const char *key) {
    struct order_id id;
    order_id_begin(&id, &salt, buyer);
    order_id_finish(&id, &salt, buyer, slice_of(key));
    return id;
}

static bool same_tag(struct order_id a, struct order_id b) {
    return slice_equals(order_id_buyer_tag(&a), order_id_buyer_tag(&b));
}

static bool same_rest(struct order_id a, struct order_id b) {
    return memcmp(a.bytes + BUYER_TAG_BYTES, b.bytes + BUYER_TAG_BYTES, ORDER_ID_BYTES - BUYER_TAG_BYTES) ==
           0;
}

/* If this changes, a retry that crosses an upgrade buys twice. */
Test(order_id, a_key_names_the_same_order_in_every_release) {
    struct order_id id = id_of(SAMPLE_SALT, "u-17", "key-1");
    char text[ORDER_ID_SIZE];
    order_id_format(&id, text);
    cr_assert_str_eq(text, "000g4bjlb5tgbbfcerpuli0avnj7f9a4");
    id = id_of(SAMPLE_SALT, "张三", "key-10");
    order_id_format(&id, text);
    cr_assert_str_eq(text, "000g4gakk7j4vrbrpu49tohnqc68e55u");
}

Test(order_id, a_key_is_scoped_to_its_sale_and_buyer) {
    struct salt salt = SAMPLE_SALT, other_salt = SAMPLE_SALT;
    other_salt.bytes[SALT_BYTES - 1]++;
    struct order_id id = id_of(salt, "ab", "c");

    cr_expect(same_tag(id, id_of(salt, "ab", "d")));
    cr_expect_not(same_rest(id, id_of(salt, "ab", "d")));
    cr_expect_not(same_rest(id, id_of(salt, "a", "bc")));
    cr_expect_not(same_rest(id, id_of(other_salt, "ab", "c")));
    cr_expect(order_id_belongs_to(&id, &salt, "ab"));
    cr_expect_not(order_id_belongs_to(&id, &salt, "a"));
    cr_expect_not(order_id_belongs_to(&id, &other_salt, "ab"));
}

Test(order_id, the_last_bit_tells_a_drawn_id_from_a_keyed_one) {
    srand48(1);
    for (int i = 0; i < 64; i++) {
        char key[256];
        random_text(key, sizeof key, "0123456789");
        struct order_id keyed = id_of(SAMPLE_SALT, "u-17", key), drawn = id_of(SAMPLE_SALT, "u-17", "");
        cr_assert_eq(keyed.bytes[ORDER_ID_BYTES - 1] & 1, 0);
        cr_assert_eq(drawn.bytes[ORDER_ID_BYTES - 1] & 1, 1);
        cr_assert(same_tag(keyed, drawn));
        cr_assert_not(same_rest(drawn, id_of(SAMPLE_SALT, "u-17", "")));
    }
}

Test(order_id, the_text_reads_back_and_sorts_as_the_bytes_do) {
    srand48(2);
    for (int i = 0; i < 1000; i++) {
        struct order_id a = random_queued_order().id, b = a, parsed;
        b.bytes[i % ORDER_ID_BYTES] = (uint8_t)lrand48();
        char a_text[ORDER_ID_SIZE], b_text[ORDER_ID_SIZE];
        order_id_format(&a, a_text);
        order_id_format(&b, b_text);
        cr_assert(order_id_parse(slice_of(a_text), &parsed) && order_id_compare(&parsed, &a) == 0);
        cr_assert_eq(strcmp(a_text, b_text) < 0, order_id_compare(&a, &b) < 0);
    }
}

Test(order_id, only_32_of_its_digits_are_an_id) {
    struct order_id id;
    cr_expect_not(order_id_parse(SLICE(""), &id));
    cr_expect_not(order_id_parse(SLICE(SAMPLE_ID "0"), &id));
    cr_expect_not(order_id_parse(SLICE("000g4bjlb5tgbbfcerpuli0avnj7f9a"), &id));
    cr_expect_not(order_id_parse(SLICE("000g4bjlb5tgbbfcerpuli0avnj7f9aw"), &id));
    cr_expect_not(order_id_parse(SLICE("000g4bjlb5tgbbfcerpuli0avnj7f9a\0"), &id));
    cr_expect_not(order_id_parse(SLICE("000G4BJLB5TGBBFCERPULI0AVNJ7F9A4"), &id));
}

Test(order_id, a_range_spans_every_id_with_the_prefix) {
    struct order_id first, last;
    char text[ORDER_ID_SIZE];
    order_id_range(SLICE("\x00\x01\x02"), &first, &last);
    order_id_format(&first, text);
    cr_expect_str_eq(text, "000g4000000000000000000000000000");
    order_id_format(&last, text);
    cr_expect_str_eq(text, "000g5vvvvvvvvvvvvvvvvvvvvvvvvvvv");
}
