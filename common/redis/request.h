/* The shape that most calls share: send, read the reply into the caller's memory, report. */
#pragma once

#include "common/redis/client.h"

/* Not `ok`: Redis gave no usable answer, and a change may or may not have happened. */
typedef void redis_done_cb(bool ok, void *arg);

/* False if the reply is damaged. */
typedef bool redis_reader(const redisReply *reply, void *result);

/* `read` and `done` may be NULL. A script declines by returning nil, which is not `ok`. */
void redis_request(struct redis *redis, struct redis_call *command, redis_reader *read, void *result,
                   redis_done_cb *done, void *arg);
