#include "stock/summary.h"

#include "stock/keys.h"
#include "stock_lua.h"

REDIS_SCRIPT(script, summary_lua)

enum {
    REPLY_PRESENCE,
    REPLY_IS_LOCKED,
    REPLY_VERSION,
    REPLY_EPOCH,
    REPLY_IS_SOUND,
    REPLY_REJECTED,
    REPLY_UNPAID,
    REPLY_PAID,
    REPLY_ORDERS,
    REPLY_VERSIONS,
    REPLY_HAS_UNSENT,
    REPLY_SENT_BEFORE,
    REPLY_ITEMS,
};

static bool read_summary(const redisReply *reply, void *result) {
    *(struct stock_summary *)result = (struct stock_summary){
        .presence = (enum presence)(redis_reply_integer(reply, REPLY_PRESENCE) % PRESENCE_COUNT),
        .is_locked = redis_reply_integer(reply, REPLY_IS_LOCKED) == 1,
        .version = redis_reply_integer(reply, REPLY_VERSION),
        .epoch = redis_reply_integer(reply, REPLY_EPOCH),
        .is_sound = redis_reply_integer(reply, REPLY_IS_SOUND) == 1,
        .rejected = redis_reply_integer(reply, REPLY_REJECTED),
        .unpaid = redis_reply_integer(reply, REPLY_UNPAID),
        .paid = redis_reply_integer(reply, REPLY_PAID),
        .orders = redis_reply_integer(reply, REPLY_ORDERS),
        .versions = redis_reply_integer(reply, REPLY_VERSIONS),
        .has_unsent = redis_reply_integer(reply, REPLY_HAS_UNSENT) == 1,
        .sent_before_ms = redis_reply_integer(reply, REPLY_SENT_BEFORE),
    };
    return true;
}

void stock_summarize(struct redis *redis, const char *sale_id, struct stock_summary *summary,
                     redis_done_cb *done, void *arg) {
    redis_request(redis, stock_script(&script, sale_id), read_summary, summary, done, arg);
}

static bool read_counts(const redisReply *reply, void *result) {
    struct stock_counts *counts = result;
    record_read_counts(redis_reply_array(reply, REPLY_ITEMS), counts->sale, counts->items);
    return read_summary(reply, &counts->summary);
}

void stock_count_items(struct redis *redis, struct stock_counts *counts, redis_done_cb *done, void *arg) {
    struct redis_call *command = stock_script(&script, counts->sale->id);
    redis_call_add(command, SLICE("items"));
    redis_request(redis, command, read_counts, counts, done, arg);
}
