/* Holds the scripts against each algorithm's definition, which is applied to a plain list of all that was
 * admitted. The model keeps no buckets, slices or generations. */
#include "support/limits.h"

#include <math.h>
#include <stdlib.h>

enum { SEEDS = 60, BATCHES = 120, MOST_IN_BATCH = 6, SLICES = 50 };
#define EVERY_WINDOW_US                                                                                      \
    INT64_C(1680000000000) /* A multiple of each, which keeps the times small and exact. */
#define TIE_MS 1e-3        /* Within this, rounding may go either way. */

enum expectation { MUST_REFUSE, MAY_DO_EITHER, MUST_ADMIT };

static struct event {
    double at_ms;
    int subjects[SCOPE_COUNT];
} admitted[BATCHES * MOST_IN_BATCH];
static size_t admitted_count;

TEST_SALE_SUITE(limiter_model);

static bool is_alike(const struct rule *rule, const struct event *a, const struct event *b) {
    return a->subjects[rule->scope] == b->subjects[rule->scope];
}

static int64_t count_since(const struct rule *rule, const struct event *event, double since_ms) {
    int64_t count = 0;
    for (size_t i = 0; i < admitted_count; i++)
        count += is_alike(rule, &admitted[i], event) && admitted[i].at_ms >= since_ms;
    return count;
}

/* When it would leave a queue that lets one go every 1 / rate. */
static double turn_ms(const struct rule *rule, const struct event *event) {
    double free_ms = 0;
    for (size_t i = 0; i < admitted_count; i++) {
        if (is_alike(rule, &admitted[i], event))
            free_ms = fmax(free_ms, admitted[i].at_ms) + 1000 / rule->rate;
    }
    return fmax(free_ms, event->at_ms);
}

/* `doubt` is 1 to decide all that is in doubt for the purchase, and -1 against it. */
static bool allows(const struct rule *rule, const struct event *event, int doubt) {
    double now_ms = event->at_ms + doubt * TIE_MS, window_ms = 1000 * rule->window_seconds;
    switch (rule->algorithm) {
    case TOKEN_BUCKET: /* No stretch of time has more than its rate and a burst. */
        for (size_t i = admitted_count, count = 1; i-- > 0;) {
            if (!is_alike(rule, &admitted[i], event)) continue;
            double earned = rule->rate * fmax(0, now_ms - admitted[i].at_ms) / 1000;
            if ((double)++count > (double)rule->size + earned) return false;
        }
        return true;
    case LEAKY_BUCKET: return turn_ms(rule, event) - now_ms <= 1000 * (double)rule->size / rule->rate;
    case FIXED_WINDOW: return count_since(rule, event, floor(now_ms / window_ms) * window_ms) < rule->size;
    default:
        return count_since(rule, event, now_ms - window_ms - (doubt < 0) * window_ms / SLICES) < rule->size;
    }
}

static enum expectation expect_at(struct event event, double later_ms, enum rule_scope only) {
    enum expectation result = MUST_ADMIT;
    event.at_ms += later_ms;
    for (const struct rule *rule = test_sale->rules; rule < test_sale->rules + test_sale->rule_count;
         rule++) {
        if (only != SCOPE_COUNT && rule->scope != only) continue;
        if (!allows(rule, &event, 1)) return MUST_REFUSE;
        bool is_shared = rule->scope == SCOPE_SALE && test_sale->vip.reserved_share > 0;
        if (is_shared || !allows(rule, &event, -1)) result = MAY_DO_EITHER;
    }
    return result;
}

static double expected_delay_ms(const struct event *event) {
    double delay_ms = 0;
    for (const struct rule *rule = test_sale->rules; rule < test_sale->rules + test_sale->rule_count;
         rule++) {
        if (rule->algorithm == LEAKY_BUCKET) delay_ms = fmax(delay_ms, turn_ms(rule, event) - event->at_ms);
    }
    return delay_ms;
}

/* True if it was refused. */
static bool check(const struct admission *admission, struct event event, int seed) {
    double wait_ms = (double)admission->wait_ms;
    if (admission->verdict == ADMISSION_REFUSED) {
        cr_assert_neq(expect_at(event, 0, admission->refused_by), MUST_ADMIT, "seed %d: refused for nothing",
                      seed);
        cr_assert_neq(expect_at(event, wait_ms, SCOPE_COUNT), MUST_REFUSE, "seed %d: the wait is too short",
                      seed);
        cr_assert_neq(expect_at(event, wait_ms - 1, SCOPE_COUNT), MUST_ADMIT, "seed %d: the wait is too long",
                      seed);
        return true;
    }
    cr_assert_neq(expect_at(event, 0, SCOPE_COUNT), MUST_REFUSE, "seed %d: one too many", seed);
    cr_assert_float_eq(admission->verdict == ADMISSION_DELAYED ? wait_ms : 0, expected_delay_ms(&event), 1.1,
                       "seed %d: the turn is wrong", seed);
    admitted[admitted_count++] = event;
    return false;
}

/* The first rule goes through every pair of scope and algorithm. */
static void draw_rules(int seed) {
    test_sale->rule_count = 0;
    test_sale->vip.reserved_share = seed % 5 == 4 ? drand48() : 0;
    for (long kind = seed, count = 1 + lrand48() % 3; count-- > 0; kind = lrand48()) {
        enum rule_scope scope = kind % SCOPE_COUNT;
        enum algorithm algorithm = kind % ALGORITHM_COUNT;
        int64_t size = 1 + lrand48() % 12;
        if (algorithm >= FIXED_WINDOW) {
            test_add_window(scope, algorithm, size, 0.25 * (double)(1 + lrand48() % 8));
        } else {
            test_add_bucket(scope, algorithm, 0.5 + 20 * drand48(), size - (algorithm == LEAKY_BUCKET));
        }
    }
}

static int run_batch(int seed) {
    struct test_purchase purchases[MOST_IN_BATCH];
    struct event events[MOST_IN_BATCH];
    size_t count = 1 + (size_t)lrand48() % MOST_IN_BATCH;
    enum lane lane = lrand48() % LANE_COUNT;
    test_now_us += (int64_t)(pow(drand48(), 4) * (lrand48() % 20 == 0 ? 3e7 : 5e5));
    for (size_t i = 0; i < count; i++) {
        int buyer = (int)(lrand48() % 3), address = (int)(lrand48() % 2);
        events[i] = (struct event){(double)(test_now_us % EVERY_WINDOW_US) / 1000,
                                   {[SCOPE_BUYER] = buyer, [SCOPE_IP] = address}};
        test_purchase_init(&purchases[i], buyer, address, lane);
    }
    test_admit(purchases, count);
    int refused = 0;
    for (size_t i = 0; i < count; i++) refused += check(&purchases[i].admission, events[i], seed);
    return refused;
}

Test(limiter_model, verdicts_waits_and_turns_are_those_of_the_definitions) {
    int refused = 0, passed = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        srand48(seed);
        draw_rules(seed);
        cr_assert(AWAIT(limiter_forget, test_redis, test_sale->id));
        admitted_count = 0;
        for (int batch = 0; batch < BATCHES; batch++) refused += run_batch(seed);
        passed += (int)admitted_count;
    }
    cr_expect(refused > 5000 && passed > 5000, "%d refused and %d passed: too few to judge by", refused,
              passed);
}
