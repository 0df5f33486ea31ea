#include "stock/summary.h"

#include "common/base/alloc.h"
#include "stock_lua.h"

#include <stdlib.h>
#include <sys/param.h>

REDIS_SCRIPT(script, summary_lua)
REDIS_SCRIPT(lookup_script, lookup_lua)

enum summary_reply {
    REPLY_PRESENCE,
    REPLY_IS_LOCKED,
    REPLY_VERSION,
    REPLY_EPOCH,
    REPLY_IS_SOUND,
    REPLY_HAS_DAMAGE,
    REPLY_REJECTED,
    REPLY_UNPAID,
    REPLY_PAID,
    REPLY_ORDERS,
    REPLY_VERSIONS,
    REPLY_SENT_BEFORE,
    REPLY_STOCK,
    REPLY_SPARE,
    REPLY_QUEUED,
    REPLY_WAITING,
    REPLY_SERVED,
    REPLY_UNWRITTEN,
    REPLY_NOW,
    REPLY_HALTED_BY,
    REPLY_ITEMS,
};

/* Adds one shard's reply to the sale's summary. */
static bool read_summary(const redisReply *reply, void *result) {
    struct stock_summary *total = result;
    enum presence presence = presence_in_reply(reply, REPLY_PRESENCE);
    if (total->shards_read == 0) {
        *total = (struct stock_summary){.presence = presence, .is_sound = true};
        total->now_ms = total->sent_before_ms = total->version = total->rejected = total->stock = INT64_MAX;
    }
    total->shards_read++;
    total->presence = presence_of_both(total->presence, presence);
    total->is_locked |= redis_reply_integer(reply, REPLY_IS_LOCKED) == 1;
    total->is_sound &= redis_reply_integer(reply, REPLY_IS_SOUND) == 1;
    total->has_damage |= redis_reply_integer(reply, REPLY_HAS_DAMAGE) == 1;
    total->sent_before_ms = MIN(total->sent_before_ms, redis_reply_integer(reply, REPLY_SENT_BEFORE));
    total->now_ms = MIN(total->now_ms, redis_reply_integer(reply, REPLY_NOW));
    if (total->halted_by[0] == '\0')
        slice_copy(redis_reply_slice(reply, REPLY_HALTED_BY), total->halted_by, sizeof total->halted_by);
    total->version = MIN(total->version, redis_reply_integer(reply, REPLY_VERSION));
    total->rejected = MIN(total->rejected, redis_reply_integer(reply, REPLY_REJECTED));
    total->stock = MIN(total->stock, redis_reply_integer(reply, REPLY_STOCK));
    total->epoch += redis_reply_integer(reply, REPLY_EPOCH);
    total->spare += redis_reply_integer(reply, REPLY_SPARE);
    total->unpaid += redis_reply_integer(reply, REPLY_UNPAID);
    total->paid += redis_reply_integer(reply, REPLY_PAID);
    total->orders += redis_reply_integer(reply, REPLY_ORDERS);
    total->versions += redis_reply_integer(reply, REPLY_VERSIONS);
    total->queued += redis_reply_integer(reply, REPLY_QUEUED);
    total->waiting += redis_reply_integer(reply, REPLY_WAITING);
    total->served += redis_reply_integer(reply, REPLY_SERVED);
    total->unwritten += redis_reply_integer(reply, REPLY_UNWRITTEN);
    return true;
}

static void summarize(struct redis *redis, const char *sale_id, int shards, struct slice mode,
                      struct stock_summary *summary, struct redis_group *group) {
    summary->shards_read = 0;
    for (int shard = 0; shard < shards; shard++) {
        struct redis_call *command = stock_shard_script(&script, sale_id, shards, shard);
        redis_call_add(command, mode);
        redis_group_request(group, redis, command, read_summary, summary);
    }
}

void stock_summarize(struct redis *redis, const char *sale_id, int shards, struct stock_summary *summary,
                     redis_done_cb *done, void *arg) {
    summarize(redis, sale_id, shards, SLICE("totals"), summary, redis_group_new(done, arg));
}

void stock_glance(struct redis *redis, const char *sale_id, int shards, struct stock_summary *summary,
                  redis_done_cb *done, void *arg) {
    summarize(redis, sale_id, shards, SLICE("glance"), summary, redis_group_new(done, arg));
}

static bool read_presence(const redisReply *reply, void *presence) {
    *(enum presence *)presence = presence_in_reply(reply, REPLY_PRESENCE);
    return true;
}

void stock_find_home(struct redis *redis, const char *sale_id, enum presence *presence, redis_done_cb *done,
                     void *arg) {
    struct redis_call *command = stock_script(&lookup_script, sale_id);
    redis_call_add(command, SLICE("presence"));
    redis_request(redis, command, read_presence, presence, done, arg);
}

static bool read_counts(const redisReply *reply, void *result) {
    struct stock_counts *counts = result;
    const redisReply *items = redis_reply_array(reply, REPLY_ITEMS);
    if (counts->summary.shards_read == 0) {
        record_read_counts(items, counts->sale, counts->items);
    } else {
        struct stock_count *more = alloc_zeroed(counts->sale->item_count, sizeof *more);
        record_read_counts(items, counts->sale, more);
        for (size_t i = 0; i < counts->sale->item_count; i++) record_add_count(&counts->items[i], &more[i]);
        free(more);
    }
    return read_summary(reply, &counts->summary);
}

void stock_count_items(struct redis *redis, struct stock_counts *counts, redis_done_cb *done, void *arg) {
    const struct sale *sale = counts->sale;
    counts->summary.shards_read = 0;
    struct redis_group *group = redis_group_new(done, arg);
    for (int shard = 0; shard < sale->shards; shard++) {
        struct redis_call *command = stock_shard_script(&script, sale->id, sale->shards, shard);
        redis_call_add(command, SLICE("items"));
        redis_group_request(group, redis, command, read_counts, counts);
    }
}
