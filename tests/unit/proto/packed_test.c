#include "proto/packed.h"

#include "common/base/alloc.h"
#include "proto/metadata.h"
#include "samples.h"

/* Format 1. Redis and the outbox hold such bytes across upgrades, so every release must read them. */
#define CREATED_AT "\x2e\x9b\x94\xe0\xb8\x01"
#define PURCHASE                                                                                             \
    "\x02\0\0\0"                                                                                             \
    "\x04shoe"                                                                                               \
    "\xd8\xf6\x03\0\0\0\0"                                                                                   \
    "CNY"                                                                                                    \
    "\x04u-17"

// clang-format off
static const char queued[] = CREATED_AT "\0\0\0\0" "\x01" PURCHASE;
static const char paid_twice[] = CREATED_AT "\x03\0\0\0" "\x02" PURCHASE
    "\x03" "\x00" "\xe6\xa6\x94\xe0\xb8\x01" "\xb7\x5a\xa2\xe0\xb8\x01" "\x02"
    "\x04pi_1" "\x00" "\xd9\xf6\x03\0\0\0\0" "\xfe\xa2\x94\xe0\xb8\x01"
    "\x04pi_2" "\x01" "\0\0\0\0\0\0\0"       "\xe6\xa6\x94\xe0\xb8\x01";

/* Format 2, for the orders that format 1 cannot hold. */
static const char entered[] = CREATED_AT "\0\0\0\0" "\x13" PURCHASE
    "\0\0\0\0\0\0" "\x02" "\x00" "\x00";
static const char served[] = CREATED_AT "\x03\0\0\0" "\x11" PURCHASE
    "\x01" "\x00" "\x16\x9f\x94\xe0\xb8\x01" "\xb7\x5a\xa2\xe0\xb8\x01" "\x00"
    "\x02\x01\0\0\0\0" "\x02" "\x01" "\x00";
static const char given_up[] = CREATED_AT "\x02\0\0\0" "\x10" PURCHASE
    "\x05" "\x00" "\xfe\xa2\x94\xe0\xb8\x01" "\xb7\x5a\xa2\xe0\xb8\x01" "\x00"
    "\0\0\0\0\0\0" "\x00" "\x00" "\x01";

/* Formats 3 and 4 are those two with details. */
static const char cart[] = CREATED_AT "\x04\0\0\0" "\x22"
    "\x02\0\0\0" "\x04shoe" "\xe6\0\0\0\0\0\0" "CNY" "\x04u-17"
    "\x03" "\x00" "\xe6\xa6\x94\xe0\xb8\x01" "\xb7\x5a\xa2\xe0\xb8\x01" "\x01"
    "\x04pi_1" "\x00" "\xc9\0\0\0\0\0\0" "\xfe\xa2\x94\xe0\xb8\x01"
    "\x00" "\x00"
    "\x02" "\x01" "\x01" "\x09\0{\"k\":\"v\"}"
    "\x04gift" "\xe2\xff\xff\xff\xff\xff\xff\xff"
    "\x04re_1" "\x00" "\x0a\0\0\0\0\0\0" "\xe6\xa6\x94\xe0\xb8\x01" "\0\0\0\0" "\x01\0\0\0"
    "\x02\0\0\0" "\x02\0\0\0" "\x64\0\0\0\0\0\0" "\x04shoe"
    "\x03\0\0\0" "\x02\0\0\0" "\x0a\0\0\0\0\0\0" "\x03hat"
    "\x27\0";
static const char served_with_note[] = CREATED_AT "\x04\0\0\0" "\x31" PURCHASE
    "\x01" "\x00" "\x16\x9f\x94\xe0\xb8\x01" "\xb7\x5a\xa2\xe0\xb8\x01" "\x00"
    "\x01" "\x00" "\x00" "\x09\0{\"k\":\"v\"}"
    "\x02\0\0\0" "\x02\0\0\0" "\x6c\xfb\x01\0\0\0\0" "\x04shoe"
    "\x14\0"
    "\x02\x01\0\0\0\0" "\x02" "\x01" "\x00";
// clang-format on

