#include "limiter/limiter.h"

#include "common/alloc.h"
#include "limiter_lua.h"

#include <assert.h>
#include <stdio.h>

REDIS_SCRIPT(script, admit_lua)

/* A rule is known by its place among those of its scope, so its buckets outlive a change to its rate. */
static void add_keys_of_rule(struct redis_call *command, const char *sale_id, enum rule_scope scope,
                             unsigned place) {
    static const char *const generations[] = {"young", "old"};
    for (size_t generation = 0; generation < COUNT_OF(generations); generation++) {
        char name[48];
        snprintf(name, sizeof name, "bucket:%s:%u:%s", rule_scope_names[scope], place,
                 generations[generation]);
        redis_call_add_key(command, sale_id, name);
    }
}

static void add_keys(struct redis_call *command, const struct sale *sale) {
    unsigned places[SCOPE_COUNT] = {0};
    for (size_t i = 0; i < sale->rule_count; i++) {
        enum rule_scope scope = sale->rules[i].scope;
        add_keys_of_rule(command, sale->id, scope, places[scope]++);
    }
}

static void add_rule(struct redis_call *command, const struct rule *rule) {
    char rate[32];
    snprintf(rate, sizeof rate, "%.17g", rule->rate);
    redis_call_add(command, slice_of(rule_scope_names[rule->scope]));
    redis_call_add(command, slice_of(rate));
    redis_call_add_integer(command, rule->burst);
}

struct redis_call *limiter_call(const struct sale *sale, struct admission *const *admissions, size_t count) {
    assert(count > 0 && count <= LIMITER_MAX_BATCH);
    struct redis_call *command = redis_call_script(&script);
    add_keys(command, sale);
    bool needs_buyers = false;
    for (size_t i = 0; i < sale->rule_count; i++) {
        needs_buyers = needs_buyers || sale->rules[i].scope == SCOPE_BUYER;
        add_rule(command, &sale->rules[i]);
    }
    redis_call_add_integer(command, (int64_t)count);
    for (size_t i = 0; needs_buyers && i < count; i++) {
        redis_call_add(command, order_id_buyer_tag(admissions[i]->buyer));
    }
    return command;
}

void limiter_read(const redisReply *reply, struct admission *const *admissions, size_t count) {
    for (size_t i = 0; i < count; i++) admissions[i]->wait_ms = 0;
    for (size_t at = 0; at < reply->elements; at += 3) {
        size_t request = (size_t)redis_reply_integer(reply, at) - 1;
        assert(request < count);
        bool is_sale = slice_equals(redis_reply_slice(reply, at + 1), slice_of(rule_scope_names[SCOPE_SALE]));
        admissions[request]->refused_by = is_sale ? SCOPE_SALE : SCOPE_BUYER;
        admissions[request]->wait_ms = redis_reply_integer(reply, at + 2);
    }
}

void limiter_forget(struct redis *redis, const char *sale_id, redis_done_cb *done, void *arg) {
    struct redis_call *command = redis_call_command("UNLINK");
    for (enum rule_scope scope = 0; scope < SCOPE_COUNT; scope++) {
        for (unsigned place = 0; place < SALE_MAX_RULES; place++)
            add_keys_of_rule(command, sale_id, scope, place);
    }
    redis_request(redis, command, NULL, NULL, done, arg);
}
