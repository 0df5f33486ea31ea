/* The state machine alone: each test gives a phase its result, and checks which phase comes next. */
#include "gateway/purchase/purchase.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/crypto/crypto.h"
#include "gateway/entry/purchase_token.h"
#include "gateway/purchase/batches.h"

#include <criterion/criterion.h>

#define ONE_ITEM "{\"currency\": \"EUR\", \"items\": [{\"sku\": \"shoe\", \"price\": 100, \"stock\": 5}]"
#define TWO_ITEMS                                                                                            \
    "{\"currency\": \"EUR\", \"items\": [{\"sku\": \"shoe\", \"price\": 100, \"stock\": 5}, "                \
    "{\"sku\": \"hat\", \"price\": 7, \"stock\": 5}]"
#define FOR_CARTS TWO_ITEMS ", \"max_lines\": 2}"
#define CART "{\"lines\": [{\"sku\": \"shoe\"}, {\"sku\": \"hat\", \"quantity\": 3}]"
#define DRAW ", \"entry\": \"draw\", \"draw\": {\"closes_at\": \"2031-01-01T00:00:00Z\"}"
#define FOR_MEMBERS ", \"eligible\": {\"claim\": \"member\", \"any_of\": [true]}"

enum { LOGIN_BYTES = 256 };

static struct request_context requests;
static struct purchase_context purchases;
static struct redis *no_pools[REDIS_MAX_POOLS];
static struct lease *lease;
static struct purchase *purchase;

static void set_up(void) {
    error_responses_render();
    purchase = alloc_zeroed(1, sizeof *purchase + LOGIN_BYTES);
    requests.loop = loop_new();
    requests.sales = sale_cache_new(requests.loop, no_pools);
    requests.quotas = quotas_new(1);
    purchases.batches = batches_new(requests.loop);
}

static void tear_down(void) {
    order_clear(&purchase->request.order);
    buffer_free(&purchases.last_body.text);
    free(purchase);
    batches_free(purchases.batches);
    quotas_free(requests.quotas);
    sale_cache_free(requests.sales);
    buffer_free(&requests.body);
    buffer_free(&requests.headers);
    loop_free(requests.loop);
}

TestSuite(purchase, .init = set_up, .fini = tear_down);

/* Ann's purchase of one unit, with a key, has just got a lease on an open sale that has no orders. */
static void arrive(const char *definition) {
    struct cached_sale *sale = sale_cache_add(requests.sales, "winter");
    struct error error;
    lease = &sale->lease;
    lease->sale = sale_parse(slice_of(definition), &error);
    cr_assert_not_null(lease->sale, "%s", error.text);
    lease->sale->per_buyer_limit = UNLIMITED;
    lease->presence = PRESENCE_READY;
    lease->counts = alloc_zeroed(lease->sale->item_count, sizeof *lease->counts);
    for (size_t i = 0; i < lease->sale->item_count; i++) lease->counts[i].available = 5;
    for (int i = 0; i < lease->sale->shards; i++) {
        lease->shards[i] = alloc_zeroed(1, sizeof *lease->shards[i]);
        lease->shards[i]->counts = alloc_zeroed(lease->sale->item_count, sizeof *lease->counts);
        lease->shards[i]->has_all_winners = true;
    }

    *purchase = (struct purchase){
        .request = {.context = &requests,
                    .sale = sale,
                    .buyer = "ann",
                    .order = {.buyer = "ann", .quantity = 1}},
        .context = &purchases,
        .phase = PURCHASE_LOADING_SALE,
        .input = {.key = "k", .key_len = 1, .expected_amount = AMOUNT_NONE},
        .admission = {.buyer = &purchase->request.order.id},
    };
    purchase->request.arrived_us = purchase->first_arrived_us = clock_monotonic_us();
}

static void note_ann_as_winner(void) {
    struct order_id id;
    order_id_begin(&id, &lease->sale->salt, "ann");
    bloom_reset(&lease->shards[0]->winners, 1);
    bloom_add(&lease->shards[0]->winners, record_winner_hash(&id));
}

static enum purchase_phase advance(void) {
    return purchase->phase = purchase_next_phase(purchase);
}

static enum purchase_phase redis_says(enum reserve_outcome outcome) {
    purchase->reservation.outcome = outcome;
    return advance();
}

