#include "stock/apply.h"

#include "stock/keys.h"
#include "stock/record.h"
#include "stock_lua.h"

#include <assert.h>

REDIS_SCRIPT(apply_script, apply_lua)
REDIS_SCRIPT(define_script, define_lua)
REDIS_SCRIPT(drop_script, drop_lua)

void stock_apply(struct redis *redis, const struct order *orders, size_t count, redis_done_cb *done,
                 void *arg) {
    assert(count > 0 && count <= STOCK_MAX_BATCH);
    struct redis_call *command = stock_script(&apply_script, orders[0].sale);
    struct buffer scratch = {0};
    for (size_t i = 0; i < count; i++) record_add_order(command, &orders[i], &scratch);
    buffer_free(&scratch);
    redis_request(redis, command, NULL, NULL, done, arg);
}

static struct redis_call *define_call(const struct sale *sale, const char *mode, const char *token) {
    struct buffer document = {0};
    sale_store(sale, &document);
    struct redis_call *command = stock_script(&define_script, sale->id);
    redis_call_add(command, slice_of(sale->archived ? "archive" : mode));
    redis_call_add(command, slice_of(token));
    redis_call_add_integer(command, sale->version);
    redis_call_add(command, buffer_slice(&document));
    redis_call_add_integer(command, sale->paused);
    redis_call_add_integer(command, sale->starts_at_ms);
    redis_call_add_integer(command, sale->ends_at_ms);
    redis_call_add_integer(command, sale->per_buyer_limit);
    redis_call_add_integer(command, sale_vip_start_ms(sale));
    for (size_t i = 0; i < sale->item_count; i++) {
        redis_call_add(command, slice_of(sale->items[i].sku));
        redis_call_add_integer(command, sale->items[i].stock);
        redis_call_add_integer(command, sale->items[i].per_buyer_limit);
    }
    buffer_free(&document);
    return command;
}

void stock_define(struct redis *redis, const struct sale *sale, redis_done_cb *done, void *arg) {
    redis_request(redis, define_call(sale, "update", ""), NULL, NULL, done, arg);
}

void stock_load(struct redis *redis, const struct sale *sale, const struct sale_lock *lock, bool is_new,
                redis_done_cb *done, void *arg) {
    redis_request(redis, define_call(sale, is_new ? "create" : "load", lock->token), NULL, NULL, done, arg);
}

void stock_drop(struct redis *redis, const char *sale_id, redis_done_cb *done, void *arg) {
    redis_request(redis, stock_script(&drop_script, sale_id), NULL, NULL, done, arg);
}

void stock_drop_settled(struct redis *redis, const char *sale_id, int64_t version, redis_done_cb *done,
                        void *arg) {
    struct redis_call *command = stock_script(&drop_script, sale_id);
    redis_call_add_integer(command, version);
    redis_request(redis, command, NULL, NULL, done, arg);
}
