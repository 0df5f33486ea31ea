#include "common/redis/request.h"

#include "common/alloc.h"
#include "common/log.h"

#include <stdlib.h>

struct request {
    redis_reader *read;
    void *result;
    redis_done_cb *done;
    void *arg;
};

static void on_reply(enum call_status status, const redisReply *reply, void *arg) {
    struct request call = *(struct request *)arg;
    free(arg);
    bool ok = status == CALL_ANSWERED && reply->type != REDIS_REPLY_NIL;
    if (ok && call.read != NULL && !call.read(reply, call.result)) {
        log_error("redis holds a record that cannot be read");
        ok = false;
    }
    if (call.done != NULL) call.done(ok, call.arg);
}

void redis_request(struct redis *redis, struct redis_call *command, redis_reader *read, void *result,
                   redis_done_cb *done, void *arg) {
    struct request *call = must(malloc(sizeof *call));
    *call = (struct request){read, result, done, arg};
    redis_send(redis, command, on_reply, call);
}
