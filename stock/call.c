#include "stock/call.h"

#include "common/alloc.h"
#include "common/log.h"

#include <stdlib.h>

struct stock_call {
    stock_reader *read;
    void *result;
    stock_done_cb *done;
    void *arg;
};

static void on_reply(enum call_status status, const redisReply *reply, void *arg) {
    struct stock_call call = *(struct stock_call *)arg;
    free(arg);
    bool ok = status == CALL_ANSWERED;
    if (ok && call.read != NULL && !call.read(reply, call.result)) {
        log_error("redis holds a record that cannot be read");
        ok = false;
    }
    if (call.done != NULL) call.done(ok, call.arg);
}

void stock_send(struct redis *redis, struct redis_call *command, stock_reader *read, void *result,
                stock_done_cb *done, void *arg) {
    struct stock_call *call = must(malloc(sizeof *call));
    *call = (struct stock_call){read, result, done, arg};
    redis_send(redis, command, on_reply, call);
}
