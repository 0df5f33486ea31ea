#include "stock/lock.h"

#include "common/crypto.h"
#include "common/metrics.h"
#include "stock/keys.h"
#include "stock_lua.h"

#include <inttypes.h>
#include <stdio.h>

REDIS_SCRIPT(script, lock_lua)

enum { RENEW_MS = LOCK_MS / 5 };

METRIC(contended, "seckill_lock_contended_total", "Attempts to lock a sale that another held.",
       METRIC_COUNTER, .label = NULL)

static struct redis_call *call_of(const struct sale_lock *lock, const char *verb, int64_t number) {
    struct redis_call *command = stock_script(&script, lock->sale);
    redis_call_add(command, slice_of(verb));
    redis_call_add(command, slice_of(lock->token));
    redis_call_add_integer(command, number);
    return command;
}

static void on_watchdog(void *arg) {
    struct sale_lock *lock = arg;
    redis_request(lock->redis, call_of(lock, "renew", LOCK_MS), NULL, NULL, NULL, NULL);
    timer_set(lock->watchdog, RENEW_MS);
}

static bool read_outcome(const redisReply *reply, void *result) {
    struct sale_lock *lock = result;
    lock->is_done = redis_reply_integer(reply, 0) == 1;
    lock->presence = (enum presence)(redis_reply_integer(reply, 1) % PRESENCE_COUNT);
    return true;
}

static bool read_taken(const redisReply *reply, void *result) {
    struct sale_lock *lock = result;
    read_outcome(reply, lock);
    if (lock->is_done) {
        lock->watchdog = timer_new(redis_loop(lock->redis), on_watchdog, lock);
        timer_set(lock->watchdog, RENEW_MS);
    } else {
        metric_add(&contended, 0, 1);
    }
    return true;
}

void lock_take(struct redis *redis, struct sale_lock *lock, const char *sale_id, redis_done_cb *done,
               void *arg) {
    uint64_t random;
    crypto_random(&random, sizeof random);
    *lock = (struct sale_lock){.redis = redis};
    slice_copy(slice_of(sale_id), lock->sale, sizeof lock->sale);
    snprintf(lock->token, sizeof lock->token, ":%016" PRIx64, random);
    redis_request(redis, call_of(lock, "take", LOCK_MS), read_taken, lock, done, arg);
}

void lock_close_sale(struct redis *redis, struct sale_lock *lock, redis_done_cb *done, void *arg) {
    redis_request(redis, call_of(lock, "close", 0), read_outcome, lock, done, arg);
}

void lock_open_sale(struct redis *redis, struct sale_lock *lock, int64_t rejected, redis_done_cb *done,
                    void *arg) {
    redis_request(redis, call_of(lock, "open", rejected), read_outcome, lock, done, arg);
}

void lock_release(struct redis *redis, struct sale_lock *lock, redis_done_cb *done, void *arg) {
    timer_free(lock->watchdog);
    lock->watchdog = NULL;
    redis_request(redis, call_of(lock, "release", 0), NULL, NULL, done, arg);
}