static void assert_unpacks_to(struct slice bytes, const struct order *expected) {
    struct order order;
    memset(&order, 1, sizeof order);
    order.id = expected->id;
    memcpy(order.sale, expected->sale, sizeof order.sale);
    struct unpacker in = {.rest = bytes};
    order_unpack(&in, &order);
    cr_assert(!in.failed && in.rest.len == 0);
    assert_same_order(&order, expected);
    order_clear(&order);
}

static void assert_stored_as(struct order order, struct slice bytes) {
    struct buffer out = {0};
    order_pack(&order, &out);
    cr_assert(slice_equals(buffer_slice(&out), bytes));
    assert_unpacks_to(bytes, &order);
    buffer_free(&out);
    order_clear(&order);
}

static bool is_readable(struct slice bytes) {
    struct order order;
    struct unpacker in = {.rest = bytes};
    order_unpack(&in, &order);
    order_clear(&order);
    return !in.failed;
}

Test(packed, format_1_is_fixed) {
    assert_stored_as(sample_order(), slice_bytes(queued, sizeof queued - 1));
    assert_stored_as(sample_order_paid_twice(), slice_bytes(paid_twice, sizeof paid_twice - 1));
}

Test(packed, format_2_is_fixed) {
    assert_stored_as(sample_entry(), slice_bytes(entered, sizeof entered - 1));
    assert_stored_as(sample_entry_served(), slice_bytes(served, sizeof served - 1));

    struct order order = sample_order();
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), SAMPLE_TIME_MS + 1000);
    order_give_up(&order, SAMPLE_TIME_MS + 2000);
    assert_stored_as(order, slice_bytes(given_up, sizeof given_up - 1));
}

Test(packed, formats_3_and_4_are_fixed) {
    assert_stored_as(sample_cart_with_details(), slice_bytes(cart, sizeof cart - 1));

    struct order order = sample_entry_served();
    send_patch(&order, "{'metadata':{'k':'v'}}", SAMPLE_TIME_MS);
    assert_stored_as(order, slice_bytes(served_with_note, sizeof served_with_note - 1));
}

Test(packed, an_order_that_merely_expired_stays_readable_to_the_last_release) {
    struct order order = sample_order();
    struct buffer out = {0};
    order_admit(&order, REASON_NONE, PAY_WITHIN(1), SAMPLE_TIME_MS);
    order_expire(&order, SAMPLE_TIME_MS + 1000);
    order_pack(&order, &out);
    cr_expect(order_is_abandoned(&order));
    cr_expect_eq(((struct packed_head *)out.data)->holding[0], 0);
    buffer_free(&out);
}

Test(packed, the_numbers_of_the_enums_are_fixed) {
    cr_expect(ORDER_QUEUED == 0 && ORDER_PENDING_PAYMENT == 1 && ORDER_REJECTED == 2 && ORDER_PAID == 3 &&
              ORDER_EXPIRED == 4 && ORDER_CANCELLED == 5 && ORDER_REFUNDED == 6);
    cr_expect(REASON_NONE == 0 && REASON_SOLD_OUT == 1 && REASON_LIMIT_REACHED == 2);
    cr_expect(HOLDING_NOTHING == 0 && HOLDING_UNPAID == 1 && HOLDING_PAID == 2);
    cr_expect(ORDER_WAITING == 7 && ORDER_UNSERVED == 8 && HOLDING_WAITING == 3);
    cr_expect(TIER_NONE == 0 && TIER_VIP == 1 && TIER_ORDINARY == 2);
    cr_expect(PAYMENT_ACCEPTED == 0 && PAYMENT_REFUND_DUE == 1 && PAYMENT_REFUNDED == 2);
    cr_expect(PAYMENT_BOUGHT == 0 && PAYMENT_LATE == 1 && PAYMENT_DUPLICATE == 2 &&
              PAYMENT_WRONG_AMOUNT == 3 && PAYMENT_NOT_PAYABLE == 4);
}

