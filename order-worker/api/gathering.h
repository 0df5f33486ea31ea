/* Gathers payments into batches, on the loop's thread.
 *
 * A transaction costs as much as dozens of the payments in it, and those of one item take turns anyway. So
 * the payments that arrive while a batch is being written make up the next, and a lone one never waits. They
 * go without it when they are many, or have waited long. */
#pragma once

#include "common/io/loop.h"
#include "order-worker/api/task.h"

/* Takes a batch, which is linked by `next_in_batch`. Call gathering_end_batch once it has been handled. */
typedef void batch_cb(struct task *first);

struct gathering *gathering_new(struct loop *loop, batch_cb *on_batch);
void gathering_add(struct gathering *gathering, struct task *payment);
void gathering_end_batch(struct gathering *gathering);
void gathering_free(struct gathering *gathering);
