/* A sale of the test's own in Redis, and blocking calls on it. */
#pragma once

#include "stock/apply.h"
#include "stock/lookup.h"
#include "stock/reserve.h"
#include "stock/summary.h"
#include "support/servers.h"

#define TEST_SALE_SUITE(name)                                                                                \
    TestSuite(name, .init = test_sale_set_up, .fini = test_sale_tear_down, .timeout = TEST_TIMEOUT_SECONDS)

/* As much of a sale as an order's transitions need. */
#define PAY_WITHIN(seconds) (&(const struct sale){.payment_seconds = (seconds)})

extern struct sale *test_sale;
extern enum lane test_lane;             /* Of the purchases from now on. */
extern struct unsent_entry test_unsent; /* Of the latest test_reserve. Its id is empty if there was none. */

void test_sale_set_up(void); /* Includes test_redis_set_up. */
void test_sale_tear_down(void);

/* Gives test_sale these items, called "0", "1" and so on, no limits and no line. Redis is not told. */
void test_sale_draft(size_t item_count, int64_t stock);

/* Makes test_sale an open draw. `beacon` may be NULL. */
void test_sale_add_draw(int64_t closes_at_ms, const char *beacon);

/* Gives test_sale a quota over these items, which are each a digit. Its id is "q0", "q1" and so on. */
void test_sale_add_quota(int64_t stock, const char *items);

/* Gives Redis test_sale as it stands, as the next version. */
void test_sale_define(void);

/* Loads and opens test_sale as it stands, as a repair with no orders would. */
void test_sale_load(void);

/* test_sale_draft, and test_sale_define. */
void test_sale_open(size_t item_count, int64_t stock);

/* A queued order of buyer number `buyer`. The key may be empty. */
struct order test_order(int buyer, const char *key, int item, int64_t quantity);

/* A queued order whose lines are as in "2x0 1x3": two units of item 0, and one of item 3. It only borrows
 * them, so it is passed by value like any other and never cleared. test_reserve needs an order_copy. */
struct order test_cart(int buyer, const char *key, const char *lines);

/* The order as one that waits. To test_reserve, that is the purchase of a buyer who is willing to. */
struct order test_entry(struct order order, enum tier tier);

/* The order as the ledger might have it at this version. */
struct order test_order_as(struct order order, enum order_status status, int64_t version);

/* The same with a place in the line. If it holds units or has expired, it was served. */
struct order test_order_placed(struct order order, enum order_status status, int64_t version, int64_t place);

/* The order with so many more of this line's units restocked, as its next version. */
struct order test_order_restocked(struct order order, size_t line, int32_t units);

/* All of one shard. */
void test_reserve(struct order *orders, size_t count, enum reserve_outcome *outcomes);
enum reserve_outcome test_buy(struct order order);
size_t test_refused_line(size_t index); /* Of that order of the latest test_reserve or test_buy. */
void test_apply(struct order order);
struct stock_summary test_summary(void);
struct stock_count test_count(int item);

void test_assert_same_order(const struct order *actual, const struct order *expected);

/* Runs a plain command on one of test_sale's keys, with these slices as its arguments. */
#define TEST_DAMAGE(command, key, ...) test_damage(command, key, (const struct slice[]){__VA_ARGS__, {0}})
void test_damage(const char *command, enum stock_key key, const struct slice *arguments);

/* How many keys test_sale has. */
size_t test_key_count(void);