Test(packed, any_order_reads_back) {
    srand48(1);
    struct buffer out = {0};
    for (int i = 0; i < 200; i++) {
        struct order order = random_queued_order();
        if (i % 4 != 0) {
            order.version = random_between(1, UINT32_MAX);
            order.status = (enum order_status)random_between(ORDER_PENDING_PAYMENT, ORDER_UNSERVED);
            order.reason = (enum order_reason)(lrand48() % REASON_COUNT);
            order.holds_units = order.status != ORDER_WAITING && lrand48() % 2 == 0;
            order.place = random_between(PLACE_NONE, INT64_C(1) << 47);
            order.tier = (enum tier)(lrand48() % TIER_COUNT);
            order.is_given_up = lrand48() % 4 == 0;
            order.updated_at_ms = random_between(0, TIME_MAX);
            order.pay_by_ms = random_between(TIME_NONE, TIME_MAX);
            random_add_payments(&order);
        } else if (i % 8 == 0) {
            order_set_waiting(&order, (enum tier)(lrand48() % TIER_COUNT));
        }
        out.len = 0;
        order_pack(&order, &out);
        assert_unpacks_to(buffer_slice(&out), &order);
        order_clear(&order);
    }
    buffer_free(&out);
}

Test(packed, a_record_that_is_cut_short_is_refused) {
    for (size_t len = 0; len < sizeof paid_twice - 1; len++) {
        cr_assert_not(is_readable(slice_bytes(paid_twice, len)), "%zu bytes", len);
    }
    for (size_t len = 0; len < sizeof served - 1; len++) {
        cr_assert_not(is_readable(slice_bytes(served, len)), "%zu bytes", len);
    }
    for (size_t len = 0; len < sizeof cart - 1; len++) {
        cr_assert_not(is_readable(slice_bytes(cart, len)), "%zu bytes", len);
    }
    for (size_t len = 0; len < sizeof served_with_note - 1; len++) {
        cr_assert_not(is_readable(slice_bytes(served_with_note, len)), "%zu bytes", len);
    }
}

Test(packed, a_choice_or_a_length_out_of_range_is_refused) {
    enum { HOLDING = 10, SKU_LEN = 15, STATUS = sizeof queued - 1, REASON, PAYMENT_COUNT = REASON + 13 };
    const size_t places[] = {HOLDING, SKU_LEN, STATUS, REASON, PAYMENT_COUNT, PAYMENT_COUNT + 6};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char damaged[4096] = {0}; /* Long enough that running out of bytes is not the reason. */
        memcpy(damaged, paid_twice, sizeof paid_twice);
        damaged[places[i]] = (char)(places[i] == SKU_LEN ? SKU_SIZE : ORDER_MAX_PAYMENTS + 1);
        cr_expect_not(is_readable(slice_bytes(damaged, sizeof damaged)), "byte %zu", places[i]);
    }
}

Test(packed, a_line_that_cannot_be_true_is_refused) {
    const struct packed_line lines[] = {
        {.place = {1}, .tier = {TIER_COUNT}, .was_served = {1}},
        {.place = {1}, .was_served = {1}, .is_given_up = {2}},
        {.place = {1}},
        {.was_served = {1}},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char damaged[sizeof served - 1];
        memcpy(damaged, served, sizeof damaged);
        memcpy(damaged + sizeof damaged - sizeof *lines, &lines[i], sizeof *lines);
        cr_expect_not(is_readable(slice_bytes(damaged, sizeof damaged)), "line %zu", i);
    }
}

Test(packed, a_record_of_a_later_format_or_a_waiting_one_of_format_1_is_refused) {
    char record[sizeof entered - 1];
    memcpy(record, entered, sizeof record);
    for (int format = 1; format <= 16; format++) {
        for (int holding = HOLDING_UNPAID; holding <= HOLDING_WAITING; holding++) {
            ((struct packed_head *)record)->holding[0] = (uint8_t)((format - 1) << 4 | holding);
            bool is_known = format == 2 || (format == 1 && holding != HOLDING_WAITING);
            cr_expect_eq(is_readable(slice_bytes(record, sizeof record)), is_known, "format %d", format);
        }
    }
}

Test(packed, a_record_of_a_later_format_is_refused_even_if_it_has_details) {
    char record[sizeof served_with_note - 1];
    memcpy(record, served_with_note, sizeof record);
    for (int format = 4; format <= 16; format++) {
        ((struct packed_head *)record)->holding[0] = (uint8_t)((format - 1) << 4 | HOLDING_UNPAID);
        cr_expect_eq(is_readable(slice_bytes(record, sizeof record)), format == 4, "format %d", format);
    }
}

