/* A renewal reads the first shard, which says how many there are, and then the rest. Buyers are served from
 * the old lease meanwhile, so the replies are kept aside until the last has come. */
#include "stock/lease.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "stock_lua.h"

#include <stdlib.h>
#include <sys/param.h>

REDIS_SCRIPT(script, lease_lua)

enum { MAX_TAIL_BYTES = 256 * 1024, MIN_WINNERS = 8192, UNREADY_LEASE_US = 20000, NO_DOCUMENT = -1 };
enum { REREADS_AT_ONCE = 4 };

/* What the gateway has already. A KNOWN_VERSION of NO_DOCUMENT asks for no definition. */
enum lease_argument {
    KNOWN_EPOCH,
    KNOWN_VERSION,
    KNOWN_ITEM_CHANGES, /* Negative to ask for all items. */
    KNOWN_ITEMS_REFUSE,
    KNOWN_WINNERS_BYTES,
    WANTS_WINNERS,
    LEASE_ARGUMENTS,
};

enum lease_reply {
    REPLY_PRESENCE,
    REPLY_NOW,
    REPLY_LENGTH,
    REPLY_STATE,
    REPLY_EPOCH,
    REPLY_DOCUMENT, /* Empty if the gateway has this version. */
    REPLY_ITEMS,
    REPLY_ONLY_CHANGED,
    REPLY_ITEM_CHANGES,
    REPLY_ITEMS_REFUSE,
    REPLY_WINNERS_TOTAL,
    REPLY_WINNERS_OFFSET,
    REPLY_WINNERS_TAIL,
};

struct renewal {
    struct redis *redis;
    struct lease *lease;
    redis_done_cb *done;
    void *arg;

    struct sale *sale; /* The lease's, unless the first shard has sent a new one. */
    enum presence presence;
    int64_t length_ms, read_at_ms, clock_offset_ms;
    struct reading {
        struct renewal *renewal;
        struct shard_tag tag;
        enum sale_state state;
        int64_t epoch;
        struct stock_count *counts; /* NULL if none has changed. */
        struct items_read items;
    } readings[SALE_MAX_SHARDS];
    int reading_count;
    int rereads_left; /* How many more shards may be asked for all items because of their age. */
};

/* Adds new winners to the filter. A full filter is replaced by a larger, empty one; until that has caught up,
 * every buyer's purchase goes to Redis. */
static void follow_winners(struct lease_shard *shard, int64_t total_bytes, int64_t offset,
                           struct slice tail) {
    size_t count = (size_t)total_bytes / WINNER_BYTES;
    if (offset != shard->winners_bytes || count >= shard->winners.capacity) {
        bloom_reset(&shard->winners, 2 * count + MIN_WINNERS);
        shard->winners_bytes = 0;
    }
    if (offset == shard->winners_bytes) {
        for (size_t at = 0; at + WINNER_BYTES <= tail.len; at += WINNER_BYTES) {
            uint32_t hash;
            memcpy(&hash, tail.data + at, WINNER_BYTES);
            bloom_add(&shard->winners, hash);
        }
        shard->winners_bytes += (int64_t)tail.len;
    }
    shard->has_all_winners = shard->winners_bytes == total_bytes;
}

static void read_items(const redisReply *reply, const struct lease_shard *shard, struct reading *reading) {
    const struct renewal *renewal = reading->renewal;
    const struct sale *sale = renewal->sale;
    const redisReply *items = redis_reply_array(reply, REPLY_ITEMS);
    bool only_changed = redis_reply_integer(reply, REPLY_ONLY_CHANGED) == 1;
    reading->items =
        (struct items_read){.changes = redis_reply_integer(reply, REPLY_ITEM_CHANGES),
                            .all_read_us = only_changed ? shard->items.all_read_us : renewal->lease->sent_us,
                            .may_refuse = redis_reply_integer(reply, REPLY_ITEMS_REFUSE) == 1};
    if (only_changed && items->elements == 0) return;
    reading->counts = alloc_resize(NULL, sale->item_count, sizeof *reading->counts);
    if (only_changed) {
        memcpy(reading->counts, shard->counts, sale->item_count * sizeof *reading->counts);
        record_update_counts(items, sale, reading->counts);
    } else {
        record_read_counts(items, sale, reading->counts);
    }
}

