/* Finds out who a buyer is, from the token that the shop's login gave them.
 *
 *     JWKS_URL ─► login.c's thread ─► key_store ─► keyring ─► verifier ─► login_identify
 *                                     (shared)     (each serving thread has its own of these) */
#pragma once

#include "proto/problem.h"
#include "proto/values.h"

/* For the main thread, before the first login_new and after the last login_free. `on_started` is posted to
 * `loop` once there is a key or a secret to verify tokens with, and any first fetch of keys has ended. */
void login_start(struct loop *loop, loop_cb *on_started, void *arg);
void login_stop(void);

struct login *login_new(void); /* For one thread. */
void login_free(struct login *login);

/* `token` is the request's bearer token, or has no `data` if there is not exactly one. */
bool login_identify(struct login *login, struct slice token, char buyer[BUYER_SIZE], bool *is_vip,
                    struct problem *problem);
