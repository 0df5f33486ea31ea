/* Redis's clock cannot be set, so a test either uses a rate that refills nothing while it runs, or holds the
 * limiter to the time that has really passed. */
#include "limiter/limiter.h"

#include "common/clock.h"
#include "support/sales.h"

#define NEVER 1e-5 /* The lowest rate: a token in 28 hours. */

static struct admission admissions[LIMITER_MAX_BATCH], *each[LIMITER_MAX_BATCH];

TEST_SALE_SUITE(limiter);

static void add_rule(enum rule_scope scope, double rate, int64_t burst) {
    test_sale->rules[test_sale->rule_count++] = (struct rule){scope, rate, burst};
}

static void on_reply(enum call_status status, const redisReply *reply, void *count) {
    if (status == CALL_ANSWERED) limiter_read(reply, each, *(const size_t *)count);
    test_on_done(status == CALL_ANSWERED, NULL);
}

static bool decide(const int *buyers, size_t count) {
    static struct order_id ids[LIMITER_MAX_BATCH];
    for (size_t i = 0; i < count; i++) {
        ids[i] = test_order(buyers[i], "", 0, 1).id;
        admissions[i] = (struct admission){.buyer = &ids[i], .wait_ms = -1};
        each[i] = &admissions[i];
    }
    redis_send(test_redis, limiter_call(test_sale, each, count), on_reply, &count);
    return test_await_done();
}

/* One batch, with a letter for each request's buyer. The verdict on each is `+` if it is admitted, or else
 * the initial of the scope that refused it. */
static const char *admit(const char *letters) {
    static char verdicts[LIMITER_MAX_BATCH + 1];
    int buyers[LIMITER_MAX_BATCH];
    size_t count = strlen(letters);
    for (size_t i = 0; i < count; i++) buyers[i] = letters[i] - 'A';
    cr_assert(decide(buyers, count));
    for (size_t i = 0; i < count; i++) {
        verdicts[i] = *(admissions[i].wait_ms == 0 ? "+" : rule_scope_names[admissions[i].refused_by]);
    }
    verdicts[count] = '\0';
    return verdicts;
}

static int64_t ms_since(int64_t start_us) {
    return (clock_monotonic_us() - start_us) / 1000 + 1;
}

Test(limiter, a_sale_without_rules_admits_everyone) {
    cr_expect_str_eq(admit("AAAB"), "++++");
}

Test(limiter, each_buyer_has_a_burst_that_lasts_across_calls) {
    add_rule(SCOPE_BUYER, NEVER, 2);
    cr_expect_str_eq(admit("AABA"), "+++b");
    cr_expect_str_eq(admit("ABBC"), "b+b+");
}

Test(limiter, a_refused_buyer_spends_nothing_of_the_sale) {
    add_rule(SCOPE_SALE, NEVER, 3);
    add_rule(SCOPE_BUYER, NEVER, 1);
    cr_expect_str_eq(admit("AAAA"), "+bbb");
    cr_expect_str_eq(admit("AABCD"), "bb++s");
}

Test(limiter, a_refusal_by_the_sale_costs_the_buyer_nothing) {
    add_rule(SCOPE_BUYER, NEVER, 1);
    add_rule(SCOPE_SALE, NEVER, 1);
    cr_expect_str_eq(admit("ABB"), "+ss");
    test_sale->rule_count = 1;
    cr_expect_str_eq(admit("ABB"), "b+b");
}

Test(limiter, the_rule_with_the_longest_wait_is_the_one_reported) {
    add_rule(SCOPE_BUYER, 3, 1);
    add_rule(SCOPE_SALE, 0.5, 1);
    add_rule(SCOPE_BUYER, 1, 1);
    cr_expect_str_eq(admit("AA"), "+s");
    cr_expect_eq(admissions[1].wait_ms, 2000);
}

Test(limiter, two_rules_of_one_scope_have_buckets_of_their_own) {
    add_rule(SCOPE_BUYER, NEVER, 2);
    add_rule(SCOPE_BUYER, NEVER, 9);
    cr_expect_str_eq(admit("A"), "+");
    cr_expect_str_eq(admit("AA"), "+b");
}

Test(limiter, a_change_of_rules_does_not_refill_a_bucket) {
    add_rule(SCOPE_BUYER, NEVER, 3);
    cr_expect_str_eq(admit("AAAB"), "++++");
    test_sale->rule_count = 0;
    add_rule(SCOPE_SALE, NEVER, 9);
    add_rule(SCOPE_BUYER, 2 * NEVER, 1);
    cr_expect_str_eq(admit("ABB"), "b+b");
}

Test(limiter, polling_loses_no_fraction_of_a_token) {
    add_rule(SCOPE_BUYER, 2.5, 1);
    int64_t start_us = clock_monotonic_us();
    admit("A");
    int64_t emptied_us = clock_monotonic_us();
    for (;; test_pause(test_loop)) {
        int64_t waited_ms = (clock_monotonic_us() - emptied_us) / 1000;
        if (admit("A")[0] == '+') break;
        cr_assert_leq(admissions[0].wait_ms, 401 - waited_ms);
    }
    cr_expect_geq(ms_since(start_us), 400);
}

Test(limiter, a_bucket_fills_no_further_than_its_burst) {
    add_rule(SCOPE_SALE, 1e9, 2);
    cr_expect_str_eq(admit("ABC"), "++s");
    test_pause(test_loop);
    cr_expect_str_eq(admit("ABC"), "++s");
    cr_expect_eq(admissions[2].wait_ms, 1);
}

/* With this rule, the script turns to a new hash after 1.5 s. */
Test(limiter, an_empty_bucket_stays_empty_when_its_record_grows_old) {
    add_rule(SCOPE_BUYER, 10, 5);
    int64_t start_us = clock_monotonic_us(), passed = 0;
    for (; ms_since(start_us) < 1700; test_pause(test_loop)) {
        passed += (int64_t)strspn(admit("AAAAAA"), "+");
        cr_assert_leq(passed, 5 + ms_since(start_us) / 100);
    }
}

Test(limiter, a_full_batch_passes_through_the_most_rules) {
    while (test_sale->rule_count < SALE_MAX_RULES - 1) add_rule(SCOPE_BUYER, NEVER, 1000000000);
    add_rule(SCOPE_SALE, NEVER, 200);
    int buyers[LIMITER_MAX_BATCH];
    for (int i = 0; i < LIMITER_MAX_BATCH; i++) buyers[i] = i;
    cr_assert(decide(buyers, LIMITER_MAX_BATCH));
    for (int i = 0; i < LIMITER_MAX_BATCH; i++)
        cr_assert_eq(admissions[i].wait_ms == 0, i < 200, "request %d", i);
}
