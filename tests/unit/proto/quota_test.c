#include "proto/quota.h"

#include "common/base/alloc.h"
#include "samples.h"

#define WITH(members)                                                                                        \
    "{'currency':'CNY','items':[{'sku':'adult','price':9,'stock':null},{'sku':'child','price':5,'stock':4}," \
    "{'sku':'7','price':1,'stock':3}]," members "}"
#define HALL "{'id':'hall','stock':10,'skus':['child','adult']}"
#define BUS "{'id':'bus','stock':6,'skus':['adult']}"
#define QUOTA(members) WITH("'quotas':[" HALL ",{" members "}]")

static struct sale *stored, *next;
static struct error error;

static void set_up(void) {
    stored = sample_sale(WITH("'quotas':[" HALL "," BUS "]"));
}

static void tear_down(void) {
    sale_free(stored);
    sale_free(next);
}

TestSuite(quota, .init = set_up, .fini = tear_down);

static bool patch(const char *changes) {
    sale_free(next);
    next = sale_parse_patch(stored, json(changes), &error);
    return next != NULL;
}

static void expect_quotas(const struct sale *sale, const struct sale_counts *counts, const char *expected) {
    struct buffer out = {0};
    cr_assert_not_null(sale, "%s", error.text);
    quotas_write(sale, counts, NULL, &out);
    expect_json(&out, expected);
}

Test(quota, quotas_and_a_null_stock_are_stored_as_they_were_given) {
    struct buffer out = {0};
    sale_store(stored, &out);
    next = sale_load(buffer_slice(&out), &error);
    expect_quotas(next, NULL, "[" HALL "," BUS "]");
    cr_expect(next->items[0].has_null_stock && !next->items[1].has_null_stock);
    buffer_free(&out);
}

Test(quota, an_item_has_the_least_room_of_its_quotas) {
    static struct sale_counts counts = {.items = {{.held = 1, .paid = 1}, {.held = 1}, {.paid = 2}}};
    const struct item *adult = &stored->items[0], *child = &stored->items[1], *other = &stored->items[2];
    expect_quotas(stored, &counts,
                  "[{'id':'hall','stock':10,'skus':['child','adult'],'available':7,'held':2,'paid':1},"
                  "{'id':'bus','stock':6,'skus':['adult'],'available':4,'held':1,'paid':1}]");
    struct quota_room room;
    quota_room_count(&room, stored, &counts);
    cr_expect_eq(quota_room_allows(&room, adult, 100), 4);
    cr_expect_eq(quota_room_allows(&room, child, 3), 3);

    quota_room_take(&room, child, 6);
    cr_expect_eq(quota_room_shown_for(&room, adult, 2), 1);
    cr_expect_eq(quota_room_shown_for(&room, child, 1), 3, "its own stock is shown");
    quota_room_take(&room, child, 2);
    cr_expect_eq(quota_room_allows(&room, adult, 100), 0);
    cr_expect_eq(quota_room_allows(&room, other, 100), 100);
}

