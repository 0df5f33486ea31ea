/* Keeps promise 1 of docs/architecture.md: held units never pass an item's stock, a quota or a buyer's
 * limits.
 *
 * Redis has checked both already, so a transaction normally adds its sums and lets the database's constraints
 * object. Only after one has objected, or for a late payment, does it lock first and decide one by one. */
#pragma once

#include "order-worker/ledger/orders/write_set.h"

/* Ends an operation on orders. Writes the orders, the outbox, the buyers' totals and last the items' and
 * quotas', so that the hottest rows are locked for the shortest time. Fails with DB_OVERFLOW if a total is
 * too high. */
void write_orders_and_totals(struct txn *txn, const struct write_set *set);

/* Locks and reads the buyers, items and quotas of those entries whose `sale` is set. */
struct capacity *capacity_lock(struct db *db, const struct entry *entries, size_t count);
void capacity_free(struct capacity *capacity); /* NULL is fine. */

/* Counts the units of all the order's lines as taken, or says why they do not fit. A waiting order takes only
 * of its buyer's limits. To release them, say how the order held them. */
enum order_reason capacity_take(struct capacity *capacity, const struct entry *entry);
void capacity_release(struct capacity *capacity, const struct entry *entry, enum holding holding);
