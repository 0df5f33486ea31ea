#include "proto/activity.h"

#include "common/base/alloc.h"
#include "common/json/write.h"
#include "proto/event.h"
#include "samples.h"

#define SHOE "{'sku':'shoe','price':9,'stock':5}"
#define HAT "{'sku':'hat','price':1,'stock':2}"
#define SALE_OF(items) "{'currency':'CNY','items':[" items "]}"
#define SALE_WITH(members) "{'currency':'CNY','items':[" SHOE "," HAT "]," members "}"

static struct activity activity;
static struct error error;

static void tear_down(void) {
    activity_clear(&activity);
}

TestSuite(activity, .fini = tear_down);

static cJSON *parse_entry(void) {
    cJSON *entry = json_parse(buffer_slice(&activity.json), &error);
    cr_assert_not_null(entry, "%s", error.text);
    return entry;
}

static void expect_changes(const char *expected) {
    struct buffer changes = {0};
    cJSON *entry = parse_entry();
    json_put_node(&changes, NULL, cJSON_GetObjectItem(entry, "changes"));
    expect_json(&changes, expected);
    cJSON_Delete(entry);
}

static bool mentions(const char *text) {
    return strstr(buffer_string(&activity.json), json(text).data) != NULL;
}

/* Frees the two sales. */
static void log_change(struct sale *before, struct sale *after) {
    activity_clear(&activity);
    after->version++;
    after->updated_at_ms += 1000;
    activity_of_sale(&activity, "ann", "sale.change", before, after);
    sale_free(before);
    sale_free(after);
}

static void expect_sale_changes(const char *before, const char *after, const char *expected) {
    log_change(sample_sale(before), sample_sale(after));
    expect_changes(expected);
}

/* Shops parse this and Kafka keeps it, so members may only be added. */
Test(activity, an_entry_says_who_changed_what_and_when) {
    log_change(sample_sale(SALE_WITH("'name':'a'")), sample_sale(SALE_WITH("'name':'b'")));
    cr_expect(activity_id_is_valid(activity.id));
    cr_expect_arr_eq(activity.id, "01b8e0949f1600000008", 20, "%s", activity.id);

    char expected[512];
    snprintf(expected, sizeof expected,
             "{'id':'%s','at':'2030-01-02T03:04:06.678Z','key':'ann','action':'sale.change','sale':'winter',"
             "'order':null,'version':8,'changes':[{'path':['name'],'from':'a','to':'b'}],"
             "'changes_omitted':0}",
             activity.id);
    expect_json(&activity.json, expected);
}

Test(activity, an_entry_of_a_sale_is_never_older_than_the_one_before) {
    struct sale *before = sample_sale(SALE_OF(SHOE));
    before->updated_at_ms += 5000;
    log_change(before, sample_sale(SALE_OF(HAT)));
    cr_expect_eq(activity.at_ms, SAMPLE_TIME_MS + 5000);
}

Test(activity, a_new_sale_lists_all_that_is_not_null) {
    log_change(NULL, sample_sale(SALE_OF(SHOE)));
    cr_expect(mentions("{'path':['currency'],'from':null,'to':'CNY'}"));
    cr_expect(mentions("{'path':['items','shoe'],'from':null,'to':{'sku':'shoe',"));
    cr_expect_not(mentions("['ends_at']") || mentions("['version']") || mentions("['id']"));
}

Test(activity, items_and_quotas_are_matched_by_name_wherever_they_stand) {
    expect_sale_changes(SALE_OF(SHOE "," HAT), SALE_OF(HAT "," SHOE), "[]");
    expect_sale_changes(SALE_OF(SHOE "," HAT), SALE_OF(HAT ",{'sku':'shoe','price':9,'stock':6}"),
                        "[{'path':['items','shoe','stock'],'from':5,'to':6}]");
    expect_sale_changes(SALE_WITH("'quotas':[{'id':'hall','stock':3,'skus':['shoe']}]"),
                        SALE_WITH("'quotas':[{'id':'hall','stock':4,'skus':['shoe','hat']}]"),
                        "[{'path':['quotas','hall','stock'],'from':3,'to':4},"
                        "{'path':['quotas','hall','skus'],'from':['shoe'],'to':['shoe','hat']}]");
}

