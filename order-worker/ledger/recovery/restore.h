/* Compares the ledger with the states that seckill_events and Redis have seen, and restores it from them.
 *
 * States come in any order, so the totals could pass the stock on the way. Orders are therefore written
 * without totals, their sale is noted as unfinished, and it is recounted once all are in. */
#pragma once

#include "order-worker/ledger/sales/sales.h"

enum restore_outcome {
    RESTORE_KNOWN,
    RESTORE_NEWER,    /* A restore makes it the ledger's state. */
    RESTORE_CONFLICT, /* The ledger has another state under this version, and keeps it. */
};

struct seen_state {
    struct announcement announcement;
    enum restore_outcome outcome;
};

enum state_source { SOURCE_EVENTS, SOURCE_REDIS };

enum on_loss {
    ON_LOSS_RESTORE, /* Write the newer state. Fails rather than change a ledger that a worker is using. */
    ON_LOSS_HOLD, /* Change no sale or order, but hold each sale with an outcome other than RESTORE_KNOWN. */
};

/* Compares one or more states with the ledger's, and sets their outcomes. A state that is restored from Redis
 * gets an event and a webhook. One from Kafka gets only a webhook, which may never have been sent. */
bool ledger_check_states(struct ledger *ledger, enum state_source source, enum on_loss on_loss,
                         struct seen_state *states, size_t count);

/* Notes every held sale as unfinished. */
bool ledger_note_held_unfinished(struct ledger *ledger);

/* Also releases the sale, if it is held. */
bool ledger_note_finished(struct ledger *ledger, const char *sale_id);

/* Replaces `sale_id` with the next unfinished one, or with "". */
bool ledger_next_unfinished(struct ledger *ledger, char sale_id[NAME_SIZE]);

enum recount_outcome { RECOUNT_DONE, RECOUNT_NO_SALE, RECOUNT_PASSES_STOCK };

/* Makes the sale's items, buyers and lines anew from its orders. */
bool ledger_recount(struct ledger *ledger, const char *sale_id, enum recount_outcome *outcome);
