#include "support/sales.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/crypto/crypto.h"
#include "proto/order_json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct sale *test_sale;
enum lane test_lane;
struct unsent_entry test_unsent;

static struct order *carts; /* These own the lines that test_cart lends. */
static size_t cart_count;

void test_sale_set_up(void) {
    test_redis_set_up();
    test_sale_draft(1, 0);
}

void test_sale_tear_down(void) {
    for (int shard = 0; test_sale != NULL && shard < test_sale->shards; shard++)
        test_redis_wipe(shard_tag(test_sale->id, test_sale->shards, shard).text);
    sale_free(test_sale);
    orders_free(carts, cart_count);
    test_redis_tear_down();
}

void test_sale_draft(size_t item_count, int64_t stock) {
    struct buffer text = {0};
    buffer_add(&text, SLICE("{\"currency\":\"CNY\",\"per_buyer_limit\":null,\"limits\":[],"
                            "\"max_waiting\":0,\"max_abandoned\":null,\"items\":["));
    for (size_t i = 0; i < item_count; i++) {
        buffer_printf(&text, "%s{\"sku\":\"%zu\",\"price\":100,\"stock\":%" PRId64 "}", i > 0 ? "," : "", i,
                      stock);
    }
    buffer_add(&text, SLICE("]}"));
    struct error error;
    struct sale *sale = sale_parse(buffer_slice(&text), &error);
    cr_assert_not_null(sale, "%s", error.text);
    buffer_free(&text);

    if (test_sale == NULL) {
        test_random_name(sale->id);
        crypto_random(&sale->salt, sizeof sale->salt);
    } else {
        memcpy(sale->id, test_sale->id, sizeof sale->id);
        sale->salt = test_sale->salt;
        sale->shards = test_sale->shards;
        sale->version = test_sale->version;
    }
    sale_free(test_sale);
    test_sale = sale;
}

void test_sale_add_draw(int64_t closes_at_ms, const char *beacon) {
    test_sale->entry = ENTRY_DRAW;
    test_sale->max_waiting = sale_default_max_waiting(test_sale);
    test_sale->draw = (struct draw){closes_at_ms, .beacon = beacon};
    draw_begin(&test_sale->draw);
}

void test_sale_add_quota(int64_t stock, const char *items) {
    size_t index = test_sale->quota_count++;
    test_sale->quotas = alloc_resize(test_sale->quotas, index + 1, sizeof *test_sale->quotas);
    struct quota *quota = &test_sale->quotas[index];
    *quota = (struct quota){.stock = stock, .items = alloc_zeroed(strlen(items), sizeof(struct item *))};
    snprintf(quota->id, sizeof quota->id, "q%zu", index);
    for (; *items != '\0'; items++) {
        struct item *item = &test_sale->items[*items - '0'];
        item->quotas[item->quota_count++] = (uint8_t)index;
        quota->items[quota->item_count++] = item;
    }
}

void test_sale_load(void) {
    struct sale_lock lock;
    cr_assert(AWAIT(lock_take, test_redis, &lock, test_sale->id, test_sale->shards) && lock.is_done);
    cr_assert(AWAIT(stock_load, test_redis, test_sale, &lock, false));
    cr_assert(AWAIT(lock_open_sale, test_redis, &lock, 0) && lock.is_done);
    cr_assert(AWAIT(lock_release, test_redis, &lock));
}

void test_sale_define(void) {
    if (++test_sale->version == 1) {
        test_sale_load();
    } else {
        cr_assert(AWAIT(stock_define, test_redis, test_sale));
    }
}

struct stock_summary test_summary(void) {
    struct stock_summary summary;
    cr_assert(AWAIT(stock_summarize, test_redis, test_sale->id, test_sale->shards, &summary));
    return summary;
}

void test_sale_open(size_t item_count, int64_t stock) {
    test_sale_draft(item_count, stock);
    test_sale_define();
}

struct order test_order(int buyer, const char *key, int item, int64_t quantity) {
    struct order order = {.quantity = quantity, .amount = 100 * quantity, .currency = "CNY"};
    memcpy(order.sale, test_sale->id, sizeof order.sale);
    snprintf(order.buyer, sizeof order.buyer, "buyer-%d", buyer);
    snprintf(order.sku, sizeof order.sku, "%d", item);
    order_id_begin(&order.id, &test_sale->salt, order.buyer);
    order_id_finish(&order.id, &test_sale->salt, order.buyer, slice_of(key));
    order_set_queued(&order, clock_now_ms());
    return order;
}