Test(activity, an_item_that_is_added_or_removed_is_shown_whole) {
    expect_sale_changes(
        SALE_OF(SHOE), SALE_OF(HAT),
        "[{'path':['items','hat'],'from':null,"
        "'to':{'sku':'hat','name':null,'price':1,'image_url':null,'per_buyer_limit':null,'stock':2}},"
        "{'path':['items','shoe'],"
        "'from':{'sku':'shoe','name':null,'price':9,'image_url':null,'per_buyer_limit':null,'stock':5},"
        "'to':null}]");
}

Test(activity, an_object_is_compared_by_member) {
    expect_sale_changes(SALE_WITH("'vip':{'early_seconds':1}"), SALE_WITH("'vip':{'early_seconds':2}"),
                        "[{'path':['vip','early_seconds'],'from':1,'to':2}]");
}

Test(activity, a_text_may_look_like_more_members) {
    expect_sale_changes(SALE_WITH("'name':'\\'},{[\\\\'"),
                        SALE_WITH("'name':'\\'},{[é\\\\','show_remaining':false"),
                        "[{'path':['name'],'from':'\\'},{[\\\\','to':'\\'},{[é\\\\'},"
                        "{'path':['show_remaining'],'from':true,'to':false}]");
}

Test(activity, the_values_that_make_a_buyer_eligible_are_only_counted) {
    const char *ann = SALE_WITH("'eligible':{'claim':'sub','any_of':['u-1']}");
    expect_sale_changes(ann, SALE_WITH("'eligible':{'claim':'sub','any_of':['u-2']}"),
                        "[{'path':['eligible','any_of'],'from':1,'to':1}]");
    expect_sale_changes(ann, SALE_WITH("'eligible':null"),
                        "[{'path':['eligible'],'from':{'claim':'sub','any_of':1},'to':null}]");
}

Test(activity, the_largest_amounts_are_told_apart) {
    expect_sale_changes(SALE_OF("{'sku':'gem','price':9007199254740990,'stock':1}"),
                        SALE_OF("{'sku':'gem','price':9007199254740991,'stock':1}"),
                        "[{'path':['items','gem','price'],'from':9007199254740990,'to':9007199254740991}]");
}

Test(activity, metadata_shows_only_its_keys) {
    expect_sale_changes(SALE_WITH("'metadata':{'a':'secret'}"),
                        SALE_WITH("'metadata':{'a':'hidden','metadata':'private'}"),
                        "[{'path':['metadata'],'from':['a'],'to':['a','metadata']}]");

    const char *noted = SALE_OF("{'sku':'shoe','price':9,'stock':5,'metadata':{'a':'secret'}}");
    expect_sale_changes(SALE_OF(SHOE), noted,
                        "[{'path':['items','shoe','metadata'],'from':null,'to':['a']}]");
    expect_sale_changes(noted, SALE_OF(SHOE),
                        "[{'path':['items','shoe','metadata'],'from':['a'],'to':null}]");
    log_change(sample_sale(noted), sample_sale(SALE_OF(HAT)));
    cr_expect(mentions("'metadata':['a']") && !mentions("secret"));
}

Test(activity, a_sku_may_have_the_name_of_any_member) {
    expect_sale_changes(SALE_OF("{'sku':'metadata','price':9,'stock':5},{'sku':'id','price':1,'stock':1},"
                                "{'sku':'items','price':1,'stock':1}"),
                        SALE_OF("{'sku':'metadata','price':9,'stock':6},{'sku':'id','price':2,'stock':1},"
                                "{'sku':'items','price':3,'stock':1}"),
                        "[{'path':['items','metadata','stock'],'from':5,'to':6},"
                        "{'path':['items','id','price'],'from':1,'to':2},"
                        "{'path':['items','items','price'],'from':1,'to':3}]");
    log_change(NULL, sample_sale(SALE_OF("{'sku':'metadata','price':9,'stock':5}")));
    cr_expect(mentions("{'path':['items','metadata'],'from':null,'to':{'sku':'metadata',"));
}

static struct sale *largest_sale(int price_and_stock) {
    struct buffer text = {0};
    buffer_add(&text, SLICE("{\"currency\":\"CNY\",\"items\":["));
    for (int i = 0; i < SALE_MAX_ITEMS; i++)
        buffer_printf(&text, "%s{\"sku\":\"%d\",\"price\":%d,\"stock\":%d}", i > 0 ? "," : "", i,
                      price_and_stock, price_and_stock);
    buffer_add(&text, SLICE("]}"));
    struct sale *sale = sale_parse(buffer_slice(&text), &error);
    cr_assert_not_null(sale, "%s", error.text);
    buffer_free(&text);
    return sale;
}

