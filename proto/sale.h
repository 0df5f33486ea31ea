/* A sale: the shop's definition, and what the ledger adds to it. */
#pragma once

#include "common/base/buffer.h"
#include "common/redis/pools.h"
#include "proto/draw.h"
#include "proto/eligibility.h"
#include "proto/order_id.h"
#include "proto/problem.h"
#include "proto/rule.h"
#include "proto/values.h"

#define SALE_FORMAT 1
#define SALE_MAX_ITEMS 1000
#define SALE_MAX_QUOTAS 200
#define ITEM_MAX_QUOTAS 8
#define SALE_MAX_RULES 8
#define SALE_MAX_SHARDS 64
#define SALE_MAX_UNITS INT64_C(1000000000000)
#define SALE_MAX_BYTES (7 << 20) /* Of its JSON, so that its event fits in a message. */
#define MAX_PAYMENT_DAYS 30
#define SALE_DEFAULT_MAX_ABANDONED 5
#define UNLIMITED 0 /* As a per-buyer limit, `max_unpaid` or `max_abandoned`. */

static inline bool exceeds_limit(int64_t units, int64_t limit) {
    return limit != UNLIMITED && units > limit;
}

struct item {
    char sku[SKU_SIZE];
    const char *name, *image_url; /* Or NULL. */
    int64_t price, stock, per_buyer_limit;
    bool has_null_stock; /* Only its quotas limit it, and `stock` is SALE_MAX_UNITS. */
    uint8_t quota_count, quotas[ITEM_MAX_QUOTAS]; /* Their positions among the sale's. */
    char *metadata;
};

/* Capacity that items share. See quota.h. */
struct quota {
    char id[NAME_SIZE];
    int64_t stock;
    const struct item **items; /* In the shop's order. */
    size_t item_count;
};

enum late_payment { LATE_PAYMENT_ACCEPT, LATE_PAYMENT_REFUND };
enum free_orders { FREE_ORDERS_HOLD, FREE_ORDERS_CONFIRM };
enum sale_entry { ENTRY_OPEN, ENTRY_TOKEN, ENTRY_DRAW };

extern const char *const late_payment_names[];
extern const char *const free_orders_names[];
extern const char *const entry_names[];

/* In a sale that has `vip`, VIPs' purchases have batches, a topic and a consumer group of their own, so that
 * they never wait behind the others. The values are stored in Redis. */
enum lane { LANE_ORDINARY, LANE_VIP, LANE_COUNT };

struct vip_terms {
    bool is_offered; /* If not, the rest is 0. */
    int64_t early_seconds;
    double reserved_share;
};

struct sale {
    /* Set by the ledger. */
    char id[NAME_SIZE];
    int64_t version, updated_at_ms;
    bool paused, archived;
    struct salt salt;

    /* The shop's definition. */
    const char *name; /* Or NULL. */
    char currency[CURRENCY_SIZE];
    int64_t starts_at_ms, ends_at_ms; /* Or TIME_NONE. */
    int64_t per_buyer_limit, payment_seconds, max_lines;
    enum late_payment late_payment;
    enum free_orders free_orders;
    bool show_remaining;
    enum sale_entry entry;
    int64_t token_seconds;
    struct draw draw;
    int64_t max_waiting; /* For each item. 0 is no line. */
    int64_t max_unpaid, max_abandoned;
    struct eligibility eligible;
    struct vip_terms vip;
    int shards;
    char redis_pool[REDIS_POOL_NAME_SIZE]; /* Empty for the default one. */
    struct item *items;                    /* In the shop's order. */
    size_t item_count;
    struct quota *quotas;
    size_t quota_count;
    struct rule rules[SALE_MAX_RULES];
    size_t rule_count;
    char *metadata;

    const struct item **by_sku;
    cJSON *document; /* Owns the strings that `name` and the items point to. */
};

/* The ledger's counts, for the merchant. */
struct sale_counts {
    int64_t buyers;
    struct item_counts {
        int64_t held, paid, waiting, serving;
        int64_t refunded;    /* Those of `paid` whose orders are refunded. */
    } items[SALE_MAX_ITEMS]; /* In the order of the sale's items. */
};

/* Reads a definition from the shop. The ledger's fields are left zero, but for `paused` and `archived`, which
 * say what the shop sent. NULL on error. */
struct sale *sale_parse(struct slice text, struct error *error);

/* The same for a PATCH: `stored` with the members that `text` gives. Those of `vip`, `draw` and
 * `eligible` are merged too, as are items with the same `sku` and quotas with the same `id`; other items and
 * quotas are added at the end. */
struct sale *sale_parse_patch(const struct sale *stored, struct slice text, struct error *error);

/* Whether `next`, from either of those, may replace `stored`, which is NULL for a new sale. */
bool sale_change_check(const struct sale *stored, const struct sale *next, int64_t now_ms,
                       struct problem *problem);

/* Gives `next` what it keeps of the sale that it replaces, which is NULL for a new one. */
void sale_change_carry_over(const struct sale *stored, struct sale *next);

/* Whether `next` lets a buyer hold fewer units than `stored`, in the sale or of an item. */
bool sale_change_lowers_limits(const struct sale *stored, const struct sale *next);

/* The whole sale as PostgreSQL, the outbox and Redis keep it: JSON with a format version. */
void sale_store(const struct sale *sale, struct buffer *out);
struct sale *sale_load(struct slice text, struct error *error);

/* Reads the sale in an event. It owns `event` from then on, even on failure. */
struct sale *sale_from_event(cJSON *event, struct error *error);

void sale_free(struct sale *sale); /* NULL is fine. */

const struct item *sale_find_item(const struct sale *sale, const char *sku);
int64_t sale_vip_start_ms(const struct sale *sale);                   /* TIME_NONE if `starts_at` is. */
bool sale_is_over(const struct sale *sale, int64_t now_ms);           /* It has ended, or is archived. */
bool sale_same_placement(const struct sale *a, const struct sale *b); /* The same pool and shards. */
int64_t sale_default_max_waiting(const struct sale *sale); /* It depends on `entry` and `shards`. */
bool sale_has_default_rules(const struct sale *sale);
bool sale_same_definition(const struct sale *a, const struct sale *b);

/* These write members into a JSON object that is open. `counts` may be NULL. */
void sale_write(const struct sale *sale, const struct sale_counts *counts, struct buffer *out);
void sale_write_secrets(const struct sale *sale, struct buffer *out); /* Its salt, and its draw's secret. */
void sale_write_terms(const struct sale *sale, struct buffer *out);   /* What buyers may see of the sale. */
void item_write_terms(const struct item *item, struct buffer *out);
void item_write_stock(const struct item *item, struct buffer *out);