Test(quota, a_bad_quota_is_named) {
    const char *const cases[][2] = {
        {WITH("'quotas':{}"), "`quotas` must be"},
        {WITH("'quotas':[]"), "`items[0].stock` may be null only if adult is in one of `quotas`"},
        {WITH("'quotas':[" HALL "],'shards':2"), "`quotas` needs `shards` to be 1"},
        {QUOTA("'id':'hall','stock':1,'skus':[7]"), "`quotas[1].id` repeats hall"},
        {QUOTA("'id':'a b','stock':1,'skus':[7]"), "`quotas[1].id` must be"},
        {QUOTA("'id':'a','skus':[7]"), "`quotas[1].stock` is required"},
        {QUOTA("'id':'a','stock':-1,'skus':[7]"), "`quotas[1].stock` must be"},
        {QUOTA("'id':'a','stock':1,'skus':[]"), "`quotas[1].skus` must be"},
        {QUOTA("'id':'a','stock':1,'skus':[7,null]"), "`quotas[1].skus[1]` must be"},
        {QUOTA("'id':'a','stock':1,'skus':[7,'7']"), "`quotas[1].skus[1]` repeats 7"},
        {QUOTA("'id':'a','stock':1,'skus':['Adult']"), "`quotas[1].skus[0]` is Adult, which is not in"},
        {QUOTA("'id':'a','stock':1,'skus':[7],'size':1"), "`quotas[1].size` is not a known field"},
        {"{'currency':'CNY','items':[{'sku':'adult','price':9}],'quotas':[" BUS "]}",
         "`items[0].stock` is required"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_null(sale_parse(json(cases[i][0]), &error), "%s", cases[i][0]);
        cr_expect_not_null(strstr(error.text, cases[i][1]), "%s", error.text);
    }
}

/* Each quota has one of the items, in turn. */
static bool parse_with_quotas(int count, int items) {
    struct buffer text = {0};
    buffer_add(&text, json("{'currency':'CNY','items':["));
    for (int i = 0; i < items; i++)
        buffer_printf(&text, "%s{\"sku\":%d,\"price\":1,\"stock\":null}", i > 0 ? "," : "", i);
    buffer_add(&text, json("],'quotas':["));
    for (int i = 0; i < count; i++)
        buffer_printf(&text, "%s{\"id\":%d,\"stock\":%d,\"skus\":[%d]}", i > 0 ? "," : "", i, i, i % items);
    buffer_add(&text, SLICE("]}"));
    sale_free(next);
    next = sale_parse(buffer_slice(&text), &error);
    buffer_free(&text);
    return next != NULL;
}

Test(quota, a_sale_has_up_to_200_and_an_item_is_in_up_to_8) {
    cr_expect(parse_with_quotas(8, 1), "%s", error.text);
    cr_expect_not(parse_with_quotas(9, 1));
    cr_expect_str_eq(error.text, "`quotas[8].skus[0]` puts 0 in more than 8 quotas");
    cr_expect_not(parse_with_quotas(201, 201));
    cr_assert(parse_with_quotas(200, 200), "%s", error.text);
    struct quota_room room;
    quota_room_fill(&room, next);
    cr_expect_eq(quota_room_allows(&room, &next->items[199], 1000), 199);
}

Test(quota, a_patch_merges_quotas_by_id_and_adds_the_others) {
    patch("{'name':'a'}");
    expect_quotas(next, NULL, "[" HALL "," BUS "]");
    patch("{'items':[{'sku':'new','price':1,'stock':null}],'quotas':[{'id':'tent','stock':1,'skus':['new']},"
          "{'id':'bus','skus':[7]},{'id':'hall','stock':11}]}");
    expect_quotas(next, NULL,
                  "[{'id':'hall','stock':11,'skus':['child','adult']},{'id':'bus','stock':6,'skus':['7']},"
                  "{'id':'tent','stock':1,'skus':['new']}]");
}

Test(quota, a_patch_removes_all_quotas_once_no_item_needs_them) {
    cr_expect_not(patch("{'quotas':[]}"));
    cr_expect_not_null(strstr(error.text, "may be null only if"), "%s", error.text);
    patch("{'quotas':[],'items':[{'sku':'adult','stock':1}]}");
    expect_quotas(next, NULL, "[]");
    patch("{'quotas':null,'items':[{'sku':'adult','stock':1}]}");
    expect_quotas(next, NULL, "[]");
}

Test(quota, a_bad_patch_is_refused) {
    const char *const cases[][2] = {
        {"{'quotas':[{'stock':1}]}", "`quotas[0].id` is required"},
        {"{'quotas':[{'id':'bus'},{'id':'bus'}]}", "`quotas[1].id` repeats bus"},
        {"{'quotas':[{'id':'bus','held':1}]}", "`quotas[0].held` is not a known field"},
        {"{'quotas':[{'id':'tent','stock':1}]}", ".skus` is required"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(patch(cases[i][0]), "%s", cases[i][0]);
        cr_expect_not_null(strstr(error.text, cases[i][1]), "%s", error.text);
    }
}

Test(quota, it_is_tightened_if_it_is_new_or_lower_or_gains_an_item_that_may_have_orders) {
    const struct {
        const char *changes, *id;
        bool is_tightened;
    } cases[] = {
        {"{'quotas':[{'id':'tent','stock':99,'skus':[7]}]}", "tent", true},
        {"{'quotas':[{'id':'bus','stock':5}]}", "bus", true},
        {"{'quotas':[{'id':'bus','stock':99,'skus':['adult','child']}]}", "bus", true},
        {"{'quotas':[{'id':'bus','stock':5}]}", "hall", false},
        {"{'quotas':[{'id':'hall','skus':['adult']}]}", "hall", false},
        {"{'items':[{'sku':8,'price':1,'stock':1}],'quotas':[{'id':'bus','skus':['adult',8]}]}", "bus",
         false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(patch(cases[i].changes), "%s", error.text);
        cr_expect_eq(quota_is_tightened(stored, quota_find(next, cases[i].id)), cases[i].is_tightened,
                     "case %zu", i);
    }
}
