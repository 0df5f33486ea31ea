#include "stock/stock.h"

#include "common/redis/call.h"

#include <stdio.h>

static const char *const key_names[KEY_COUNT] = {
    [KEY_SALE] = "sale",       [KEY_ITEMS] = "items",   [KEY_ORDERS] = "orders", [KEY_BUYERS] = "buyers",
    [KEY_WINNERS] = "winners", [KEY_UNSENT] = "unsent", [KEY_LOCK] = "lock",     [KEY_RECOUNT] = "recount",
};

struct shard_tag shard_tag(const char *sale_id, int shards, int shard) {
    struct shard_tag tag;
    if (shard == SHARD_HOME) {
        slice_copy(slice_of(sale_id), tag.text, sizeof tag.text);
        return tag;
    }
    snprintf(tag.text, sizeof tag.text, "%s/%d/%d/", sale_id, shards, shard);
    redis_steer_tag(tag.text, (redis_slot_of(sale_id) + shard * REDIS_SLOTS / shards) % REDIS_SLOTS);
    return tag;
}

enum presence presence_of_both(enum presence a, enum presence b) {
    if (a == PRESENCE_ARCHIVED || b == PRESENCE_ARCHIVED) return PRESENCE_ARCHIVED;
    return a == b ? a : PRESENCE_CLOSED;
}

enum presence presence_in_reply(const redisReply *reply, size_t index) {
    return (enum presence)(redis_reply_integer(reply, index) % PRESENCE_COUNT);
}

struct redis_call *stock_script(const struct redis_script *script, const char *tag) {
    struct redis_call *call = redis_call_script(script);
    for (size_t key = 0; key < KEY_COUNT; key++) redis_call_add_key(call, tag, key_names[key]);
    return call;
}

struct redis_call *stock_shard_script(const struct redis_script *script, const char *sale_id, int shards,
                                      int shard) {
    return stock_script(script, shard_tag(sale_id, shards, shard).text);
}

struct redis_call *stock_script_on(const struct redis_script *script, const char *tag, enum stock_key key) {
    struct redis_call *call = redis_call_script(script);
    redis_call_add_key(call, tag, key_names[key]);
    return call;
}

struct redis_call *stock_command(const char *name, const char *tag, enum stock_key key) {
    struct redis_call *call = redis_call_command(name);
    redis_call_add_key(call, tag, key_names[key]);
    return call;
}
