/* Every change to an order. Each raises its version by one and returns the event that announces it; a call
 * that changes nothing returns EVENT_NONE. Time is an argument. */
#pragma once

#include "proto/event.h"

bool order_may_become(enum order_status from, enum order_status to);

/* The ledger writes a new order. If there is a `reason`, it is rejected. Otherwise an entry goes on waiting,
 * with any place that it has been given, and a purchase is payable for `payment_seconds`. */
enum event_type order_admit(struct order *order, enum order_reason reason, int64_t payment_seconds,
                            int64_t now_ms);

/* A waiting order gets its place later than it was written; its turn comes; or its sale ends first. */
enum event_type order_rank(struct order *order, int64_t place, int64_t now_ms);
enum event_type order_serve(struct order *order, int64_t payment_seconds, int64_t now_ms);
enum event_type order_turn_away(struct order *order, int64_t now_ms);

enum event_type order_expire(struct order *order, int64_t now_ms);
enum event_type order_cancel(struct order *order, int64_t now_ms);

/* Cancels the order and, if it awaited payment, counts it as abandoned. */
enum event_type order_give_up(struct order *order, int64_t now_ms);

/* Records a payment, unless its id is known. `may_revive` says whether an expired order may take its units
 * again. The order must have fewer than ORDER_MAX_PAYMENTS. */
enum event_type order_pay(struct order *order, const char *payment_id, int64_t amount, bool may_revive,
                          int64_t now_ms);

/* Refunds `payment`, one of the order's. `restock` puts the units back on sale if this is the payment that
 * bought them, even if an earlier call has refunded it. It may move within the order's payments. */
enum event_type order_refund(struct order *order, struct payment *payment, bool restock, int64_t now_ms);
