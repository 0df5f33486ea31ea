/* Expires the orders that were not paid in time. The outbox then returns their units to Redis. */
#include "common/clock.h"
#include "order-worker/jobs/job.h"
#include "order-worker/ledger/expiry.h"

static enum step step(struct links *links, void *state) {
    (void)state;
    size_t count;
    if (ledger_expire(links->ledger, &count)) return count == EXPIRY_BATCH ? STEP_BUSY : STEP_IDLE;
    links_blame_ledger(links);
    return STEP_FAILED;
}

const struct job expire_job = {.step = step, .idle_ms = 200, .wait = clock_sleep_ms};
