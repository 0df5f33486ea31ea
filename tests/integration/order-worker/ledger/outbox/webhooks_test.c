#include "order-worker/ledger/outbox/webhooks.h"

#include "order-worker/ledger/orders/erasure.h"
#include "order-worker/ledger/orders/payments.h"
#include "support/ledgers.h"

static struct webhook_round webhooks;
static struct buffer described;

static void set_up(void) {
    test_ledger_set_up();
    test_ledger->options.on_connect = webhooks_subscribe;
    test_ledger_open(1, 10);
}

static void tear_down(void) {
    webhook_round_free(&webhooks);
    buffer_free(&described);
    test_ledger_tear_down();
}

TestSuite(webhooks, .init = set_up, .fini = tear_down, .timeout = TEST_TIMEOUT_SECONDS);

static const char *text_in(const cJSON *object, const char *name) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(object, name));
    return text != NULL ? text : "-";
}

/* Leases all that waits, and delivers nothing. */
static void lease(void) {
    webhooks.wanted = WEBHOOKS_MAX_AT_ONCE;
    cr_assert(webhooks_exchange(test_ledger, &webhooks), "%s", ledger_error(test_ledger));
    webhooks.started_count = webhooks.leased_count;
}

/* The type, buyer and note of each webhook about this order, by version. */
static const char *waiting_about(struct order order) {
    char id[ORDER_ID_SIZE];
    order_id_format(&order.id, id);
    described.len = 0;
    for (int version = 1; version <= test_stored(order).version; version++) {
        for (size_t i = 0; i < webhooks.leased_count; i++) {
            struct error error;
            cJSON *event = json_parse(buffer_slice(&webhooks.leased[i].body), &error);
            cr_assert_not_null(event, "%s", error.text);
            const cJSON *data = cJSON_GetObjectItem(event, "data");
            if (strcmp(text_in(data, "id"), id) == 0 &&
                cJSON_GetObjectItem(data, "version")->valueint == version)
                buffer_printf(&described, "%s %.7s %s; ", text_in(event, "type"), text_in(data, "buyer"),
                              text_in(cJSON_GetObjectItem(data, "metadata"), "note"));
            cJSON_Delete(event);
        }
    }
    return buffer_string(&described);
}

static void add_note(struct order order) {
    struct error error;
    struct order_action action = {ACTION_PATCH, .order_id = order.id, .key = TEST_KEY, .if_match = ""};
    cr_assert(order_patch_read(SLICE("{\"metadata\":{\"note\":\"home\"}}"), &action.patch, &error));
    cr_assert(ledger_apply_action(test_ledger, &action), "%s", ledger_error(test_ledger));
    order_clear(&action.patch.values);
    order_clear(&action.order);
}

static void expect_erasure(bool have_had_their_turn) {
    struct order first = test_order(1, "k", 0, 1), second = test_order(1, "l", 0, 1),
                 other = test_order(2, "k", 0, 1);
    TAKE(PURCHASE(first), PURCHASE(other), PURCHASE(second));
    add_note(first);
    add_note(other);
    TAKE(CANCEL(first), CANCEL(second));
    if (have_had_their_turn) lease();
    cr_assert_eq(test_sql("SELECT count(*) FROM webhooks"), have_had_their_turn ? 8 : 0);

    struct erasure erasure = {"buyer-1", .key = TEST_KEY};
    cr_assert(ledger_erase_buyer(test_ledger, &erasure), "%s", ledger_error(test_ledger));
    cr_expect(erasure.orders == 2 && erasure.has_erased_any);
    test_sql("UPDATE webhooks SET due_at = now() + interval '1 hour'");
    lease();
    test_sql("UPDATE webhooks SET due_at = now()");
    lease();

    cr_expect_eq(webhooks.leased_count, 10);
    cr_expect_str_eq(waiting_about(first), "order.pending_payment erased- -; order.updated erased- -; "
                                           "order.cancelled erased- -; order.updated erased- -; ");
    cr_expect_str_eq(waiting_about(second),
                     "order.pending_payment erased- -; order.cancelled erased- -; order.updated erased- -; ");
    cr_expect_str_eq(waiting_about(other), "order.pending_payment buyer-2 -; order.updated buyer-2 home; ");
}

Test(webhooks, an_erasure_reaches_those_in_the_outbox) {
    expect_erasure(false);
}

Test(webhooks, an_erasure_reaches_those_that_await_a_retry) {
    expect_erasure(true);
}

Test(webhooks, a_filter_drops_events_when_their_turn_comes) {
    struct error error;
    struct order order = test_order(1, "k", 0, 1);
    cr_assert(event_filter_parse("order.cancelled", &webhooks.filter, &error));
    TAKE(PURCHASE(order));
    lease();
    cr_expect(webhooks.leased_count == 0 && webhooks.has_split_rows);
    lease();
    cr_expect_not(webhooks.has_split_rows);

    TAKE(CANCEL(order));
    lease();
    cr_expect_eq(webhooks.leased_count, 1);
    cr_expect_str_eq(waiting_about(order), "order.cancelled buyer-1 -; ");
}
