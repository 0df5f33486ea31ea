#include "order-worker/api/gathering.h"

#include "common/base/alloc.h"

#include <stdlib.h>

enum { WORTH_A_BATCH = 96, MAX_BATCH = 512, LONGEST_GATHERING_MS = 50 };

struct gathering {
    batch_cb *on_batch;
    struct task *first, *last;
    size_t count;
    size_t open_batches; /* Those that have been sent and have not ended. */
    struct timer *timer;
};

static void send_batch(void *arg) {
    struct gathering *gathering = arg;
    timer_cancel(gathering->timer);
    gathering->count = 0;
    gathering->open_batches++;
    gathering->on_batch(gathering->first);
}

struct gathering *gathering_new(struct loop *loop, batch_cb *on_batch) {
    struct gathering *gathering = alloc_zeroed(1, sizeof *gathering);
    gathering->on_batch = on_batch;
    gathering->timer = timer_new(loop, send_batch, gathering);
    return gathering;
}

void gathering_add(struct gathering *gathering, struct task *payment) {
    *(gathering->count == 0 ? &gathering->first : &gathering->last->next_in_batch) = payment;
    gathering->last = payment;
    size_t count = ++gathering->count;
    if (count == MAX_BATCH || (count == WORTH_A_BATCH && gathering->open_batches < 2)) {
        send_batch(gathering);
    } else if (count == 1 && gathering->open_batches == 0) {
        timer_set_end_of_turn(gathering->timer);
    } else if (count == 1) {
        timer_set(gathering->timer, LONGEST_GATHERING_MS);
    }
}

void gathering_end_batch(struct gathering *gathering) {
    gathering->open_batches--;
    if (gathering->count >= (gathering->open_batches == 0 ? 1 : WORTH_A_BATCH)) send_batch(gathering);
}

void gathering_free(struct gathering *gathering) {
    timer_free(gathering->timer);
    free(gathering);
}
