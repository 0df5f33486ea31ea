/* Remembers facts until a time, in a fixed amount of memory. Any of them may be forgotten sooner, so it suits
 * what can be found out again. For one thread. */
#pragma once

#include "common/crypto.h"

struct memo;

/* Each fact takes 32 bytes, which are not touched until they are needed. */
struct memo *memo_new(size_t capacity);
void memo_free(struct memo *memo);

/* A fact is named by a digest, so strangers cannot choose where it goes. If there is no room, it takes the
 * place of the neighbour that would be forgotten first. Times are above 0, on any one clock. */
void memo_put(struct memo *memo, const uint8_t digest[SHA256_BYTES], int64_t until, int64_t value);
bool memo_get(const struct memo *memo, const uint8_t digest[SHA256_BYTES], int64_t now, int64_t *value);
