/* Judges buyers' tokens: HS256 by the shop's secrets, others by a keyring, and then the claims. */
#pragma once

#include "gateway/login/claims.h"
#include "gateway/login/keyring.h"

struct auth; /* For one thread. */

struct auth_options {
    const char *secret, *previous_secret; /* The second may be NULL, or both if there is a keyring. */
    struct keyring *keyring; /* May be NULL. It must outlive the auth, as must the rules' text. */
    struct claim_rules rules;
};

struct auth *auth_new(const struct auth_options *options);
void auth_free(struct auth *auth);

/* The error says why a token is not good, and never repeats it. */
enum jwt_verdict auth_verify(struct auth *auth, struct slice token, int64_t now_ms, char buyer[BUYER_SIZE],
                             bool *is_vip, struct error *error);

/* Appends a token for `buyer`, signed with the secret, which there must be. */
void auth_issue(struct auth *auth, struct slice buyer, bool is_vip, int64_t expires_at_ms,
                struct buffer *out);
