#include "support/limits.h"

#include <stdio.h>

#define NEVER 1e-5 /* The lowest rate: a token in 28 hours. */

static struct test_purchase purchases[LIMITER_MAX_BATCH];

TEST_SALE_SUITE(limiter);

/* One batch, with a letter for each purchase's buyer, whose address is that of its case. The verdict on each
 * is
 * `+` if it goes on, `~` if it waits its turn, or else the initial of the scope that refused it. */
static const char *admit(const char *letters) {
    static char verdicts[LIMITER_MAX_BATCH + 1];
    size_t count = strlen(letters);
    for (size_t i = 0; i < count; i++)
        test_purchase_init(&purchases[i], letters[i], letters[i] >= 'a', test_lane);
    test_admit(purchases, count);
    for (size_t i = 0; i < count; i++) {
        const struct admission *admission = &purchases[i].admission;
        const char *const marks[] = {"+", "~", rule_scope_names[admission->refused_by]};
        verdicts[i] = *marks[admission->verdict];
    }
    verdicts[count] = '\0';
    return verdicts;
}

static int64_t wait_ms(size_t purchase) {
    return purchases[purchase].admission.wait_ms;
}

static void pass_ms(int64_t duration_ms) {
    test_now_us += duration_ms * 1000;
}

Test(limiter, a_sale_without_rules_admits_everyone) {
    cr_expect_str_eq(admit("AAAB"), "++++");
}

Test(limiter, a_refusal_by_one_scope_spends_nothing_of_the_others) {
    test_add_bucket(SCOPE_SALE, TOKEN_BUCKET, NEVER, 3);
    test_add_bucket(SCOPE_BUYER, TOKEN_BUCKET, NEVER, 1);
    test_add_bucket(SCOPE_IP, TOKEN_BUCKET, NEVER, 2);
    cr_expect_str_eq(admit("AAABCC"), "+bb+ii");
    cr_expect_str_eq(admit("abb"), "+ss");
    test_sale->rules[0] = test_sale->rules[--test_sale->rule_count];
    cr_expect_str_eq(admit("abc"), "b+i");
}

Test(limiter, the_rule_with_the_longest_wait_is_the_one_reported) {
    test_add_bucket(SCOPE_BUYER, TOKEN_BUCKET, 3, 1);
    test_add_bucket(SCOPE_SALE, TOKEN_BUCKET, 0.5, 1);
    test_add_window(SCOPE_IP, SLIDING_WINDOW, 1, 1);
    cr_expect_str_eq(admit("AA"), "+s");
    cr_expect_eq(wait_ms(1), 2000);
}

Test(limiter, two_rules_of_one_kind_count_apart) {
    test_add_bucket(SCOPE_BUYER, TOKEN_BUCKET, NEVER, 2);
    test_add_bucket(SCOPE_BUYER, TOKEN_BUCKET, NEVER, 9);
    cr_expect_str_eq(admit("A"), "+");
    cr_expect_str_eq(admit("AA"), "+b");
}

Test(limiter, a_rate_of_a_half_that_is_polled_every_100_ms_passes_one_every_2_s) {
    test_add_bucket(SCOPE_BUYER, TOKEN_BUCKET, 0.5, 1);
    for (int poll = 0; poll < 200; poll++, pass_ms(100))
        cr_assert_eq(admit("A")[0] == '+', poll % 20 == 0, "%d", poll);
}

Test(limiter, a_leaky_bucket_gives_even_turns_to_its_burst) {
    test_add_bucket(SCOPE_SALE, LEAKY_BUCKET, 10, 3);
    cr_expect_str_eq(admit("ABCDE"), "+~~~s");
    cr_expect(wait_ms(1) == 100 && wait_ms(2) == 200 && wait_ms(3) == 300 && wait_ms(4) == 100);
    pass_ms(150);
    cr_expect_str_eq(admit("AB"), "~s");
    cr_expect_eq(wait_ms(0), 250);
}