static enum purchase_phase limiter_says(enum admission_verdict verdict, int64_t wait_ms) {
    purchase->admission.verdict = verdict;
    purchase->admission.wait_ms = wait_ms;
    return advance();
}

static void expect_refusal(enum purchase_phase phase, enum problem_code code) {
    cr_assert_eq(phase, PURCHASE_REFUSED);
    cr_expect_eq(purchase->refusal.code, code);
}

Test(purchase, a_new_order_is_reserved_and_published_before_the_buyer_hears_of_it) {
    arrive(ONE_ITEM "}");
    purchase->request.order.quantity = 3;

    cr_assert_eq(advance(), PURCHASE_RESERVING);
    cr_expect_str_eq(purchase->request.order.sku, "shoe");
    cr_expect_eq(purchase->request.order.amount, 300);
    cr_assert_eq(redis_says(RESERVE_ACCEPTED), PURCHASE_PUBLISHING);
    purchase->is_published = true;
    cr_assert_eq(advance(), PURCHASE_ORDERED);
}

Test(purchase, the_outcome_is_unknown_without_the_queues_acknowledgement) {
    arrive(ONE_ITEM "}");
    advance();
    redis_says(RESERVE_ACCEPTED);

    expect_refusal(advance(), PROBLEM_OUTCOME_UNKNOWN);
}

Test(purchase, a_repeat_is_published_again_only_until_the_ledger_has_it) {
    arrive(ONE_ITEM "}");
    advance();
    cr_expect_eq(redis_says(RESERVE_REPEATED), PURCHASE_PUBLISHING);

    purchase->phase = PURCHASE_RESERVING;
    purchase->request.order.status = ORDER_PAID;
    purchase->request.order.version = 2;
    cr_expect_eq(redis_says(RESERVE_REPEATED), PURCHASE_ORDERED);
}

Test(purchase, a_sold_out_lease_refuses_all_but_buyers_who_have_an_order) {
    arrive(ONE_ITEM "}");
    lease->counts->available = 0;
    expect_refusal(advance(), PROBLEM_SOLD_OUT);

    purchase->phase = PURCHASE_LOADING_SALE;
    note_ann_as_winner();
    cr_expect_eq(advance(), PURCHASE_RESERVING);
}

Test(purchase, an_unknown_sku_is_invalid) {
    arrive(ONE_ITEM "}");
    strcpy(purchase->request.order.sku, "boot"); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)

    expect_refusal(advance(), PROBLEM_INVALID_REQUEST);
}

Test(purchase, without_a_token_it_can_only_repeat_an_earlier_purchase) {
    arrive(ONE_ITEM ", \"entry\": \"token\"}");
    note_ann_as_winner();

    cr_assert_eq(advance(), PURCHASE_LOOKING_UP);
    cr_expect(purchase->reservation.must_repeat);
    expect_refusal(redis_says(RESERVE_NO_REPEAT), PROBLEM_TOKEN_REQUIRED);
}

static void renew_lease(void) {
    lease->read_us = purchase->request.arrived_us + 1;
}

Test(purchase, a_buyer_with_no_order_is_refused_by_a_lease_that_is_newer_than_the_purchase) {
    arrive(ONE_ITEM ", \"entry\": \"token\"}");
    cr_assert_eq(advance(), PURCHASE_LOADING_SALE);
    cr_expect_eq(purchase->request.sale_waiter.read_after_us, purchase->request.arrived_us);
    renew_lease();
    expect_refusal(advance(), PROBLEM_TOKEN_REQUIRED);

    purchase->phase = PURCHASE_LOADING_SALE;
    lease->shards[0]->has_all_winners = false;
    cr_expect_eq(advance(), PURCHASE_LOOKING_UP);
}

Test(purchase, too_few_units_are_believed_only_of_such_a_lease) {
    arrive(ONE_ITEM "}");
    purchase->request.order.quantity = 6;
    cr_assert_eq(advance(), PURCHASE_LOADING_SALE);
    renew_lease();
    expect_refusal(advance(), PROBLEM_INSUFFICIENT_STOCK);

    purchase->phase = PURCHASE_LOADING_SALE;
    purchase->input.wait = WAIT_YES;
    cr_expect_eq(advance(), PURCHASE_RESERVING);
}

