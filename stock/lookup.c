#include "stock/lookup.h"

#include "stock/call.h"
#include "stock/keys.h"
#include "stock_lua.h"

#include <stdlib.h>

REDIS_SCRIPT(list_script, list_lua)

static bool read_found(const redisReply *reply, void *result) {
    const struct order_lookups *lookups = result;
    for (size_t i = 0; i < lookups->count; i++) {
        struct order_lookup *lookup = lookups->each[i];
        struct slice stored = redis_reply_slice(reply, 2 * i);
        if (!record_is_first_order(stored, &lookup->order->id)) stored = redis_reply_slice(reply, 2 * i + 1);
        lookup->found = stored.len > 0;
        if (lookup->found && !record_read_stored_order(stored, lookup->order)) return false;
    }
    return true;
}

void stock_find_orders(struct redis *redis, struct order_lookups *lookups, stock_done_cb *done, void *arg) {
    struct redis_call *command = stock_command("HMGET", lookups->each[0]->order->sale, KEY_ORDERS);
    for (size_t i = 0; i < lookups->count; i++) {
        const struct order_id *id = &lookups->each[i]->order->id;
        redis_call_add(command, order_id_buyer_tag(id));
        redis_call_add(command, order_id_slice(id));
    }
    stock_send(redis, command, read_found, lookups, done, arg);
}

static int compare_ages(const void *a, const void *b) {
    const struct order *left = a, *right = b;
    if (left->created_at_ms == right->created_at_ms) return order_id_compare(&left->id, &right->id);
    return left->created_at_ms < right->created_at_ms ? -1 : 1;
}

static bool read_list(const redisReply *reply, void *result) {
    struct order_list *list = result;
    if (!record_read_orders(reply, 0, list->sale, &list->orders, &list->count)) return false;
    qsort(list->orders, list->count, sizeof *list->orders, compare_ages);
    return true;
}

void stock_list_orders(struct redis *redis, struct order_list *list, stock_done_cb *done, void *arg) {
    list->orders = NULL;
    list->count = 0;
    struct redis_call *command = stock_script(&list_script, list->sale);
    redis_call_add(command, order_id_buyer_tag(&list->buyer));
    redis_call_add_integer(command, STOCK_MAX_LISTED);
    stock_send(redis, command, read_list, list, done, arg);
}

static bool read_counts(const redisReply *reply, void *result) {
    struct stock_counts *counts = result;
    record_read_counts(reply, counts->sale, counts->items);
    return true;
}

void stock_count_items(struct redis *redis, struct stock_counts *counts, stock_done_cb *done, void *arg) {
    stock_send(redis, stock_command("HGETALL", counts->sale->id, KEY_ITEMS), read_counts, counts, done, arg);
}