Test(limiter, a_leaky_bucket_gives_no_turn_past_the_longest_wait) {
    test_add_bucket(SCOPE_SALE, LEAKY_BUCKET, 0.1, 1000);
    cr_expect_str_eq(admit("ABCDE"), "+~~~s");
    cr_expect_eq(wait_ms(3), LIMITER_MAX_DELAY_SECONDS * 1000);
}

Test(limiter, a_change_of_numbers_does_not_refill_a_bucket) {
    test_add_bucket(SCOPE_BUYER, TOKEN_BUCKET, NEVER, 3);
    cr_expect_str_eq(admit("AAAB"), "++++");
    test_sale->rule_count = 0;
    test_add_bucket(SCOPE_SALE, TOKEN_BUCKET, NEVER, 9);
    test_add_bucket(SCOPE_BUYER, TOKEN_BUCKET, 2 * NEVER, 1);
    cr_expect_str_eq(admit("ABB"), "b+b");
}

Test(limiter, a_window_keeps_its_count_through_a_change_of_limit) {
    for (enum algorithm algorithm = FIXED_WINDOW; algorithm <= SLIDING_WINDOW; algorithm++) {
        test_sale->rule_count = 0;
        struct rule *rule = test_add_window(SCOPE_SALE, algorithm, 3, 60);
        cr_expect_str_eq(admit("AAAA"), "+++s");
        rule->size = 1;
        cr_expect_str_eq(admit("A"), "s");
        cr_expect_eq(wait_ms(0), 60000);
        rule->size = 5;
        cr_expect_str_eq(admit("AAA"), "++s");
    }
}

Test(limiter, a_leaky_bucket_that_is_changed_invents_no_queue) {
    struct rule *rule = test_add_bucket(SCOPE_SALE, LEAKY_BUCKET, 1000, 9);
    cr_expect_str_eq(admit("AAAAAAAAAAA"), "+~~~~~~~~~s");
    pass_ms(10);
    *rule = (struct rule){SCOPE_SALE, LEAKY_BUCKET, .rate = 1, .size = 20};
    cr_expect_str_eq(admit("AA"), "+~");
    cr_expect_eq(wait_ms(1), 1000);
}

Test(limiter, a_leaky_bucket_that_is_slowed_tells_when_its_old_queue_will_have_gone) {
    struct rule *rule = test_add_bucket(SCOPE_SALE, LEAKY_BUCKET, 10, 9);
    cr_expect_str_eq(admit("AAAAAAAAAA"), "+~~~~~~~~~");
    *rule = (struct rule){SCOPE_SALE, LEAKY_BUCKET, .rate = 0.5, .size = 1};
    cr_expect_str_eq(admit("A"), "s");
    cr_expect(wait_ms(0) == 900 && purchases[0].admission.rest_ms == 900);
    pass_ms(900);
    cr_expect_str_eq(admit("AA"), "~s");
    cr_expect_eq(wait_ms(1), 2000);
}

Test(limiter, a_cut_slows_only_rules_with_a_min_rate_and_no_further_than_that) {
    test_add_bucket(SCOPE_BUYER, TOKEN_BUCKET, 1, 8);
    test_add_bucket(SCOPE_SALE, TOKEN_BUCKET, 16, 16)->min_rate = 2;
    test_cut = 2;
    cr_expect_str_eq(admit("AAAAA"), "++++s");
    cr_expect_eq(wait_ms(4), 250);
    test_cut = 10;
    pass_ms(5000);
    cr_expect_str_eq(admit("AAA"), "++s");
    cr_expect_eq(wait_ms(2), 500);
}