static bool read_shard(const redisReply *reply, void *result) {
    struct reading *reading = result;
    struct renewal *renewal = reading->renewal;
    bool is_home = reading == renewal->readings;
    enum presence presence = presence_in_reply(reply, REPLY_PRESENCE);
    renewal->presence = is_home ? presence : presence_of_both(renewal->presence, presence);
    if (presence != PRESENCE_READY) return true;

    struct slice document = redis_reply_slice(reply, REPLY_DOCUMENT);
    struct error error;
    if (document.len > 0) renewal->sale = sale_load(document, &error);
    if (renewal->sale == NULL) return false;

    if (is_home) {
        renewal->read_at_ms = redis_reply_integer(reply, REPLY_NOW);
        renewal->clock_offset_ms = renewal->read_at_ms - clock_monotonic_us() / 1000;
    }
    renewal->length_ms = MIN(renewal->length_ms, redis_reply_integer(reply, REPLY_LENGTH));
    reading->state = (enum sale_state)(redis_reply_integer(reply, REPLY_STATE) % SALE_STATE_COUNT);
    reading->epoch = redis_reply_integer(reply, REPLY_EPOCH);
    struct lease_shard *shard = renewal->lease->shards[reading - renewal->readings];
    read_items(reply, shard, reading);
    follow_winners(shard, redis_reply_integer(reply, REPLY_WINNERS_TOTAL),
                   redis_reply_integer(reply, REPLY_WINNERS_OFFSET),
                   redis_reply_slice(reply, REPLY_WINNERS_TAIL));
    return true;
}

/* Shards that are due to be read whole take turns for a while, or Redis would stall for all at once. */
static bool may_follow_changes(struct renewal *renewal, const struct lease_shard *shard) {
    if (renewal->sale != renewal->lease->sale || shard->counts == NULL) return false;
    int64_t age_ms = (renewal->lease->sent_us - shard->items.all_read_us) / 1000;
    return age_ms < TRUST_CHANGES_MS || (age_ms < 2 * TRUST_CHANGES_MS && renewal->rereads_left-- <= 0);
}

static void ask_shard(struct renewal *renewal, int64_t known_version, struct redis_group *group) {
    struct lease *lease = renewal->lease;
    int index = renewal->reading_count++;
    if (lease->shards[index] == NULL) lease->shards[index] = alloc_zeroed(1, sizeof(struct lease_shard));
    const struct lease_shard *shard = lease->shards[index];
    struct reading *reading = &renewal->readings[index];
    *reading = (struct reading){.renewal = renewal};
    reading->tag = renewal->sale == lease->sale && shard->tag.text[0] != '\0'
                       ? shard->tag
                       : shard_tag(lease->sale_id, index == SHARD_HOME ? 1 : renewal->sale->shards, index);

    struct redis_call *command = stock_script(&script, reading->tag.text);
    const int64_t arguments[] = {[KNOWN_EPOCH] = shard->epoch,
                                 [KNOWN_VERSION] = known_version,
                                 [KNOWN_ITEM_CHANGES] =
                                     may_follow_changes(renewal, shard) ? shard->items.changes : -1,
                                 [KNOWN_ITEMS_REFUSE] = shard->items.may_refuse,
                                 [KNOWN_WINNERS_BYTES] = shard->winners_bytes,
                                 [WANTS_WINNERS] = lease->wants_winners};
    for (size_t i = 0; i < LEASE_ARGUMENTS; i++) redis_call_add_integer(command, arguments[i]);
    redis_group_request(group, renewal->redis, command, read_shard, reading);
}

static void adopt_shard(struct lease_shard *shard, struct reading *reading) {
    shard->tag = reading->tag;
    shard->state = reading->state;
    shard->epoch = reading->epoch;
    shard->items = reading->items;
    if (reading->counts == NULL) return;
    free(shard->counts);
    shard->counts = reading->counts;
    reading->counts = NULL;
}

static void add_up_shards(struct lease *lease) {
    size_t item_count = lease->sale->item_count;
    memcpy(lease->counts, lease->shards[SHARD_HOME]->counts, item_count * sizeof *lease->counts);
    for (int index = 1; index < lease->sale->shards; index++) {
        struct stock_count *counts = lease->shards[index]->counts;
        for (size_t i = 0; i < item_count; i++) {
            counts[i].stock = lease->counts[i].stock; /* This shard may lack a new item yet. */
            record_add_count(&lease->counts[i], &counts[i]);
        }
    }
}

