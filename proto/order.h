/* An order and its payments, and their JSON. transition.h has the changes that an order can go through. The
 * enums' values are stored (see packed.h), so add only to their ends. */
#pragma once

#include "common/base/buffer.h"
#include "proto/order_id.h"
#include "proto/values.h"

#define ORDER_MAX_QUANTITY 1000000000
#define ORDER_MAX_WAITING_QUANTITY 1000 /* Redis counts the waiting orders of each quantity. */
#define ORDER_MAX_PAYMENTS 100
#define PAYMENT_ID_SIZE 256
#define AMOUNT_NONE INT64_C(-1)
#define PLACE_NONE 0
#define PLACE_MAX ((INT64_C(1) << 48) - 1) /* What a packed order holds. */

/* X(constant, name, which of the item's counts has the units of an order in this status). Lua and SQL get the
 * last as data. A refund may also put the units back on sale, which clears the order's `holds_units`. */
#define ORDER_STATUSES(X)                                                                                    \
    X(QUEUED, "queued", HOLDING_UNPAID)                                                                      \
    X(PENDING_PAYMENT, "pending_payment", HOLDING_UNPAID)                                                    \
    X(REJECTED, "rejected", HOLDING_NOTHING)                                                                 \
    X(PAID, "paid", HOLDING_PAID)                                                                            \
    X(EXPIRED, "expired", HOLDING_NOTHING)                                                                   \
    X(CANCELLED, "cancelled", HOLDING_NOTHING)                                                               \
    X(REFUNDED, "refunded", HOLDING_PAID)                                                                    \
    X(WAITING, "waiting", HOLDING_WAITING)                                                                   \
    X(UNSERVED, "unserved", HOLDING_NOTHING)

#define STATUS_CONSTANT(constant, name, holding) ORDER_##constant,
enum order_status { ORDER_STATUSES(STATUS_CONSTANT) ORDER_STATUS_COUNT };

/* Why the ledger rejected an order. */
enum order_reason { REASON_NONE, REASON_SOLD_OUT, REASON_LIMIT_REACHED, REASON_COUNT };

/* Which of its item's counts an order's units are in. A waiting order has none of the item's units yet, but
 * counts toward its buyer's limits like the others. */
enum holding { HOLDING_NOTHING, HOLDING_UNPAID, HOLDING_PAID, HOLDING_WAITING, HOLDING_COUNT };

/* An entry's tier in a draw. See order_shown_tier. */
enum tier { TIER_NONE, TIER_VIP, TIER_ORDINARY, TIER_COUNT };
#define NO_SHOWN_TIER (-1)

enum payment_status { PAYMENT_ACCEPTED, PAYMENT_REFUND_DUE, PAYMENT_REFUNDED, PAYMENT_STATUS_COUNT };

/* Indexed by the enums, and NULL-terminated. REASON_NONE has the empty name. */
extern const char *const order_status_names[];
extern const char *const order_reason_names[];
extern const char *const payment_status_names[];

struct payment {
    char id[PAYMENT_ID_SIZE];
    enum payment_status status;
    int64_t amount; /* As the shop reported it, or AMOUNT_NONE. */
    int64_t at_ms;
};

struct order {
    struct order_id id;
    enum order_status status;
    enum order_reason reason;
    bool holds_units;
    bool is_given_up; /* Its buyer cancelled it as a hold, in a sale with `max_abandoned`. */
    enum tier tier;   /* The orders that have one are the draw's list, and have a ticket. */
    int64_t place;    /* In its item's line, or PLACE_NONE. */
    int64_t version;  /* 0 until the ledger has written it: it is then queued, or waiting. */
    int64_t quantity, amount;
    int64_t created_at_ms, updated_at_ms, pay_by_ms;
    struct payment *payments; /* Owned: see order_clear. */
    size_t payment_count;
    char currency[CURRENCY_SIZE];
    char sale[NAME_SIZE];
    char sku[NAME_SIZE];
    char buyer[BUYER_SIZE];
};

struct order_version {
    struct order_id id;
    int64_t version;
};

/* Resets all but what was bought and by whom. It does not free payments. */
void order_set_queued(struct order *order, int64_t created_at_ms);

/* Turns a queued order into an entry: one that waits in its item's line. */
void order_set_waiting(struct order *order, enum tier tier);

/* A deep copy: clear `to` afterwards. */
void order_copy(struct order *to, const struct order *from);

bool order_equals(const struct order *a, const struct order *b);

/* Frees the payments. */
void order_clear(struct order *order);

/* Clears each order and frees the array, which may be NULL. */
void orders_free(struct order *orders, size_t count);

enum holding order_status_holding(enum order_status status);
bool order_status_holds_units(enum order_status status);
enum holding order_holding(const struct order *order);

/* The tier as the API and the draw's list have it: 0 for a VIP, else 1; or NO_SHOWN_TIER. */
static inline int64_t order_shown_tier(const struct order *order) {
    return (int64_t)order->tier - TIER_VIP;
}

bool order_was_served(const struct order *order);   /* It waited, and its turn came. */
bool order_is_abandoned(const struct order *order); /* It counts toward `max_abandoned`. */

/* Whether the transitions could have led a written order to this state. */
bool order_is_coherent(const struct order *order);

struct payment *order_find_payment(const struct order *order, const char *payment_id);
struct payment *order_add_payment(struct order *order); /* Zeroed. */

/* These write members into a JSON object that is open. */
void order_write_purchase(const struct order *order, struct buffer *out); /* The members that never change. */
void order_write(const struct order *order, struct buffer *out);
void payment_write(const struct payment *payment, struct buffer *out);
void orders_write(const struct order *orders, size_t count, struct buffer *out); /* As "orders". */

/* Write the payments into a JSON array that is open, or read them from such an array's text. */
void order_write_payments(const struct order *order, struct buffer *out);
bool order_read_payments(struct order *order, struct slice text, struct error *error);

/* Appends the order as a JSON document. */
void order_write_document(const struct order *order, struct buffer *out);

/* Reads what order_write_purchase wrote, as a queued order. */
bool order_read_purchase(const struct json_object *object, struct order *order);

bool order_read_tier(const struct json_object *object, struct order *order);

/* Reads what order_write wrote of an order in the ledger. Start `order` zeroed, and clear it afterwards, even
 * on failure. */
bool order_read(const struct json_object *object, struct order *order);
