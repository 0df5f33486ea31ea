#include "stock/lease.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "stock/keys.h"
#include "stock_lua.h"

#include <stdlib.h>

REDIS_SCRIPT(script, lease_lua)

enum {
    HASH_BYTES = sizeof(uint32_t),
    MAX_TAIL_BYTES = 256 * 1024,
    MIN_WINNERS = 8192,
    UNREADY_LEASE_US = 20000
};

enum {
    REPLY_PRESENCE,
    REPLY_NOW,
    REPLY_LENGTH,
    REPLY_STATE,
    REPLY_EPOCH,
    REPLY_DOCUMENT, /* Empty if it is the one we have. */
    REPLY_ITEMS,
    REPLY_WINNERS_TOTAL,
    REPLY_WINNERS_OFFSET,
    REPLY_WINNERS_TAIL,
};

static bool read_definition(struct lease *lease, struct slice document) {
    if (document.len == 0) return lease->sale != NULL;
    struct error error;
    struct sale *sale = sale_load(document, &error);
    if (sale == NULL) return false;
    sale_free(lease->sale);
    lease->sale = sale;
    lease->counts = alloc_resize(lease->counts, sale->item_count, sizeof *lease->counts);
    return true;
}

/* A filter that is outgrown starts again, larger; until it has caught up, everyone goes to Redis. */
static void follow_winners(struct lease *lease, int64_t total_bytes, int64_t offset, struct slice tail) {
    size_t count = (size_t)total_bytes / HASH_BYTES;
    if (offset != lease->winners_bytes || count >= lease->winners.capacity) {
        bloom_reset(&lease->winners, 2 * count + MIN_WINNERS);
        lease->winners_bytes = 0;
    }
    if (offset == lease->winners_bytes) {
        for (size_t at = 0; at + HASH_BYTES <= tail.len; at += HASH_BYTES) {
            uint32_t hash;
            memcpy(&hash, tail.data + at, HASH_BYTES);
            bloom_add(&lease->winners, hash);
        }
        lease->winners_bytes += (int64_t)tail.len;
    }
    lease->has_all_winners = lease->winners_bytes == total_bytes;
}

static bool read_lease(const redisReply *reply, void *result) {
    struct lease *lease = result;
    enum presence presence = (enum presence)(redis_reply_integer(reply, REPLY_PRESENCE) % PRESENCE_COUNT);
    if (presence != PRESENCE_READY) {
        lease->presence = presence;
        lease->until_us = lease->sent_us + (presence == PRESENCE_ABSENT ? 0 : UNREADY_LEASE_US);
        return true;
    }
    if (!read_definition(lease, redis_reply_slice(reply, REPLY_DOCUMENT))) return false;

    /* From when the read was sent, less the millisecond that Redis's clock drops: ours ends before Redis's.
     */
    lease->until_us = lease->sent_us + (redis_reply_integer(reply, REPLY_LENGTH) - 1) * 1000;
    lease->presence = PRESENCE_READY;
    lease->state = (enum sale_state)(redis_reply_integer(reply, REPLY_STATE) % SALE_STATE_COUNT);
    lease->epoch = redis_reply_integer(reply, REPLY_EPOCH);
    lease->clock_offset_ms = redis_reply_integer(reply, REPLY_NOW) - clock_monotonic_us() / 1000;
    record_read_counts(reply->element[REPLY_ITEMS], lease->sale, lease->counts);
    follow_winners(lease, redis_reply_integer(reply, REPLY_WINNERS_TOTAL),
                   redis_reply_integer(reply, REPLY_WINNERS_OFFSET),
                   redis_reply_slice(reply, REPLY_WINNERS_TAIL));
    return true;
}

void lease_renew(struct redis *redis, struct lease *lease, redis_done_cb *done, void *arg) {
    struct redis_call *command = stock_script(&script, lease->sale_id);
    redis_call_add_integer(command, STOCK_LEASE_MS);
    redis_call_add_integer(command, lease->epoch);
    redis_call_add_integer(command, lease->sale != NULL ? lease->sale->version : 0);
    redis_call_add_integer(command, lease->winners_bytes);
    redis_call_add_integer(command, MAX_TAIL_BYTES);
    lease->sent_us = clock_monotonic_us();
    redis_request(redis, command, read_lease, lease, done, arg);
}

static enum sale_state state_for(const struct lease *lease, enum lane lane) {
    if (lease->state != SALE_EARLY) return lease->state;
    return lane == LANE_VIP ? SALE_OPEN : SALE_SCHEDULED;
}

enum reserve_outcome lease_refusal_in(enum sale_state state) {
    return state == SALE_SCHEDULED ? RESERVE_NOT_STARTED
           : state == SALE_PAUSED  ? RESERVE_PAUSED
                                   : RESERVE_ENDED;
}

bool lease_refuses(const struct lease *lease, const struct item *item, const struct order_id *buyer,
                   enum lane lane, enum reserve_outcome *outcome) {
    const struct stock_count *count = &lease->counts[item - lease->sale->items];
    enum sale_state state = state_for(lease, lane);
    if (state == SALE_OPEN && count->available > 0) return false;
    if (!lease->has_all_winners || bloom_may_contain(&lease->winners, record_short_hash(buyer))) return false;

    enum reserve_outcome sold_out = count->unpaid > 0 ? RESERVE_SOLD_OUT_FOR_NOW : RESERVE_SOLD_OUT;
    *outcome = state == SALE_OPEN ? sold_out : lease_refusal_in(state);
    return true;
}

int64_t lease_now_ms(const struct lease *lease) {
    return clock_monotonic_us() / 1000 + lease->clock_offset_ms;
}

/* A lease never outlasts a start, but may an end. */
enum sale_state lease_state_now(const struct lease *lease, enum lane lane) {
    int64_t ends_at_ms = lease->sale->ends_at_ms;
    return ends_at_ms != TIME_NONE && lease_now_ms(lease) >= ends_at_ms ? SALE_ENDED : state_for(lease, lane);
}

int64_t lease_backlog(const struct lease *lease) {
    int64_t queued = 0;
    for (size_t i = 0; i < lease->sale->item_count; i++) queued += lease->counts[i].queued;
    return queued;
}

void lease_clear(struct lease *lease) {
    sale_free(lease->sale);
    free(lease->counts);
    bloom_free(&lease->winners);
}