Test(limiter, a_full_batch_passes_through_the_most_rules) {
    for (unsigned i = 0; i < SALE_MAX_RULES - 1; i++) test_add_rule(i % 2, i / 2, 1000000000);
    test_add_bucket(SCOPE_SALE, TOKEN_BUCKET, NEVER, 200);
    for (int i = 0; i < LIMITER_MAX_BATCH; i++) test_purchase_init(&purchases[i], i, i, LANE_ORDINARY);
    test_admit(purchases, LIMITER_MAX_BATCH);
    for (int i = 0; i < LIMITER_MAX_BATCH; i++)
        cr_assert_eq(purchases[i].admission.verdict == ADMISSION_GRANTED, i < 200, "purchase %d", i);
}

static bool read_count(const redisReply *reply, void *count) {
    *(int64_t *)count += reply->integer;
    return true;
}

static int64_t count_records(const char *rule) {
    int64_t count = 0;
    for (int is_old = 0; is_old <= 1; is_old++) {
        char name[64];
        snprintf(name, sizeof name, "limit:%s:0:%s", rule, is_old ? "old" : "young");
        struct redis_call *call = redis_call_command("HLEN");
        redis_call_add_key(call, test_sale->id, name);
        cr_assert(AWAIT(redis_request, test_redis, call, read_count, &count));
    }
    return count;
}

/* They come at 10,000 a second, and these rules begin a new hash every 4 s. */
Test(limiter, a_million_buyers_and_addresses_leave_only_the_recent_ones_in_redis) {
    test_add_rule(SCOPE_BUYER, TOKEN_BUCKET, 1);
    test_add_rule(SCOPE_IP, FIXED_WINDOW, 1);
    for (int first = 0; first < 1000000; first += 250, pass_ms(25)) {
        for (int i = 0; i < 250; i++) test_purchase_init(&purchases[i], first + i, first + i, LANE_ORDINARY);
        test_admit(purchases, 250);
        cr_assert_eq(purchases[249].admission.verdict, ADMISSION_GRANTED);
    }
    for (const char *const *rule = (const char *const[]){"buyer:token_bucket", "ip:fixed_window", NULL};
         *rule; rule++) {
        int64_t count = count_records(*rule);
        cr_expect(count > 10000 && count <= 80002, "%s: %ld", *rule, (long)count);
    }
    cr_assert(AWAIT(limiter_forget, test_redis, test_sale->id));
    cr_expect_eq(count_records("buyer:token_bucket") + count_records("ip:fixed_window"), 0);
}

Test(limiter, a_rule_that_holds_all_it_can_refuses_newcomers_until_its_next_hash) {
    test_add_rule(SCOPE_BUYER, TOKEN_BUCKET, 2);
    cr_expect_str_eq(admit("A"), "+");
    test_hashes_seem_full = true;
    pass_ms(1000);
    cr_expect_str_eq(admit("BA"), "b+");
    cr_expect_eq(wait_ms(0), 3000);
}

Test(limiter, others_leave_the_reserved_share_and_vips_may_take_more) {
    test_sale->vip.reserved_share = 0.3;
    for (enum algorithm algorithm = 0; algorithm < ALGORITHM_COUNT; algorithm++) {
        if (algorithm == LEAKY_BUCKET) continue;
        test_sale->rule_count = 0;
        test_add_rule(SCOPE_SALE, algorithm, 10);
        for (enum lane first = 0; first < LANE_COUNT; first++, pass_ms(10000)) {
            test_lane = first;
            cr_expect_str_eq(admit("AAAAAAAA"), first == LANE_VIP ? "++++++++" : "+++++++s");
            test_lane = !first;
            cr_expect_str_eq(admit("AAAA"), first == LANE_VIP ? "++ss" : "+++s");
        }
    }
}

Test(limiter, the_search_for_a_place_ends_even_if_the_wait_is_for_ever) {
    struct rule *rule = test_add_bucket(SCOPE_SALE, TOKEN_BUCKET, NEVER, 1);
    cr_expect_str_eq(admit("A"), "+");
    rule->size = 1000000000;
    test_sale->vip.reserved_share = 0.5;
    cr_expect_str_eq(admit("A"), "s");
}