Test(purchase, a_forged_token_never_reaches_redis) {
    arrive(ONE_ITEM "}");
    purchase->input.key_is_token = true;

    expect_refusal(advance(), PROBLEM_TOKEN_INVALID);
}

Test(purchase, rules_that_shards_share_are_applied_once_before_reserving) {
    arrive(ONE_ITEM ", \"shards\": 2, \"limits\": [{\"scope\": \"sale\", \"rate\": 10}]}");

    cr_assert_eq(advance(), PURCHASE_ADMITTING);
    cr_assert_eq(limiter_says(ADMISSION_GRANTED, 0), PURCHASE_RESERVING);
    cr_expect(purchase->is_admitted);
}

Test(purchase, a_short_shard_waits_for_units_but_not_for_ever) {
    arrive(ONE_ITEM ", \"shards\": 2, \"limits\": []}");
    advance();

    cr_assert_eq(redis_says(RESERVE_SHARD_IS_SHORT), PURCHASE_AWAITING_UNITS);
    cr_assert_eq(advance(), PURCHASE_LOADING_SALE);
    cr_assert_eq(advance(), PURCHASE_RESERVING);
    purchase->short_since_us -= 4000000;
    expect_refusal(redis_says(RESERVE_SHARD_IS_SHORT), PROBLEM_UNAVAILABLE);
}

Test(purchase, a_rate_limited_stranger_gets_429_without_a_lookup) {
    arrive(ONE_ITEM "}");
    advance();

    cr_assert_eq(limiter_says(ADMISSION_REFUSED, 60000), PURCHASE_RATE_LIMITED);
    cr_expect_gt(purchase->request.sale_waiter.read_after_us, 0, "a long refusal needs a newer filter");
    expect_refusal(advance(), PROBLEM_RATE_LIMITED);
}

Test(purchase, a_rate_limited_winner_is_looked_up_and_otherwise_refused) {
    arrive(ONE_ITEM "}");
    note_ann_as_winner();
    advance();
    limiter_says(ADMISSION_REFUSED, 60000);

    cr_assert_eq(advance(), PURCHASE_LOOKING_UP);
    cr_expect_eq(redis_says(RESERVE_REPEATED), PURCHASE_PUBLISHING);
    purchase->phase = PURCHASE_LOOKING_UP;
    expect_refusal(redis_says(RESERVE_NO_REPEAT), PROBLEM_RATE_LIMITED);
}

Test(purchase, lookups_stop_when_the_buyers_quota_is_spent) {
    arrive(ONE_ITEM ", \"entry\": \"token\"}");
    note_ann_as_winner();
    quota_take(requests.quotas, "ann", 1000);

    expect_refusal(advance(), PROBLEM_RATE_LIMITED);
}

Test(purchase, a_far_turn_is_looked_up_first_and_then_not_counted_again) {
    arrive(ONE_ITEM "}");
    advance();

    cr_assert_eq(limiter_says(ADMISSION_DELAYED, 5000), PURCHASE_LOOKING_UP);
    cr_assert_eq(redis_says(RESERVE_NO_REPEAT), PURCHASE_DELAYED);
    cr_assert_eq(advance(), PURCHASE_LOADING_SALE);
    cr_assert_eq(advance(), PURCHASE_RESERVING);
    cr_expect(purchase->is_admitted && !purchase->reservation.must_repeat);
    cr_expect_eq(redis_says(RESERVE_ACCEPTED), PURCHASE_PUBLISHING);
}

Test(purchase, a_sale_that_sells_out_during_a_delay_refuses_it) {
    arrive(ONE_ITEM "}");
    advance();
    cr_assert_eq(limiter_says(ADMISSION_DELAYED, 10), PURCHASE_DELAYED);
    advance();
    lease->counts->available = 0;

    expect_refusal(advance(), PROBLEM_SOLD_OUT);
}

Test(purchase, a_buyer_who_will_wait_gets_past_a_sold_out_lease_and_the_entry_is_published) {
    arrive(ONE_ITEM "}");
    lease->counts->available = 0;
    purchase->input.wait = WAIT_YES;

    cr_assert_eq(advance(), PURCHASE_RESERVING);
    cr_expect(purchase->reservation.may_wait);
    order_set_waiting(&purchase->request.order, TIER_NONE);
    cr_assert_eq(redis_says(RESERVE_JOINED_LINE), PURCHASE_PUBLISHING);
    expect_refusal(advance(), PROBLEM_OUTCOME_UNKNOWN);
}