static void adopt(struct lease *lease, struct renewal *renewal) {
    lease->presence = renewal->presence;
    lease->read_us = lease->sent_us;
    if (lease->presence != PRESENCE_READY) {
        lease->until_us = lease->sent_us + (lease->presence == PRESENCE_ABSENT ? 0 : UNREADY_LEASE_US);
        return;
    }
    if (renewal->sale != lease->sale) {
        sale_free(lease->sale);
        lease->sale = renewal->sale;
        lease->counts = alloc_resize(lease->counts, lease->sale->item_count, sizeof *lease->counts);
    }
    /* From the sending, less the 1 ms that Redis rounds off, so that this lease ends before Redis's. */
    lease->until_us = lease->sent_us + (renewal->length_ms - 1) * 1000;
    lease->read_at_ms = renewal->read_at_ms;
    lease->clock_offset_ms = renewal->clock_offset_ms;
    bool has_changed = false;
    for (int i = 0; i < renewal->reading_count; i++) {
        has_changed |= renewal->readings[i].counts != NULL;
        adopt_shard(lease->shards[i], &renewal->readings[i]);
    }
    if (has_changed) add_up_shards(lease);
}

static void on_all_read(bool ok, void *arg) {
    struct renewal *renewal = arg;
    if (ok) adopt(renewal->lease, renewal);
    if (renewal->sale != renewal->lease->sale) sale_free(renewal->sale);
    for (int i = 0; i < renewal->reading_count; i++) free(renewal->readings[i].counts);
    renewal->done(ok, renewal->arg);
    free(renewal);
}

static void on_home_read(bool ok, void *arg) {
    struct renewal *renewal = arg;
    if (!ok || renewal->presence != PRESENCE_READY || renewal->sale->shards == 1) {
        on_all_read(ok, renewal);
        return;
    }
    struct redis_group *group = redis_group_new(on_all_read, renewal);
    while (renewal->reading_count < renewal->sale->shards) ask_shard(renewal, NO_DOCUMENT, group);
}

void lease_renew(struct redis *redis, struct lease *lease, redis_done_cb *done, void *arg) {
    struct renewal *renewal = must(malloc(sizeof *renewal));
    *renewal = (struct renewal){redis,
                                lease,
                                done,
                                arg,
                                .sale = lease->sale,
                                .length_ms = STOCK_LEASE_MS,
                                .rereads_left = REREADS_AT_ONCE};
    lease->sent_us = clock_monotonic_us();
    ask_shard(renewal, lease->sale != NULL ? lease->sale->version : 0,
              redis_group_new(on_home_read, renewal));
}

static enum sale_state state_for(const struct lease_shard *shard, enum lane lane) {
    if (shard->state != SALE_EARLY) return shard->state;
    return lane == LANE_VIP ? SALE_OPEN : SALE_SCHEDULED;
}

enum reserve_outcome lease_refusal_in(enum sale_state state) {
    return state == SALE_SCHEDULED ? RESERVE_NOT_STARTED
           : state == SALE_PAUSED  ? RESERVE_PAUSED
                                   : RESERVE_ENDED;
}

bool lease_shows_open_draw(const struct lease *lease) {
    return lease->read_at_ms < lease->sale->draw.closes_at_ms;
}

bool lease_units_may_return(const struct stock_count *count) {
    return count->unpaid > 0 || count->line.keeps_units || count->quota_may_return;
}

static enum reserve_outcome sold_out(const struct stock_count *count) {
    return lease_units_may_return(count) ? RESERVE_SOLD_OUT_FOR_NOW : RESERVE_SOLD_OUT;
}

enum winner_answer lease_find_winner(const struct lease *lease, const struct order_id *buyer) {
    const struct lease_shard *shard = lease->shards[shard_of(buyer, lease->sale->shards)];
    if (bloom_may_contain(&shard->winners, record_winner_hash(buyer))) return WINNER_LIKELY;
    return shard->has_all_winners ? WINNER_NO : WINNER_UNKNOWN;
}

/* Only the buyer's own shard has promised to refuse, and only all shards together show an item sold out. */
bool lease_refuses(const struct lease *lease, const struct item *item, const struct order_id *buyer,
                   enum lane lane, bool may_wait, enum reserve_outcome *outcome) {
    const struct lease_shard *shard = lease->shards[shard_of(buyer, lease->sale->shards)];
    size_t index = (size_t)(item - lease->sale->items);
    enum sale_state state = state_for(shard, lane);
    const struct stock_count *count = &lease->counts[index];
    bool must_wait = lease_shows_open_draw(lease);
    bool would_wait = must_wait || (may_wait && lease->sale->max_waiting > 0);
    if (state == SALE_OPEN) {
        bool has_units =
            stock_on_sale(count) > 0 || (lease->sale->shards > 1 && shard->counts[index].spare > 0);
        bool has_room = !count->line.is_full || count->line.waiting < lease->sale->max_waiting;
        if ((has_units && !must_wait) || (would_wait && has_room)) return false;
    }
    if (!shard->has_all_winners || bloom_may_contain(&shard->winners, record_winner_hash(buyer)))
        return false;
    *outcome = state != SALE_OPEN ? lease_refusal_in(state)
               : would_wait       ? RESERVE_LINE_FULL
                                  : sold_out(count);
    return true;
}

