#include "limiter/limiter.h"

#include "common/alloc.h"
#include "limiter_lua.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

REDIS_SCRIPT(script, admit_lua)

struct admit_call {
    limiter_cb *done;
    void *arg;
    enum rule_scope scopes[SALE_MAX_RULES];
    size_t count;
    struct admission *admissions[];
};

static void on_reply(enum call_status status, const redisReply *reply, void *arg) {
    struct admit_call *call = arg;
    for (size_t at = 0; status == CALL_ANSWERED && at < reply->elements; at += 3) {
        size_t request = (size_t)redis_reply_integer(reply, at) - 1;
        size_t rule = (size_t)redis_reply_integer(reply, at + 1) - 1;
        assert(request < call->count && rule < SALE_MAX_RULES);
        call->admissions[request]->refused_by = call->scopes[rule];
        call->admissions[request]->wait_ms = redis_reply_integer(reply, at + 2);
    }
    call->done(status == CALL_ANSWERED, call->arg);
    free(call);
}

/* A rule is known by its place among those of its scope, so its buckets outlive a change to its rate. */
static void add_keys(struct redis_call *command, const struct sale *sale) {
    static const char *const generations[] = {"young", "old"};
    unsigned places[SCOPE_COUNT] = {0};
    for (size_t i = 0; i < sale->rule_count; i++) {
        enum rule_scope scope = sale->rules[i].scope;
        for (size_t generation = 0; generation < COUNT_OF(generations); generation++) {
            char name[48];
            snprintf(name, sizeof name, "bucket:%s:%u:%s", rule_scope_names[scope], places[scope],
                     generations[generation]);
            redis_call_add_key(command, sale->id, name);
        }
        places[scope]++;
    }
}

static void add_rule(struct redis_call *command, const struct rule *rule) {
    char rate[32];
    snprintf(rate, sizeof rate, "%.17g", rule->rate);
    redis_call_add(command, slice_of(rule_scope_names[rule->scope]));
    redis_call_add(command, slice_of(rate));
    redis_call_add_integer(command, rule->burst);
}

void limiter_admit(struct redis *redis, const struct sale *sale, struct admission *const *admissions,
                   size_t count, limiter_cb *done, void *arg) {
    assert(count > 0 && count <= LIMITER_MAX_BATCH);
    struct admit_call *call = must(malloc(sizeof *call + count * sizeof *admissions));
    *call = (struct admit_call){.done = done, .arg = arg, .count = count};

    struct redis_call *command = redis_call_script(&script, 2 * sale->rule_count);
    add_keys(command, sale);
    bool needs_buyers = false;
    for (size_t i = 0; i < sale->rule_count; i++) {
        call->scopes[i] = sale->rules[i].scope;
        needs_buyers = needs_buyers || sale->rules[i].scope == SCOPE_BUYER;
        add_rule(command, &sale->rules[i]);
    }
    redis_call_add_integer(command, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        call->admissions[i] = admissions[i];
        admissions[i]->wait_ms = 0;
        if (needs_buyers) redis_call_add(command, order_id_buyer_tag(admissions[i]->buyer));
    }
    redis_send(redis, command, on_reply, call);
}
