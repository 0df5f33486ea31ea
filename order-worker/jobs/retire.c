/* Frees Redis of the sales that are over. Redis goes first: if the ledger then never hears, the sale only
 * counts as lost, and is loaded and retired once more. */
#include "common/clock.h"
#include "common/log.h"
#include "limiter/limiter.h"
#include "order-worker/config.h"
#include "order-worker/jobs/job.h"
#include "order-worker/ledger/residence.h"
#include "stock/apply.h"

static enum step step(struct links *links, void *state) {
    struct retirees *retirees = state;
    retirees->retention_seconds = worker_config.retention_seconds;
    bool is_done = ledger_list_retirees(links->ledger, retirees) || links_blame_ledger(links);
    for (struct retiree *at = retirees->each; is_done && at < retirees->each + retirees->count; at++) {
        is_done = links_reach_redis(links);
        if (!is_done || !LINKS_AWAIT(links, stock_drop_settled, at->sale, at->version)) continue;
        is_done = ledger_retire_sale(links->ledger, at) || links_blame_ledger(links);
        LINKS_AWAIT(links, limiter_forget, at->sale);
        log_info("sale is retired", "sale", at->sale);
    }
    return is_done ? STEP_IDLE : STEP_FAILED;
}

const struct job retire_job = {sizeof(struct retirees), .step = step, .idle_ms = 500, .wait = clock_sleep_ms};
