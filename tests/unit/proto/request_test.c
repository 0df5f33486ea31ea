#include "proto/request.h"

#include "common/base/alloc.h"
#include "samples.h"

/* Format 1. Kafka holds such messages across upgrades, so every release must read them. */
static const char message[] = "{'v':1,'type':'purchase','id':'" SAMPLE_ID "','sale':'winter','buyer':'u-17',"
                              "'sku':'shoe','quantity':2,'amount':259800,'currency':'CNY',"
                              "'created_at':'2030-01-02T03:04:05.678Z'}";

static struct order_request request;
static struct error error;

static bool parse_with(const char *old, const char *replacement) {
    const char *at = strstr(message, old);
    cr_assert_not_null(at);
    char text[512];
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - message), message, replacement, at + strlen(old));
    return order_request_parse(json(text), &request, &error);
}

Test(request, format_1_is_fixed) {
    struct order order = sample_order();
    struct buffer scratch = {0};
    struct request_message written = order_request_write(REQUEST_PURCHASE, &order, NULL, &scratch);
    cr_expect(slice_equals(written.key, SLICE("winter/u-17")));
    cr_expect(slice_equals(written.value, json(message)), "%.*s", SLICE_ARGS(written.value));
    buffer_free(&scratch);

    cr_assert(order_request_parse(json(message), &request, &error), "%s", error.text);
    cr_expect_eq(request.type, REQUEST_PURCHASE);
    assert_same_order(&request.order, &order);
    cr_assert(parse_with("purchase", "cancel"));
    cr_expect_eq(request.type, REQUEST_CANCEL);
}

static void expect_written_with(const struct order *order, const char *members) {
    char expected[512];
    snprintf(expected, sizeof expected, "%.*s,%s}", (int)strlen(message) - 1, message, members);
    struct buffer scratch = {0};
    struct slice written = order_request_write(REQUEST_PURCHASE, order, NULL, &scratch).value;
    cr_expect(slice_equals(written, json(expected)), "%.*s", SLICE_ARGS(written));
    buffer_free(&scratch);
}

Test(request, an_entry_says_that_it_waits_and_in_a_draw_its_tier) {
    struct order order = sample_entry();
    expect_written_with(&order, "'wait':true,'tier':1");
    order.tier = TIER_VIP;
    expect_written_with(&order, "'wait':true,'tier':0");
    order.tier = TIER_NONE;
    expect_written_with(&order, "'wait':true");
}

/* That is how the ledger tells a buyer who gives up a hold from one who meant to leave the line. */
Test(request, the_cancel_of_an_order_that_was_served_does_not_say_that_it_waits) {
    struct order order = sample_entry_served();
    struct buffer scratch = {0};
    cr_assert(order_request_parse(order_request_write(REQUEST_CANCEL, &order, NULL, &scratch).value, &request,
                                  &error));
    cr_expect_eq(request.order.status, ORDER_QUEUED);
    buffer_free(&scratch);
}

Test(request, a_tier_counts_only_for_an_entry) {
    cr_assert(parse_with("'v':1", "'v':1,'wait':false,'tier':0"), "%s", error.text);
    cr_expect(request.order.status == ORDER_QUEUED && request.order.tier == TIER_NONE);
}

Test(request, any_request_reads_back) {
    srand48(1);
    struct buffer scratch = {0};
    for (int i = 0; i < 500; i++) {
        struct order order = random_queued_order();
        if (i % 3 == 0) {
            order.quantity = random_between(1, 1000);
            order_set_waiting(&order, (enum tier)(lrand48() % TIER_COUNT));
        }
        enum request_type type = i % 2 == 0 ? REQUEST_PURCHASE : REQUEST_CANCEL;
        cr_assert(
            order_request_parse(order_request_write(type, &order, NULL, &scratch).value, &request, &error),
            "%s", error.text);
        cr_assert_eq(request.type, type);
        assert_same_order(&request.order, &order);
    }
    buffer_free(&scratch);
}

Test(request, a_cart_has_lines_and_no_sku_so_that_an_earlier_release_refuses_it) {
    static const char expected[] =
        "{'v':1,'type':'purchase','id':'" SAMPLE_ID "','sale':'winter','buyer':'u-17','sku':null,"
        "'quantity':5,'amount':230,'currency':'CNY','created_at':'2030-01-02T03:04:05.678Z',"
        "'lines':[{'sku':'shoe','quantity':2,'price':100,'restocked':0},"
        "{'sku':'hat','quantity':3,'price':10,'restocked':0}]}";
    struct order order = sample_cart();
    struct buffer scratch = {0};
    struct slice written = order_request_write(REQUEST_PURCHASE, &order, NULL, &scratch).value;
    cr_expect(slice_equals(written, json(expected)), "%.*s", SLICE_ARGS(written));

    cr_assert(order_request_parse(written, &request, &error), "%s", error.text);
    assert_same_order(&request.order, &order);
    order_clear(&request.order);
    order_clear(&order);
    buffer_free(&scratch);
}

Test(request, a_cart_cannot_wait) {
    cr_expect_not(parse_with("'sku':'shoe'", "'wait':true,'lines':[{'sku':'a','quantity':1,'price':259800},"
                                             "{'sku':'b','quantity':1,'price':0}]"));
    cr_expect_not_null(strstr(error.text, "`wait`"), "%s", error.text);
}

Test(request, a_member_from_a_later_release_is_ignored) {
    cr_assert(parse_with("'v':1", "'v':1,'trace':{'id':7}"), "%s", error.text);
}

Test(request, what_cannot_be_read_is_named) {
    const struct {
        const char *old, *replacement, *reason;
    } cases[] = {
        {"'v':1", "'v':2", "`v` is a format that this release cannot read"},
        {"'v':1,", "", "`v` is required"},
        {"purchase", "refund", "`type`"},
        {SAMPLE_ID, "7", "`id`"},
        {"winter", "{winter}", "`sale`"},
        {"u-17", "u\\n17", "`buyer`"},
        {"shoe", "", "`sku`"},
        {":2,", ":0,", "`quantity`"},
        {":2,", ":1000000001,", "`quantity`"},
        {":2,", ":1001,'wait':true,", "`quantity` is too large for an order that waits"},
        {":2,", ":2,'wait':1,", "`wait`"},
        {":2,", ":2,'wait':true,'tier':2,", "`tier`"},
        {":2,", ":2,'wait':true,'tier':-1,", "`tier`"},
        {"259800", "-1", "`amount`"},
        {"CNY", "CN1", "`currency`"},
        {".678Z", "", "`created_at`"},
        {message, "[]", "object"},
        {message, "garbage", "JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(parse_with(cases[i].old, cases[i].replacement), "%s", cases[i].reason);
        cr_expect_not_null(strstr(error.text, cases[i].reason), "%s", error.text);
    }
}
