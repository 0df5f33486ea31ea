/* How far the work on a draw has come: the `draws` table. Each step is one transaction or several, which any
 * worker can take up where another has died. */
#pragma once

#include "order-worker/ledger/pg/db.h"
#include "proto/sale.h"

enum draw_step {
    DRAW_STEP_OPEN,   /* Entries join and leave the list. */
    DRAW_STEP_SEALED, /* The list cannot change, and is to be stored and hashed. */
    DRAW_STEP_CLOSED, /* The shop is to send the beacon's value. */
    DRAW_STEP_DRAWN,  /* The entries are to be ranked. */
    DRAW_STEP_RANKED, /* The orders are being given their places. */
    DRAW_STEP_PLACED, /* The sale has an ordinary waiting list from here on, like one with no draw. */
};
extern const char *const draw_step_names[];

/* Reads the step, and keeps the draw from being sealed or finished until the transaction ends. Take these
 * locks after those on orders, and in the order of the sales' ids. */
enum draw_step draw_step_hold(struct db *db, const char *sale_id);

/* Waits for the transactions that hold the step, and keeps out others until this one ends. */
void draw_step_exclude_entries(struct db *db, const char *sale_id);

/* Does nothing unless the draw is at `from`. */
void draw_step_move(struct db *db, const char *sale_id, enum draw_step from, enum draw_step to);

/* Forgets all work on the sale's draw, if it ever had one, and starts from what the sale has published. The
 * list and the ranking follow from that and the orders. */
void draw_step_restart(struct db *db, const struct sale *sale);
