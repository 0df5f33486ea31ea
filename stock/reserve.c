#include "stock/reserve.h"

#include "common/alloc.h"
#include "stock/keys.h"
#include "stock/record.h"
#include "stock_lua.h"

#include <assert.h>
#include <stdlib.h>

REDIS_SCRIPT(script, reserve_lua)

enum { REPLY_NOW, REPLY_ENTRY, REPLY_OUTCOMES, REPLY_REPEATS };

struct reserve_call {
    stock_reserve_cb *done;
    void *arg;
    size_t count;
    struct reservation *reservations[];
};

static enum reserve_outcome outcome_of(char letter) {
    switch (letter) {
    case 'a': return RESERVE_ACCEPTED;
    case 'r': return RESERVE_REPEATED;
    case 'n': return RESERVE_NOT_STARTED;
    case 'p': return RESERVE_PAUSED;
    case 'e': return RESERVE_ENDED;
    case 's': return RESERVE_SOLD_OUT;
    case 'm': return RESERVE_SOLD_OUT_FOR_NOW;
    case 'f': return RESERVE_TOO_FEW_LEFT;
    case 'l': return RESERVE_SALE_LIMIT;
    case 'i': return RESERVE_ITEM_LIMIT;
    case '?': return RESERVE_NO_SALE;
    default: return RESERVE_UNKNOWN;
    }
}

static enum reserve_outcome take_earlier_order(struct order *order, struct slice record) {
    struct order earlier = *order;
    if (!record_read_order(record, &earlier)) return RESERVE_UNKNOWN;
    bool is_same = earlier.quantity == order->quantity && strcmp(earlier.sku, order->sku) == 0;
    *order = earlier;
    return is_same ? RESERVE_REPEATED : RESERVE_KEY_REUSED;
}

static void read_outcomes(const struct reserve_call *call, const redisReply *reply) {
    int64_t now_ms = redis_reply_integer(reply, REPLY_NOW);
    struct slice letters = redis_reply_slice(reply, REPLY_OUTCOMES);
    size_t next_repeat = REPLY_REPEATS;
    for (size_t i = 0; i < call->count; i++) {
        struct reservation *reservation = call->reservations[i];
        reservation->outcome = i < letters.len ? outcome_of(letters.data[i]) : RESERVE_UNKNOWN;
        if (reservation->outcome == RESERVE_ACCEPTED) order_set_queued(reservation->order, now_ms);
        if (reservation->outcome != RESERVE_REPEATED) continue;
        reservation->outcome =
            take_earlier_order(reservation->order, redis_reply_slice(reply, next_repeat++));
    }
}

static void on_reply(enum call_status status, const redisReply *reply, void *arg) {
    struct reserve_call *call = arg;
    struct unsent_entry entry = {0};
    if (status == CALL_ANSWERED) {
        read_outcomes(call, reply);
        slice_copy(redis_reply_slice(reply, REPLY_ENTRY), entry.id, sizeof entry.id);
        memcpy(entry.sale, call->reservations[0]->order->sale, sizeof entry.sale);
    } else {
        enum reserve_outcome outcome = status == CALL_REFUSED ? RESERVE_UNAVAILABLE : RESERVE_UNKNOWN;
        for (size_t i = 0; i < call->count; i++) call->reservations[i]->outcome = outcome;
    }
    call->done(entry.id[0] != '\0' ? &entry : NULL, call->arg);
    free(call);
}

void stock_reserve(struct redis *redis, struct reservation *const *reservations, size_t count,
                   stock_reserve_cb *done, void *arg) {
    assert(count > 0 && count <= STOCK_MAX_BATCH);
    struct reserve_call *call = must(malloc(sizeof *call + count * sizeof *reservations));
    *call = (struct reserve_call){.done = done, .arg = arg, .count = count};
    memcpy(call->reservations, reservations, count * sizeof *reservations);

    struct redis_call *command = stock_script(&script, reservations[0]->order->sale);
    struct buffer scratch = {0};
    for (size_t i = 0; i < count; i++) record_add_order(command, reservations[i]->order, &scratch);
    buffer_free(&scratch);
    redis_send(redis, command, on_reply, call);
}
