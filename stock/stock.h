/* What calls into `stock` that take a callback have in common. Each is asynchronous: its callback runs
 * exactly once, later, on the loop of the Redis client. What it is to fill in must live until then; all else
 * is only borrowed. */
#pragma once

#include "common/redis/client.h"
#include "proto/order.h"

/* The most orders in one script call. Redis serves nobody else meanwhile, and gains little from more. */
#define STOCK_MAX_BATCH 256

/* Not `ok`: Redis gave no usable answer, and a change may or may not have happened. */
typedef void stock_done_cb(bool ok, void *arg);
