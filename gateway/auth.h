/* Buyers' tokens: JWTs signed with HS256. */
#pragma once

#include "common/buffer.h"
#include "proto/names.h"

struct auth; /* For one thread. */

/* `previous_secret` may be NULL. */
struct auth *auth_new(const char *secret, const char *previous_secret);
void auth_free(struct auth *auth);

/* The error says what is wrong with the token, and never repeats it. */
bool auth_verify(struct auth *auth, struct slice token, int64_t now_ms, char buyer[BUYER_SIZE],
                 struct error *error);

/* Appends a token for `buyer`. */
void auth_issue(struct auth *auth, struct slice buyer, int64_t expires_at_ms, struct buffer *out);
