/* The keys of a sale. lua/records.lua says what each holds. */
#pragma once

#include "common/redis/call.h"

enum stock_key { KEY_SALE, KEY_ITEMS, KEY_ORDERS, KEY_BUYERS, KEY_WINNERS, KEY_UNSENT, KEY_LOCK, KEY_COUNT };

/* A script call with all of the sale's keys. */
struct redis_call *stock_script(const struct redis_script *script, const char *sale_id);

/* A plain command on one of them. */
struct redis_call *stock_command(const char *name, const char *sale_id, enum stock_key key);