struct order test_cart(int buyer, const char *key, const char *lines) {
    struct cart cart = {0};
    for (char *at = (char *)lines; *at != '\0'; cart.count++) {
        struct cart_line *line = &cart.lines[cart.count];
        line->quantity = strtol(at, &at, 10);
        snprintf(line->sku, sizeof line->sku, "%ld", strtol(at + 1, &at, 10));
        line->price = 100;
    }
    struct order order = test_order(buyer, key, 0, 1);
    order_set_lines(&order, cart.lines, cart.count);
    order.amount = 100 * order.quantity;
    carts = alloc_resize(carts, cart_count + 1, sizeof *carts);
    return carts[cart_count++] = order;
}

struct order test_entry(struct order order, enum tier tier) {
    order_set_waiting(&order, tier);
    return order;
}

struct order test_order_as(struct order order, enum order_status status, int64_t version) {
    order.status = status;
    order.version = version;
    order.holds_units = status == ORDER_PENDING_PAYMENT || status == ORDER_PAID;
    return order;
}

struct order test_order_placed(struct order order, enum order_status status, int64_t version, int64_t place) {
    order = test_order_as(order, status, version);
    order.place = place;
    if (order.holds_units || status == ORDER_EXPIRED) order.pay_by_ms = order.created_at_ms;
    return order;
}

struct order test_order_restocked(struct order order, size_t line, int32_t units) {
    order.restocked.of[line] += units;
    order.holds_units = order_keeps_units(&order);
    order.version++;
    return order;
}

static struct reservation reservations[STOCK_MAX_BATCH], *each[STOCK_MAX_BATCH];

static void on_reserved(enum call_status status, const redisReply *reply, void *count) {
    reserve_read(status, reply, each, *(const size_t *)count, &test_unsent);
    test_on_done(true, NULL);
}

void test_reserve(struct order *orders, size_t count, enum reserve_outcome *outcomes) {
    for (size_t i = 0; i < count; i++) {
        reservations[i] = (struct reservation){&orders[i], .outcome = RESERVE_OUTCOME_COUNT};
        reservations[i].may_wait = orders[i].status == ORDER_WAITING;
        if (reservations[i].may_wait) order_set_queued(&orders[i], orders[i].created_at_ms);
        each[i] = &reservations[i];
    }
    test_unsent = (struct unsent_entry){
        shard_tag(test_sale->id, test_sale->shards, shard_of(&orders->id, test_sale->shards)), ""};
    redis_send(test_redis, reserve_call(test_unsent.tag.text, test_sale, each, count, test_lane), on_reserved,
               &count);
    test_await_done();
    for (size_t i = 0; i < count; i++) outcomes[i] = reservations[i].outcome;
}

enum reserve_outcome test_buy(struct order order) {
    enum reserve_outcome outcome = RESERVE_UNKNOWN;
    struct order copy;
    order_copy(&copy, &order);
    test_reserve(&copy, 1, &outcome);
    order_clear(&copy);
    return outcome;
}

size_t test_refused_line(size_t index) {
    return reservations[index].refused_line;
}

void test_apply(struct order order) {
    cr_assert(AWAIT(stock_apply, test_redis, test_sale->shards, &order, 1));
}

struct stock_count test_count(int item) {
    struct stock_counts counts = {.sale = test_sale};
    cr_assert(AWAIT(stock_count_items, test_redis, &counts));
    return counts.items[item];
}

/* An order's document shows every field. */
void test_assert_same_order(const struct order *actual, const struct order *expected) {
    struct buffer a = {0}, b = {0};
    order_write_document(actual, &a);
    order_write_document(expected, &b);
    cr_assert_str_eq(buffer_string(&a), buffer_string(&b));
    buffer_free(&a);
    buffer_free(&b);
}

void test_damage(const char *command, enum stock_key key, const struct slice *arguments) {
    struct redis_call *call = stock_command(command, test_sale->id, key);
    for (; arguments->data != NULL; arguments++) redis_call_add(call, *arguments);
    cr_assert(AWAIT(redis_request, test_redis, call, NULL, NULL));
}

static bool count_elements(const redisReply *reply, void *count) {
    *(size_t *)count = reply->elements;
    return true;
}

size_t test_key_count(void) {
    size_t count = 0;
    struct redis_call *call = redis_call_command("KEYS");
    redis_call_add_key(call, test_sale->id, "*");
    cr_assert(AWAIT(redis_request, test_redis, call, count_elements, &count));
    return count;
}
