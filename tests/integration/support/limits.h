/* The limiter's real scripts in the real Redis, on a clock that the test moves. */
#pragma once

#include "limiter/limiter.h"
#include "support/sales.h"

extern int64_t test_now_us;
extern double test_cut;
extern bool test_hashes_seem_full;

/* Each adds a rule to test_sale. */
struct rule *test_add_bucket(enum rule_scope scope, enum algorithm algorithm, double rate, int64_t burst);
struct rule *test_add_window(enum rule_scope scope, enum algorithm algorithm, int64_t limit, double seconds);

/* Either of the above, with `rate` a second and room for a second's worth. */
struct rule *test_add_rule(enum rule_scope scope, enum algorithm algorithm, int64_t rate);

struct test_purchase {
    struct order_id buyer;
    struct admission admission;
};

void test_purchase_init(struct test_purchase *purchase, int buyer, int address, enum lane lane);

/* One call. */
void test_admit(struct test_purchase *purchases, size_t count);

/* Makes a call to one of the limiter's scripts run at test_now_us. Nothing that it writes expires. */
struct redis_call *test_at_now(struct redis_call *call);
