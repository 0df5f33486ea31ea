/* Turns many visits into few Redis calls, with no timer. The visits of one turn of the loop go out at its
 * end, or sooner if they are many, so that Redis works while the rest are read. Those that come while that
 * call is in flight go out together when it returns. A lone visit never waits. */
#pragma once

#include "gateway/visit.h"

struct batcher;

/* Starts a call for the visits in `batcher->flying`. Its callback must call batcher_land. */
typedef void batcher_send(struct batcher *batcher);

/* A last look at a visit that is about to go out. True if it has been answered instead. */
typedef bool batcher_screen(struct visit *visit, int64_t now_us);

/* Starts zeroed. */
struct batcher {
    struct visit_list waiting, flying;
    size_t waiting_count;
    size_t flying_count; /* At most STOCK_MAX_BATCH. */
    int64_t sent_us;
    batcher_send *send;
    batcher_screen *screen;
    struct timer *flush;
};

/* `send` and `screen`, which may be NULL, are the same on every call. A visit that has not gone out within a
 * purchase deadline gets 503. */
void batcher_add(struct batcher *batcher, batcher_send *send, batcher_screen *screen, struct visit *visit);

/* Moves the visits of the call that has returned to `landed`, which need not be initialised. */
void batcher_land(struct batcher *batcher, struct visit_list *landed);

void batcher_clear(struct batcher *batcher); /* It must be empty. */