Test(purchase, a_repeated_entry_is_published_again_only_until_the_ledger_has_it) {
    arrive(ONE_ITEM "}");
    advance();
    order_set_waiting(&purchase->request.order, TIER_NONE);
    cr_expect_eq(redis_says(RESERVE_REPEATED), PURCHASE_PUBLISHING);

    purchase->phase = PURCHASE_RESERVING;
    purchase->request.order.version = 1;
    cr_expect_eq(redis_says(RESERVE_REPEATED), PURCHASE_ORDERED);
}

Test(purchase, without_a_line_waiting_changes_nothing) {
    arrive(ONE_ITEM ", \"max_waiting\": 0}");
    lease->counts->available = 0;
    purchase->input.wait = WAIT_YES;

    expect_refusal(advance(), PROBLEM_SOLD_OUT);
}

static enum purchase_phase arrive_again(enum wait_choice wait) {
    purchase->phase = PURCHASE_LOADING_SALE;
    purchase->input.wait = wait;
    return advance();
}

Test(purchase, a_full_line_and_units_kept_for_the_line_are_refused_from_memory) {
    arrive(ONE_ITEM ", \"max_waiting\": 2}");
    lease->counts->line = (struct line_count){.waiting = 2, .is_full = true, .keeps_units = true};

    expect_refusal(arrive_again(WAIT_UNSAID), PROBLEM_SOLD_OUT);
    expect_refusal(arrive_again(WAIT_YES), PROBLEM_LINE_FULL);
    lease->counts->line.keeps_units = false;
    cr_expect_eq(arrive_again(WAIT_YES), PURCHASE_RESERVING, "these units fit nobody in the line");
}

Test(purchase, all_enter_an_open_draw_and_afterwards_all_wait_who_do_not_decline) {
    arrive(ONE_ITEM DRAW "}");
    lease->counts->available = 0;
    lease->read_at_ms = lease->sale->draw.closes_at_ms - 1;
    cr_assert_eq(arrive_again(WAIT_NO), PURCHASE_RESERVING);
    cr_expect_eq(redis_says(RESERVE_ENTERED_DRAW), PURCHASE_PUBLISHING);

    lease->read_at_ms++;
    expect_refusal(arrive_again(WAIT_NO), PROBLEM_SOLD_OUT);
    cr_assert_eq(arrive_again(WAIT_UNSAID), PURCHASE_RESERVING);
    cr_expect(purchase->reservation.may_wait);
}

Test(purchase, each_refusal_of_the_line_has_its_problem) {
    arrive(ONE_ITEM "}");
    advance();
    expect_refusal(redis_says(RESERVE_LINE_FULL), PROBLEM_LINE_FULL);
    purchase->phase = PURCHASE_RESERVING;
    expect_refusal(redis_says(RESERVE_TOO_MANY_ABANDONED), PROBLEM_TOO_MANY_ABANDONED);
    purchase->phase = PURCHASE_RESERVING;
    expect_refusal(redis_says(RESERVE_TOO_LARGE_TO_WAIT), PROBLEM_INVALID_REQUEST);
}

/* The signature is checked before a purchase starts. */
static void log_in(const char *claims) {
    struct buffer token = {0};
    buffer_add(&token, SLICE("e30."));
    crypto_base64url_encode(&token, slice_of(claims));
    buffer_add(&token, SLICE(".c2ln"));
    cr_assert_leq(token.len, LOGIN_BYTES);
    purchase_keep_login(&purchase->request, buffer_slice(&token));
    buffer_free(&token);
}

Test(purchase, an_eligible_buyer_is_not_judged_again_after_a_delay) {
    arrive(ONE_ITEM FOR_MEMBERS "}");
    log_in("{\"member\": true}");
    cr_assert_eq(advance(), PURCHASE_RESERVING);
    cr_assert_eq(limiter_says(ADMISSION_DELAYED, 10), PURCHASE_DELAYED);
    lease->sale->eligible.claim = "another";

    cr_assert_eq(advance(), PURCHASE_LOADING_SALE);
    cr_expect_eq(advance(), PURCHASE_RESERVING);
}

