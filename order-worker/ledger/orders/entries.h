/* How orders join and leave a line. Call these after locking the orders, and before locking any buyer. They
 * look only at waiting orders whose `sale` is set, so they cost other orders nothing. */
#pragma once

#include "order-worker/ledger/orders/write_set.h"

/* Sets each entry's `is_draw_open`, which stays true or false until the transaction ends, and prepares the
 * new orders to be written. One that is too late for its draw loses its ticket. Each gets the next place in
 * its item's line, unless a draw is still to decide the places before it. */
void line_prepare_entries(struct db *db, struct entry *entries, size_t count);

/* Call before cancelling an order, if the cancel was asked for before the close. It takes the order off the
 * draw's list, unless that has been sealed since. */
void line_leave_open_draw(struct entry *entry);

/* Gives these orders of one sale the next places in their items' lines, in the order of their creation. It
 * sorts `entries`, and sets `places` to match. */
void line_take_places(struct db *db, struct entry **entries, size_t count, int64_t *places);

/* Whether free units that the order would need fit one that waits. Call it after capacity_lock. */
bool line_keeps_units_from(struct db *db, const struct order *order);
