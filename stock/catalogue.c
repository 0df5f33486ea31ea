#include "stock/catalogue.h"

#include "common/log.h"
#include "stock_lua.h"

#include <assert.h>

REDIS_SCRIPT(script, catalogue_lua)

#define TAG "-catalogue" /* No sale can have this id. */

static struct redis_call *call_of(const char *verb, const char *const *arguments, size_t count) {
    assert(count <= CATALOGUE_MAX_IDS);
    struct redis_call *command = redis_call_script(&script);
    redis_call_add_key(command, TAG, "filter");
    redis_call_add_key(command, TAG, "wanted");
    redis_call_add_key(command, TAG, "misses");
    redis_call_add(command, slice_of(verb));
    for (size_t i = 0; i < count; i++) redis_call_add(command, slice_of(arguments[i]));
    return command;
}

static bool read_answer(const redisReply *reply, void *answer) {
    *(enum catalogue_answer *)answer =
        (enum catalogue_answer)(redis_reply_integer(reply, 0) % CATALOGUE_ANSWER_COUNT);
    return true;
}

void catalogue_ask(struct redis *redis, const char *sale_id, enum catalogue_answer *answer,
                   redis_done_cb *done, void *arg) {
    redis_request(redis, call_of("ask", &sale_id, 1), read_answer, answer, done, arg);
}

void catalogue_add(struct redis *redis, const char *const *sale_ids, size_t count, redis_done_cb *done,
                   void *arg) {
    redis_request(redis, call_of("add", sale_ids, count), NULL, NULL, done, arg);
}

void catalogue_want(struct redis *redis, const char *const *sale_ids, size_t count, redis_done_cb *done,
                    void *arg) {
    redis_request(redis, call_of("want", sale_ids, count), NULL, NULL, done, arg);
}

static bool read_work(const redisReply *reply, void *result) {
    struct catalogue_work *work = result;
    const redisReply *due = redis_reply_array(reply, 1);
    work->count = 0;
    for (size_t i = 0; i < due->elements && i < CATALOGUE_MAX_IDS; i++) {
        work->count += slice_copy(redis_reply_slice(due, i), work->wanted[work->count], NAME_SIZE);
    }
    return slice_copy(redis_reply_slice(reply, 0), work->birth, sizeof work->birth);
}

void catalogue_poll(struct redis *redis, struct catalogue_work *work, size_t most, redis_done_cb *done,
                    void *arg) {
    struct redis_call *command = call_of("poll", NULL, 0);
    redis_call_add_integer(command, (int64_t)(most < CATALOGUE_MAX_IDS ? most : CATALOGUE_MAX_IDS));
    redis_request(redis, command, read_work, work, done, arg);
}

static bool read_policy(const redisReply *reply, void *unused) {
    (void)unused;
    struct slice policy = redis_reply_slice(reply, 0);
    if (policy.len > 0 && !slice_equals(policy, SLICE("noeviction"))) {
        log_warn("redis may evict a sale, which closes it for repair: set maxmemory-policy to noeviction");
    }
    return true;
}

void catalogue_seal(struct redis *redis, const char *birth, redis_done_cb *done, void *arg) {
    redis_request(redis, call_of("seal", &birth, 1), read_policy, NULL, done, arg);
}

void catalogue_settle(struct redis *redis, const char *sale_id, bool exists, redis_done_cb *done, void *arg) {
    redis_request(redis, call_of(exists ? "found" : "missed", &sale_id, 1), NULL, NULL, done, arg);
}