Test(purchase, a_buyer_who_is_not_eligible_can_only_repeat_an_earlier_purchase) {
    arrive(ONE_ITEM FOR_MEMBERS "}");
    note_ann_as_winner();
    log_in("{\"member\": false}");

    cr_assert_eq(advance(), PURCHASE_LOOKING_UP);
    cr_expect(purchase->reservation.must_repeat);
    cr_expect_eq(redis_says(RESERVE_REPEATED), PURCHASE_PUBLISHING);
    purchase->phase = PURCHASE_LOOKING_UP;
    expect_refusal(redis_says(RESERVE_NO_REPEAT), PROBLEM_NOT_ELIGIBLE);
}

Test(purchase, one_who_is_not_eligible_and_cannot_be_repeating_never_reaches_redis) {
    arrive(ONE_ITEM FOR_MEMBERS "}");
    log_in("{}");
    lease->counts->available = 0;
    expect_refusal(advance(), PROBLEM_NOT_ELIGIBLE);

    purchase->input.key_len = 0;
    expect_refusal(arrive_again(WAIT_YES), PROBLEM_NOT_ELIGIBLE);
}

static struct error input_error;

static bool read_body(const char *body) {
    const struct http_request http = {.body = slice_of(body)};
    order_clear(&purchase->request.order);
    bool valid = purchase_input_read(&http, &purchases.last_body, &purchase->input, &purchase->request.order,
                                     &input_error);
    purchase->input.key_len = 1;
    return valid;
}

static enum purchase_phase ask_for(const char *body) {
    cr_assert(read_body(body), "%s", input_error.text);
    purchase->phase = PURCHASE_LOADING_SALE;
    return advance();
}

static bool refusal_has(const char *text) {
    struct slice body = purchase->refusal.http.body;
    struct error error;
    cJSON *document = json_parse(body, &error);
    cr_assert_not_null(document, "%.*s", SLICE_ARGS(body));
    cJSON_Delete(document);
    return memmem(body.data, body.len, text, strlen(text)) != NULL;
}

Test(purchase, a_cart_is_priced_line_by_line_and_never_waits) {
    arrive(TWO_ITEMS DRAW ", \"max_lines\": 2}");
    note_ann_as_winner();

    cr_assert_eq(ask_for(CART ", \"expected_amount\": 121}"), PURCHASE_RESERVING);
    const struct order *order = &purchase->request.order;
    cr_expect(order->amount == 121 && order->quantity == 4 && order_line(order, 1).price == 7);
    cr_expect_not(purchase->reservation.may_wait);
    expect_refusal(redis_says(RESERVE_CART_IN_DRAW), PROBLEM_INVALID_REQUEST);
}

Test(purchase, lines_of_one_item_are_an_ordinary_order_and_may_wait) {
    arrive(TWO_ITEMS "}");

    cr_assert_eq(ask_for("{\"lines\": [{\"sku\": \"hat\"}, {\"sku\": \"hat\"}], \"wait\": true}"),
                 PURCHASE_RESERVING);
    cr_expect(!order_is_cart(&purchase->request.order) && purchase->request.order.amount == 14);
    cr_expect(purchase->reservation.may_wait);
}

Test(purchase, a_body_that_contradicts_itself_is_invalid_and_leaves_no_trace) {
    const char *const cases[][2] = {
        {CART ", \"sku\": \"hat\"}", "`lines` cannot go with"},
        {CART ", \"quantity\": 1}", "`lines` cannot go with"},
        {CART ", \"wait\": true}", "`wait` cannot be true"},
        {CART ", \"expected_amount\": 1.21}", "`expected_amount` must be"},
    };
    arrive(FOR_CARTS);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(read_body("{\"sku\": \"hat\"}"));
        cr_expect(purchase->request.order.quantity == 1 && !purchase->input.has_lines);
        cr_assert_not(read_body(cases[i][0]), "%s", cases[i][0]);
        cr_expect_not_null(strstr(input_error.text, cases[i][1]), "%s", input_error.text);
    }
}

Test(purchase, with_too_many_lines_it_can_only_repeat_an_earlier_purchase) {
    arrive(TWO_ITEMS "}");
    note_ann_as_winner();

    cr_assert_eq(ask_for(CART "}"), PURCHASE_LOOKING_UP);
    cr_expect_eq(redis_says(RESERVE_REPEATED), PURCHASE_PUBLISHING);
    purchase->phase = PURCHASE_LOOKING_UP;
    expect_refusal(redis_says(RESERVE_NO_REPEAT), PROBLEM_INVALID_REQUEST);
    cr_expect(refusal_has("`max_lines`"));
}

