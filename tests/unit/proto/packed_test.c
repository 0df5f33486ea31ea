#include "proto/packed.h"

#include "common/base/alloc.h"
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
    order_admit(&order, REASON_NONE, 900, SAMPLE_TIME_MS + 1000);
    order_give_up(&order, SAMPLE_TIME_MS + 2000);
    assert_stored_as(order, slice_bytes(given_up, sizeof given_up - 1));
}

Test(packed, an_order_that_merely_expired_stays_readable_to_the_last_release) {
    struct order order = sample_order();
    struct buffer out = {0};
    order_admit(&order, REASON_NONE, 1, SAMPLE_TIME_MS);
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
}

Test(packed, a_choice_or_a_length_out_of_range_is_refused) {
    enum { HOLDING = 10, SKU_LEN = 15, STATUS = sizeof queued - 1, REASON, PAYMENT_COUNT = REASON + 13 };
    const size_t places[] = {HOLDING, SKU_LEN, STATUS, REASON, PAYMENT_COUNT, PAYMENT_COUNT + 6};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char damaged[4096] = {0}; /* Long enough that running out of bytes is not the reason. */
        memcpy(damaged, paid_twice, sizeof paid_twice);
        damaged[places[i]] = ORDER_MAX_PAYMENTS + 1;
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
