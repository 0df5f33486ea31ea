/* The base of stock/, which is all that Redis knows of sales: a sale's shards, and their keys.
 *
 * A sale may be split into shards, each with keys of its own, so that a cluster spreads it. A buyer belongs
 * to one shard, which keeps the checks of their limits and keys atomic. The first shard, the home, is tagged
 * by the sale's id alone, so a sale can be found before its number of shards is known.
 *
 * Every function in stock/ that takes a callback is asynchronous: the callback runs exactly once, later, on
 * the Redis client's loop. What the call fills in must live until then; all else is only borrowed. A call on
 * a sale of several shards may have changed some of them, even if it fails. */
#pragma once

#include "common/redis/client.h"
#include "proto/order.h"
#include "proto/sale.h"

#include <endian.h>

#define SHARD_HOME 0
#define STOCK_MAX_BATCH 256 /* Orders in one script call, during which Redis serves nobody else. */

/* The keys of a shard. record.h has the layouts of the records. */
enum stock_key {
    KEY_SALE,    /* Hash: the definition, the ready mark, the leases' end, and the workers' bookkeeping. */
    KEY_ITEMS,   /* Hash: an item record for each SKU. */
    KEY_ORDERS,  /* Hash: an order record for each order. */
    KEY_BUYERS,  /* Hash: a buyer record for each buyer who has more than one order. */
    KEY_WINNERS, /* String: WINNER_BYTES of the tag of each buyer who has an order, oldest first. */
    KEY_UNSENT,  /* Stream: the ids, time and lane of each batch that Kafka may not have yet. */
    KEY_LOCK,    /* String: the server's id, and the token of the worker that repairs the sale. */
    KEY_RECOUNT, /* Hash, only while damaged records are mended: see mend.h. */
    KEY_COUNT,
};

/* Whether Redis has a sale. */
enum presence {
    PRESENCE_ABSENT, /* Never loaded, evicted, or lost in whole or in part. */
    PRESENCE_CLOSED, /* There, but it may lack orders: its ready mark does not name this server. */
    PRESENCE_READY,
    PRESENCE_ARCHIVED, /* Only a tombstone is left. */
    PRESENCE_COUNT,
};

enum sale_state {
    SALE_OPEN,
    SALE_SCHEDULED,
    SALE_PAUSED,
    SALE_ENDED,
    SALE_EARLY, /* Open to VIPs, and scheduled for the others. */
    SALE_STATE_COUNT,
};

struct shard_tag {
    char text[NAME_SIZE + sizeof "/64/64/abc"];
};

/* The hash tag of a shard's keys, chosen so that a sale's slots lie evenly round a cluster. */
struct shard_tag shard_tag(const char *sale_id, int shards, int shard);

/* The shard of an order's buyer. Sorting ids also sorts them by shard. */
static inline int shard_of(const struct order_id *id, int shards) {
    uint32_t hash;
    memcpy(&hash, id->bytes + ORDER_ID_SALE_BYTES, sizeof hash);
    return (int)((uint64_t)be32toh(hash) * (uint64_t)shards >> 32);
}

/* The presence of two shards together. */
enum presence presence_of_both(enum presence a, enum presence b);
enum presence presence_in_reply(const redisReply *reply, size_t index);

/* Each starts a call: of a script with all of a shard's keys, or of a script or a plain command on one. */
struct redis_call *stock_script(const struct redis_script *script, const char *tag);
struct redis_call *stock_shard_script(const struct redis_script *script, const char *sale_id, int shards,
                                      int shard);
struct redis_call *stock_script_on(const struct redis_script *script, const char *tag, enum stock_key key);
struct redis_call *stock_command(const char *name, const char *tag, enum stock_key key);