Test(purchase, at_another_price_it_can_only_repeat_an_earlier_purchase) {
    arrive(FOR_CARTS);
    note_ann_as_winner();

    cr_assert_eq(ask_for(CART ", \"expected_amount\": 0}"), PURCHASE_LOOKING_UP);
    cr_expect(purchase->reservation.must_repeat);
    cr_expect_eq(redis_says(RESERVE_REPEATED), PURCHASE_PUBLISHING);
    purchase->phase = PURCHASE_LOOKING_UP;
    expect_refusal(redis_says(RESERVE_NO_REPEAT), PROBLEM_PRICE_CHANGED);
    cr_expect(purchase->refusal.http.status == 409 && refusal_has("\"amount\":121}"));
}

Test(purchase, a_refusal_from_memory_goes_before_a_changed_price) {
    arrive(FOR_CARTS);
    lease->counts[1].available = 0;

    expect_refusal(ask_for(CART ", \"expected_amount\": 122}"), PROBLEM_SOLD_OUT);
}

Test(purchase, a_price_that_changes_during_a_delay_is_noticed) {
    arrive(FOR_CARTS);
    note_ann_as_winner();
    ask_for(CART ", \"expected_amount\": 121}");
    cr_assert_eq(limiter_says(ADMISSION_DELAYED, 10), PURCHASE_DELAYED);
    advance();
    lease->sale->items[1].price = 8;

    cr_assert_eq(advance(), PURCHASE_LOOKING_UP);
    expect_refusal(redis_says(RESERVE_NO_REPEAT), PROBLEM_PRICE_CHANGED);
    cr_expect(refusal_has("\"amount\":124}"));
}

Test(purchase, a_refusal_from_memory_names_the_sku_only_for_a_body_with_lines) {
    arrive(FOR_CARTS);
    lease->counts[1].beyond_quota = 5;

    expect_refusal(ask_for(CART "}"), PROBLEM_SOLD_OUT);
    cr_expect(refusal_has("\"sku\":\"hat\""));
    expect_refusal(ask_for("{\"sku\": \"hat\"}"), PROBLEM_SOLD_OUT);
    cr_expect_not(refusal_has("\"sku\""));
}

Test(purchase, a_refusal_by_redis_names_the_sku_if_one_line_is_to_blame) {
    const struct {
        enum reserve_outcome outcome;
        enum problem_code code;
        bool names_sku;
    } cases[] = {
        {RESERVE_SOLD_OUT, PROBLEM_SOLD_OUT, true},
        {RESERVE_SOLD_OUT_FOR_NOW, PROBLEM_SOLD_OUT, true},
        {RESERVE_TOO_FEW_LEFT, PROBLEM_INSUFFICIENT_STOCK, true},
        {RESERVE_ITEM_LIMIT, PROBLEM_LIMIT_REACHED, true},
        {RESERVE_SALE_LIMIT, PROBLEM_LIMIT_REACHED, false},
        {RESERVE_PAUSED, PROBLEM_PAUSED, false},
    };
    arrive(FOR_CARTS);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_eq(ask_for(CART "}"), PURCHASE_RESERVING);
        purchase->reservation.refused_line = 1;
        expect_refusal(redis_says(cases[i].outcome), cases[i].code);
        cr_expect_eq(refusal_has("\"sku\":\"hat\""), cases[i].names_sku, "case %zu", i);
    }
}

Test(purchase, a_cart_with_an_unknown_sku_or_too_large_an_amount_is_invalid) {
    arrive(FOR_CARTS);
    expect_refusal(ask_for("{\"lines\": [{\"sku\": \"shoe\"}, {\"sku\": \"红/1\"}]}"),
                   PROBLEM_INVALID_REQUEST);
    cr_expect(refusal_has("红/1"));

    lease->sale->items[0].price = JSON_MAX_INTEGER - 21;
    cr_expect_eq(ask_for(CART "}"), PURCHASE_RESERVING);
    lease->sale->items[0].price++;
    expect_refusal(ask_for(CART "}"), PROBLEM_INVALID_REQUEST);
}
