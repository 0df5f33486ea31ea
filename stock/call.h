/* The shape that most calls in this folder share: send, read the reply into the caller's memory, report. */
#pragma once

#include "stock/stock.h"

/* False if the reply is damaged. */
typedef bool stock_reader(const redisReply *reply, void *result);

/* `read` and `done` may be NULL. */
void stock_send(struct redis *redis, struct redis_call *command, stock_reader *read, void *result,
                stock_done_cb *done, void *arg);
