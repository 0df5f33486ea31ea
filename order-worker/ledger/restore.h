/* Rebuilding the ledger from what it once announced. Nothing here is announced again.
 *
 * Events come in no order, so the counts could pass the stock on the way. Orders are therefore written bare,
 * their sale is noted as unfinished, and it is recounted once all are in. */
#pragma once

#include "order-worker/ledger/sales.h"

enum restore_outcome {
    RESTORE_KNOWN,
    RESTORE_NEWER,    /* It is the ledger's state now. */
    RESTORE_CONFLICT, /* The ledger has another state under this version, and keeps it. */
};

struct restoration {
    struct announcement announcement;
    enum restore_outcome outcome;
};

/* From 1 up. This and ledger_note_unfinished fail rather than change a ledger that a worker is using. */
bool ledger_restore(struct ledger *ledger, struct restoration *restorations, size_t count);

bool ledger_note_unfinished(struct ledger *ledger, const char *sale_id);
bool ledger_note_finished(struct ledger *ledger, const char *sale_id);

/* Replaces `sale_id` with the next unfinished one, or with "". */
bool ledger_next_unfinished(struct ledger *ledger, char sale_id[NAME_SIZE]);

enum recount_outcome { RECOUNT_DONE, RECOUNT_NO_SALE, RECOUNT_PASSES_STOCK };

/* Makes the sale's items and buyers anew from its orders. */
bool ledger_recount(struct ledger *ledger, const char *sale_id, enum recount_outcome *outcome);
