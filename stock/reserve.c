#include "stock/reserve.h"

#include "stock/record.h"
#include "stock_lua.h"

#include <assert.h>

REDIS_SCRIPT(reserve_script, reserve_lua)
REDIS_SCRIPT(export_script, export_lua)

enum reserve_reply {
    REPLY_NOW,
    REPLY_UNSENT_ID, /* Empty if nothing was accepted. */
    REPLY_OUTCOMES,  /* A byte for each purchase: an `enum reserve_outcome`. */
    REPLY_TIER,      /* Of those that entered a draw. */
    /* From here on, the earlier order's entry for each RESERVE_REPEATED, and the line for each refusal of a
     * cart that blames one. */
    REPLY_DETAILS,
};

/* What the script takes from the gateway's copy of the sale, which is at most one lease old. */
struct reserve_terms {
    uint8_t lane[1];
    uint8_t shards[1];
    uint8_t max_waiting[4];
    uint8_t max_abandoned[4];
};

struct redis_call *reserve_call(const char *tag, const struct sale *sale,
                                struct reservation *const *reservations, size_t count, enum lane lane) {
    assert(count > 0 && count <= STOCK_MAX_BATCH);
    struct redis_call *command = stock_script(&reserve_script, tag);
    struct buffer scratch = {0};
    for (size_t i = 0; i < count; i++) {
        struct order asked = *reservations[i]->order;
        asked.created_at_ms = reservations[i]->waited_ms;
        if (reservations[i]->may_wait) order_set_waiting(&asked, TIER_NONE);
        if (reservations[i]->must_repeat) {
            asked.sku[0] = '\0'; /* Without a SKU, the script can only repeat. */
            asked.cart = NULL;
        }
        record_add_order(command, &asked, &scratch);
    }
    buffer_free(&scratch);
    struct reserve_terms terms;
    FIELD_SET(terms.lane, lane);
    FIELD_SET(terms.shards, sale->shards);
    FIELD_SET(terms.max_waiting, sale->max_waiting);
    FIELD_SET(terms.max_abandoned, sale->max_abandoned);
    redis_call_add(command, slice_bytes(&terms, sizeof terms));
    return command;
}

static enum reserve_outcome take_earlier_order(struct reservation *reservation, struct slice entry) {
    struct order *order = reservation->order, earlier = *order;
    reservation->is_damaged = !record_read_entry(entry, &earlier);
    if (reservation->is_damaged) return RESERVE_UNKNOWN;
    bool is_same = order->sku[0] != '\0' ? order_same_units(&earlier, order)
                                         : !order_is_cart(&earlier) && earlier.quantity == order->quantity;
    order_clear(order);
    *order = earlier;
    return is_same ? RESERVE_REPEATED : RESERVE_KEY_REUSED;
}

bool reserve_read(enum call_status status, const redisReply *reply, struct reservation *const *reservations,
                  size_t count, struct unsent_entry *entry) {
    if (status != CALL_ANSWERED) {
        enum reserve_outcome outcome = status == CALL_REFUSED ? RESERVE_UNAVAILABLE : RESERVE_UNKNOWN;
        for (size_t i = 0; i < count; i++) reservations[i]->outcome = outcome;
        return false;
    }
    int64_t now_ms = redis_reply_integer(reply, REPLY_NOW);
    struct slice outcomes = redis_reply_slice(reply, REPLY_OUTCOMES);
    enum tier tier = (enum tier)(redis_reply_integer(reply, REPLY_TIER) % TIER_COUNT);
    size_t next_detail = REPLY_DETAILS;
    for (size_t i = 0; i < count; i++) {
        uint8_t outcome = i < outcomes.len ? (uint8_t)outcomes.data[i] : RESERVE_UNKNOWN;
        struct order *order = reservations[i]->order;
        if (reserve_made_order(outcome)) order_set_queued(order, now_ms);
        if (outcome == RESERVE_JOINED_LINE) order_set_waiting(order, TIER_NONE);
        if (outcome == RESERVE_ENTERED_DRAW) order_set_waiting(order, tier);
        if (order_is_cart(order) && reserve_blames_line(outcome))
            reservations[i]->refused_line =
                (size_t)redis_reply_integer(reply, next_detail++) % order->cart_count;
        if (outcome == RESERVE_REPEATED)
            outcome = take_earlier_order(reservations[i], redis_reply_slice(reply, next_detail++));
        reservations[i]->outcome = outcome < RESERVE_OUTCOME_COUNT ? outcome : RESERVE_UNKNOWN;
    }
    struct slice unsent_id = redis_reply_slice(reply, REPLY_UNSENT_ID);
    return count > 0 && unsent_id.len > 0 && slice_copy(unsent_id, entry->id, sizeof entry->id);
}

void stock_mark_sent(struct redis *redis, const struct unsent_entry *entry, redis_done_cb *done, void *arg) {
    struct redis_call *command = stock_command("XDEL", entry->tag.text, KEY_UNSENT);
    redis_call_add(command, slice_of(entry->id));
    redis_request(redis, command, NULL, NULL, done, arg);
}

/* A damaged order is left out, so that it holds up no others. Mending it frees its units. */
static bool read_unsent(const redisReply *reply, void *result) {
    struct unsent_batch *batch = result;
    record_read_entries(reply, 2, batch->sale_id, &batch->orders, &batch->count);
    batch->lane = redis_reply_integer(reply, 1) == LANE_VIP ? LANE_VIP : LANE_ORDINARY;
    return slice_copy(redis_reply_slice(reply, 0), batch->entry.id, sizeof batch->entry.id);
}

void stock_find_unsent(struct redis *redis, struct unsent_batch *batch, int64_t age_ms, redis_done_cb *done,
                       void *arg) {
    batch->entry.id[0] = '\0';
    batch->orders = NULL;
    batch->count = 0;
    struct redis_call *command = stock_script(&export_script, batch->entry.tag.text);
    redis_call_add(command, SLICE("unsent"));
    redis_call_add_integer(command, age_ms);
    redis_request(redis, command, read_unsent, batch, done, arg);
}