static size_t place_in_cart(const char *text) {
    return (size_t)((const char *)memmem(cart, sizeof cart, text, strlen(text)) - cart);
}

Test(packed, details_that_cannot_be_true_are_refused) {
    size_t note = place_in_cart("{"), gift = place_in_cart("gift"), refund = place_in_cart("re_1"),
           hat = place_in_cart("hat"), hat_line = hat - sizeof(struct packed_order_line);
    const struct {
        const char *what;
        size_t at;
        int byte;
    } cases[] = {
        {"the head's quantity", offsetof(struct packed_head, quantity), 3},
        {"the head's SKU", sizeof(struct packed_head), 'x'},
        {"a payment's reason", note - 7, PAYMENT_REASON_COUNT},
        {"is_awaited", note - 6, 2},
        {"no lines", note - 5, 0},
        {"too many lines", note - 5, CART_MAX_LINES + 1},
        {"too many adjustments", note - 4, ORDER_MAX_ADJUSTMENTS + 1},
        {"too many refunds", note - 3, ORDER_MAX_REFUNDS + 1},
        {"the metadata", note + 8, 'x'},
        {"an adjustment's name", gift - 1, ADJUSTMENT_NAME_SIZE},
        {"an adjustment's amount", gift + 11, 0x80},
        {"a refund's payment", refund + 4, 1},
        {"a refund's units", refund + 21, 0x80},
        {"a line's quantity", hat_line + 3, 0x80},
        {"more kept than bought", hat_line + offsetof(struct packed_order_line, kept), 4},
        {"a line's SKU", hat, '\n'},
        {"the length of the lines", hat + 3, 0x26},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char damaged[4096] = {0};
        memcpy(damaged, cart, sizeof cart);
        cr_assert(is_readable(slice_bytes(damaged, sizeof damaged)));
        damaged[cases[i].at] = (char)cases[i].byte;
        cr_expect_not(is_readable(slice_bytes(damaged, sizeof damaged)), "%s", cases[i].what);
    }
}

/* JSON has the longest escapes for control characters, and the packed metadata's length has two bytes. */
Test(packed, the_largest_order_reads_back) {
    srand48(1);
    struct order order = sample_order();
    struct cart lines = {.count = CART_MAX_LINES};
    for (size_t i = 0; i < lines.count; i++) {
        lines.lines[i] = (struct cart_line){.quantity = ORDER_MAX_QUANTITY / CART_MAX_LINES, .price = 1};
        memset(lines.lines[i].sku, 'a' + (int)i, SKU_SIZE - 1);
    }
    order_set_lines(&order, lines.lines, lines.count);
    order_admit(&order, REASON_NONE, PAY_WITHIN(900), SAMPLE_TIME_MS);
    for (int i = 0; i < ORDER_MAX_ADJUSTMENTS; i++) {
        struct adjustment *adjustment = order_add_adjustment(&order);
        memset(adjustment->name, 'n', sizeof adjustment->name - 1);
        adjustment->amount = i % 2 == 0 ? -JSON_MAX_INTEGER : JSON_MAX_INTEGER;
    }
    for (int i = 0; i < ORDER_MAX_PAYMENTS; i++) {
        struct refund refund = {.amount = 1};
        snprintf(refund.id, sizeof refund.id, "%0255d", i);
        order_refund(&order, refund.id, &refund, SAMPLE_TIME_MS);
    }
    struct buffer out = {0};
    struct order_patch patch;
    struct problem problem;
    buffer_add(&out, json("{'metadata':{'k':'"));
    for (int i = 1; i < METADATA_MAX_BYTES; i++) buffer_add(&out, SLICE("\\u0001"));
    buffer_add(&out, json("'}}"));
    cr_assert(order_patch_read(buffer_slice(&out), &patch, &problem.detail), "%s", problem.detail.text);
    cr_assert(order_patch_apply(&patch, &order, SAMPLE_TIME_MS, &problem));

    out.len = 0;
    order_pack(&order, &out);
    assert_unpacks_to(buffer_slice(&out), &order);
    order_clear(&patch.values);
    order_clear(&order);
    buffer_free(&out);
}