Test(activity, changes_past_the_size_limit_are_only_counted) {
    log_change(largest_sale(1), largest_sale(2));
    cJSON *entry = parse_entry();
    int shown = cJSON_GetArraySize(cJSON_GetObjectItem(entry, "changes"));
    cr_expect_eq(shown + cJSON_GetObjectItem(entry, "changes_omitted")->valueint, 2 * SALE_MAX_ITEMS);
    cr_expect(activity.json.len > ACTIVITY_MAX_CHANGES_BYTES &&
              activity.json.len < ACTIVITY_MAX_CHANGES_BYTES + 100);
    cJSON_Delete(entry);
}

Test(activity, an_orders_lines_and_payments_are_matched_by_name) {
    struct order before = paid_in_full(sample_cart()), after;
    order_copy(&after, &before);
    expect_event(send_refund(&after,
                             "{'payment_id':'pi_1','refund_id':'r','amount':10,'lines':[{'sku':'hat'}]}",
                             SAMPLE_TIME_MS + 3000),
                 EVENT_PAYMENT_REFUNDED);
    activity_of_order(&activity, "ann", "order.refund", &before, &after);

    cr_expect_str_eq(activity.order, SAMPLE_ID);
    cr_expect_eq(activity.at_ms, SAMPLE_TIME_MS + 3000);
    cr_expect(mentions("'sale':'winter','order':'" SAMPLE_ID "','version':3,"));
    cr_expect(mentions("{'path':['lines','hat','restocked'],'from':0,"));
    cr_expect(mentions("{'path':['payments','pi_1','refunded'],'from':0,'to':10}"));
    cr_expect_not(mentions("shoe"));
    order_clear(&before);
    order_clear(&after);
}

Test(activity, an_erasure_leaves_no_name_and_no_value_in_the_log) {
    struct order before = sample_cart_with_details(), after;
    order_copy(&after, &before);
    order_erase(&after, SAMPLE_TIME_MS + 4000);
    activity_of_order(&activity, "ann", "buyer.erase", &before, &after);
    expect_changes("[{'path':['metadata'],'from':['k'],'to':[]}]");
    cr_expect_not(mentions(before.buyer));
    order_clear(&before);
    order_clear(&after);
}

static void expect_to_survive_its_event(void) {
    char key[ACTIVITY_KEY_SIZE];
    struct buffer event = {0};
    struct activity copy = {0};
    activity_event_write(&activity, key, &event);
    cr_expect_str_eq(key + strlen("-activity-"), activity.id);
    cr_expect_not_null(strstr(buffer_string(&event), json("'type':'activity.recorded'").data));

    cr_assert(activity_event_parse(buffer_slice(&event), &copy, &error), "%s", error.text);
    cr_expect_str_eq(copy.id, activity.id);
    cr_expect_eq(copy.at_ms, activity.at_ms);
    cr_expect_str_eq(copy.sale, "winter");
    cr_expect_str_eq(copy.order, activity.order);
    cr_expect_str_eq(buffer_string(&copy.json), buffer_string(&activity.json));
    activity_clear(&copy);
    buffer_free(&event);
}

Test(activity, an_entry_comes_back_from_its_event_byte_for_byte) {
    log_change(NULL, sample_sale("{'currency':'CNY','name':'双\\'十一','vip':{'reserved_share':0.1},"
                                 "'items':[{'sku':'gem','price':9007199254740991,'stock':1}]}"));
    expect_to_survive_its_event();

    struct order before = sample_order(), after = sample_order_paid_twice();
    activity_clear(&activity);
    activity_of_order(&activity, "ann", "order.pay", &before, &after);
    expect_to_survive_its_event();
    order_clear(&after);
}

Test(activity, a_damaged_event_is_refused) {
    const char *const cases[][2] = {
        {"{'formatversion':2,'data':{}}", "`formatversion`"},
        {"{'formatversion':1}", "`data`"},
        {"{'formatversion':1,'data':{'id':'7','at':'2030-01-02T03:04:05Z','sale':'s','order':null}}",
         "`data.id` is not that of an entry"},
        {"{'formatversion':1,'data':{'id':'" SAMPLE_TICKET "','sale':'s','order':null}}", "`data.at`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(activity_event_parse(json(cases[i][0]), &activity, &error), "%s", cases[i][0]);
        cr_expect_not_null(strstr(error.text, cases[i][1]), "%s", error.text);
    }
}
