/* The real controller, steering a sale that is pressed without end, whose workers and CPU are arithmetic. */
#include "limiter/adaptive.h"

#include "support/limits.h"

#include <math.h>

enum { RATE = 10000, MIN_RATE = 100, BACKLOG = 5000, TICK_MS = 50 };

static struct adaptive_options options = {BACKLOG, .cpu_percent = 80};
static struct {
    double written_a_second, cpu_a_purchase, other_cpu;
    double rate, backlog;
    double cpu, cpu_gathered; /* A meter shows the mean of the last quarter second. */
    int ticks;
} plant = {.written_a_second = 2 * RATE, .rate = RATE};

static void set_up(void) {
    test_sale_set_up();
    test_add_rule(SCOPE_SALE, TOKEN_BUCKET, RATE)->min_rate = MIN_RATE;
}

TestSuite(adaptive, .init = set_up, .fini = test_sale_tear_down, .timeout = TEST_TIMEOUT_SECONDS);

static void report(double cpu) {
    struct redis_call *call = adaptive_call(test_sale, &options, (struct load){(int64_t)plant.backlog, cpu});
    cr_assert(AWAIT(redis_request, test_redis, test_at_now(call), adaptive_read, &test_cut));
    plant.rate = adaptive_sale_rate(test_sale, test_cut);
}

/* An idle gateway reports too, and must not outvote the busy one. */
static void tick(void) {
    plant.backlog = fmax(0, plant.backlog + (plant.rate - plant.written_a_second) * TICK_MS / 1000);
    plant.cpu_gathered += fmin(1, plant.other_cpu + plant.rate * plant.cpu_a_purchase) / 5;
    if (++plant.ticks % 5 == 0) plant.cpu = plant.cpu_gathered, plant.cpu_gathered = 0;
    test_now_us += TICK_MS * 1000;
    report(plant.ticks % 2 == 0 ? plant.cpu : 0.05);
}

/* The rate goes there, stays, and overshoots by a tenth at most. */
static void expect_to_settle_at(double target, int seconds) {
    double lowest = fmin(plant.rate, 0.9 * target), highest = fmax(plant.rate, 1.1 * target);
    for (int ms = 0; ms < 1000 * (seconds + 5); ms += TICK_MS) {
        tick();
        cr_assert(plant.rate >= lowest && plant.rate <= highest, "%.0f after %d ms", plant.rate, ms);
        if (ms >= 1000 * seconds)
            cr_assert_float_eq(plant.rate, target, 0.05 * target, "%.0f after %d ms", plant.rate, ms);
    }
}

Test(adaptive, the_rate_settles_at_what_the_workers_write_and_recovers) {
    expect_to_settle_at(RATE, 0);
    plant.written_a_second = 1250;
    expect_to_settle_at(1250, 20);
    cr_expect_float_eq(plant.backlog, 4 * BACKLOG, 0.1 * BACKLOG, "three halvings");
    plant.written_a_second = 2 * RATE;
    expect_to_settle_at(RATE, 7);
}

Test(adaptive, the_rate_never_falls_below_the_least_and_does_not_wind_up_there) {
    plant.backlog = 1e9;
    expect_to_settle_at(MIN_RATE, 0);
    plant.backlog = 0;
    for (int ms = 0; ms < 2000; ms += TICK_MS) tick();
    cr_expect_float_eq(plant.rate, 2 * MIN_RATE, 0.1 * MIN_RATE, "it doubles in 2 s, and is %.0f",
                       plant.rate);
    expect_to_settle_at(RATE, 12);
}

Test(adaptive, the_rate_settles_where_the_busiest_cpu_is_at_its_threshold_and_recovers) {
    plant.cpu_a_purchase = 0.8 / 2000;
    expect_to_settle_at(2000, 10);
    plant.cpu_a_purchase = 0.5 / RATE;
    expect_to_settle_at(RATE, 7);
}

Test(adaptive, a_threshold_of_100_leaves_cpu_out) {
    plant.other_cpu = 1;
    expect_to_settle_at(MIN_RATE, 18);
    options.cpu_percent = 100;
    expect_to_settle_at(RATE, 14);
}

Test(adaptive, a_sale_that_nobody_asks_about_recovers_too) {
    plant.backlog = 1e9;
    report(1);
    plant.backlog = 0;
    test_now_us += 15000000;
    report(1);
    cr_expect_eq(plant.rate, RATE);
}