/* In the order of the checks in lua/reserve.lua. */
bool lease_shows_excess(const struct lease *lease, const struct order *order, enum lane lane, bool may_wait,
                        enum reserve_outcome *outcome, size_t *line) {
    const struct sale *sale = lease->sale;
    bool is_cart = order_is_cart(order), is_draw_open = lease_shows_open_draw(lease);
    *line = 0;
    if (order->quantity == 1 ||
        state_for(lease->shards[shard_of(&order->id, sale->shards)], lane) != SALE_OPEN)
        return false;
    *outcome = is_cart && is_draw_open ? RESERVE_CART_IN_DRAW : RESERVE_SALE_LIMIT;
    if (*outcome == RESERVE_CART_IN_DRAW || exceeds_limit(order->quantity, sale->per_buyer_limit))
        return true;

    size_t line_count = order_line_count(order), first_short = line_count;
    struct quota_room room;
    if (sale->quota_count > 0) stock_count_room(sale, lease->counts, &room);
    for (; *line < line_count; ++*line) {
        struct order_line wanted = order_line(order, *line);
        const struct item *item = sale_find_item(sale, wanted.sku);
        int64_t on_sale = stock_on_sale(&lease->counts[item - sale->items]);
        *outcome = RESERVE_ITEM_LIMIT;
        if (exceeds_limit(wanted.quantity, item->per_buyer_limit)) return true;
        if (on_sale == 0) return false; /* That is for lease_refuses. */
        if (quota_room_allows(&room, item, on_sale) < wanted.quantity) first_short = MIN(first_short, *line);
        quota_room_take(&room, item, wanted.quantity);
    }
    *outcome = RESERVE_TOO_FEW_LEFT;
    *line = first_short;
    return first_short < line_count && !is_draw_open && (is_cart || !may_wait || sale->max_waiting == 0);
}

/* Redis promises only that a sold-out item stays so. "Too few left" therefore needs a read that is later than
 * the purchase. */
enum reserve_outcome lease_judge_shortage(const struct lease *lease, const struct order *order,
                                          int64_t came_us) {
    const struct item *item = sale_find_item(lease->sale, order->sku);
    if (lease->presence != PRESENCE_READY || item == NULL) return RESERVE_NOT_READY;
    const struct stock_count *count = &lease->counts[item - lease->sale->items];
    if (count->available == 0) return sold_out(count);
    bool is_read_since = lease->until_us - STOCK_LEASE_MS * 1000 >= came_us;
    return count->available < order->quantity && is_read_since ? RESERVE_TOO_FEW_LEFT
                                                               : RESERVE_SHARD_IS_SHORT;
}

bool lease_shows_misplaced_units(const struct lease *lease) {
    for (size_t i = 0; lease->sale->shards > 1 && i < lease->sale->item_count; i++) {
        if (lease->counts[i].spare != lease->counts[i].available) return true;
    }
    return false;
}

int64_t lease_now_ms(const struct lease *lease) {
    return clock_monotonic_us() / 1000 + lease->clock_offset_ms;
}

/* A lease is cut short at the sale's start but not at its end, so the end is checked here. */
enum sale_state lease_state_now(const struct lease *lease, enum lane lane) {
    int64_t ends_at_ms = lease->sale->ends_at_ms;
    if (ends_at_ms != TIME_NONE && lease_now_ms(lease) >= ends_at_ms) return SALE_ENDED;
    return state_for(lease->shards[SHARD_HOME], lane);
}

int64_t lease_backlog(const struct lease *lease) {
    int64_t queued = 0;
    for (size_t i = 0; i < lease->sale->item_count; i++) queued += lease->counts[i].queued;
    return queued;
}

void lease_clear(struct lease *lease) {
    sale_free(lease->sale);
    free(lease->counts);
    for (int i = 0; i < SALE_MAX_SHARDS && lease->shards[i] != NULL; i++) {
        free(lease->shards[i]->counts);
        bloom_free(&lease->shards[i]->winners);
        free(lease->shards[i]);
    }
}
