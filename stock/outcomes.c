#include "stock/outcomes.h"

#include "stock_lua.h"

REDIS_SCRIPT(script, outcomes_lua)

#define PROBLEM_NAME(constant, code, status) code,
const char *const outcome_names[] = {"accepted", "repeated", PURCHASE_PROBLEMS(PROBLEM_NAME) NULL};

void outcomes_add(struct redis *redis, const char *sale_id, const int64_t counts[OUTCOME_COUNT],
                  redis_done_cb *done, void *arg) {
    struct redis_call *command = stock_script_on(&script, sale_id, KEY_SALE);
    redis_call_add(command, SLICE("add"));
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        if (counts[outcome] == 0) continue;
        redis_call_add(command, slice_of(outcome_names[outcome]));
        redis_call_add_integer(command, counts[outcome]);
    }
    redis_request(redis, command, NULL, NULL, done, arg);
}

static bool read_totals(const redisReply *reply, void *result) {
    struct outcome_totals *totals = result;
    totals->now_ms = redis_reply_integer(reply, 0);
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        totals->counts[outcome] = redis_reply_integer(reply, 1 + outcome);
    return true;
}

void outcomes_read(struct redis *redis, const char *sale_id, struct outcome_totals *totals,
                   redis_done_cb *done, void *arg) {
    struct redis_call *command = stock_script_on(&script, sale_id, KEY_SALE);
    redis_call_add(command, SLICE("read"));
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        redis_call_add(command, slice_of(outcome_names[outcome]));
    redis_request(redis, command, read_totals, totals, done, arg);
}
