#include "proto/order.h"

#include "common/json/write.h"
#include "samples.h"

#define PURCHASE                                                                                             \
    "'id':'" SAMPLE_ID "','sale':'winter','buyer':'u-17','sku':'shoe','quantity':2,'amount':259800,"         \
    "'currency':'CNY','created_at':'2030-01-02T03:04:05.678Z',"
#define NO_LINE "'ticket':null,'tier':null,'place':null,'abandoned':false,"
#define QUEUED                                                                                               \
    "{" PURCHASE "'status':'queued','holds_units':true,'version':0,'reason':null,"                           \
    "'updated_at':'2030-01-02T03:04:05.678Z','pay_by':null," NO_LINE "'payments':[]}"

Test(order, a_queued_order_has_no_time_to_pay_by) {
    struct order order = sample_order();
    struct buffer out = {0};
    order_write_document(&order, &out);
    expect_json(&out, QUEUED);
}

Test(order, a_list_shows_each_order_and_why_one_was_rejected) {
    struct order orders[] = {sample_order(), sample_order()};
    order_admit(&orders[1], REASON_LIMIT_REACHED, 900, SAMPLE_TIME_MS + 1);
    struct buffer out = {0};
    json_begin(&out);
    orders_write(orders, 2, &out);
    json_end_object(&out);
    expect_json(&out,
                "{'orders':[" QUEUED ",{" PURCHASE "'status':'rejected','holds_units':false,'version':1,"
                "'reason':'limit_reached','updated_at':'2030-01-02T03:04:05.679Z','pay_by':null," NO_LINE
                "'payments':[]}]}");
}

Test(order, an_entry_shows_its_ticket_and_later_its_place) {
    struct order order = sample_entry();
    struct buffer out = {0};
    order.tier = TIER_VIP;
    order_write_document(&order, &out);
    expect_json(&out, "{" PURCHASE "'status':'waiting','holds_units':false,'version':0,'reason':null,"
                      "'updated_at':'2030-01-02T03:04:05.678Z','pay_by':null,'ticket':'" SAMPLE_TICKET "',"
                      "'tier':0,'place':null,'abandoned':false,'payments':[]}");

    order = sample_entry_served();
    order_give_up(&order, SAMPLE_TIME_MS + 2000);
    order_write_document(&order, &out);
    expect_json(&out, "{" PURCHASE "'status':'cancelled','holds_units':false,'version':4,'reason':null,"
                      "'updated_at':'2030-01-02T03:04:07.678Z','pay_by':'2030-01-02T03:19:06.678Z',"
                      "'ticket':'" SAMPLE_TICKET "','tier':1,'place':258,'abandoned':true,'payments':[]}");
}

Test(order, a_payment_is_found_by_its_whole_id) {
    struct order order = sample_order_paid_twice();
    cr_expect_eq(order_find_payment(&order, "pi_2"), &order.payments[1]);
    cr_expect_null(order_find_payment(&order, "pi_"));
    order_clear(&order);
    cr_expect_null(order_find_payment(&order, "pi_2"));
}

Test(order, any_payments_read_back) {
    srand48(1);
    for (int i = 0; i < 50; i++) {
        struct order order = sample_order(), read = order;
        random_add_payments(&order);
        struct buffer text = {0};
        struct error error;
        buffer_add_char(&text, '[');
        order_write_payments(&order, &text);
        json_end_array(&text);
        cr_assert(order_read_payments(&read, buffer_slice(&text), &error), "%s", error.text);
        assert_same_order(&read, &order);
        order_clear(&order);
        order_clear(&read);
        buffer_free(&text);
    }
}

Test(order, a_damaged_payment_is_named) {
    struct order order = sample_order();
    struct error error;
    cr_expect_not(order_read_payments(&order, json("[{"), &error));
    cr_expect_not(order_read_payments(&order, json("[{'id':'pi_1','status':'lost'}]"), &error));
    cr_expect_not_null(strstr(error.text, "`payments[].status`"), "%s", error.text);
    order_clear(&order);
}
