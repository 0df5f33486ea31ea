#include "stock/apply.h"

#include "stock/call.h"
#include "stock/keys.h"
#include "stock/record.h"
#include "stock_lua.h"

#include <assert.h>

REDIS_SCRIPT(apply_script, apply_lua)
REDIS_SCRIPT(define_script, define_lua)

void stock_apply(struct redis *redis, const struct order *orders, size_t count, stock_done_cb *done,
                 void *arg) {
    assert(count > 0 && count <= STOCK_MAX_BATCH);
    struct redis_call *command = stock_script(&apply_script, orders[0].sale);
    struct buffer scratch = {0};
    for (size_t i = 0; i < count; i++) record_add_order(command, &orders[i], &scratch);
    buffer_free(&scratch);
    stock_send(redis, command, NULL, NULL, done, arg);
}

void stock_define(struct redis *redis, const struct sale *sale, stock_done_cb *done, void *arg) {
    struct buffer document = {0};
    sale_store(sale, &document);
    struct redis_call *command = stock_script(&define_script, sale->id);
    redis_call_add_integer(command, sale->version);
    redis_call_add(command, buffer_slice(&document));
    redis_call_add_integer(command, sale->paused);
    redis_call_add_integer(command, sale->starts_at_ms);
    redis_call_add_integer(command, sale->ends_at_ms);
    redis_call_add_integer(command, sale->per_buyer_limit);
    for (size_t i = 0; i < sale->item_count; i++) {
        redis_call_add(command, slice_of(sale->items[i].sku));
        redis_call_add_integer(command, sale->items[i].stock);
        redis_call_add_integer(command, sale->items[i].per_buyer_limit);
    }
    buffer_free(&document);
    stock_send(redis, command, NULL, NULL, done, arg);
}
