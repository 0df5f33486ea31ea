/* Who a buyer is, by the token from the shop's login. */
#pragma once

#include "common/settings.h"
#include "gateway/visit.h"

struct login_config {
    const char *jwt_secret, *jwt_secret_previous;
};

extern struct login_config login_config;
extern const struct setting login_settings[];

struct login *login_new(void); /* For one thread. */
void login_free(struct login *login);

/* Sets the visit's buyer, and whether that is a VIP. */
bool login_identify(struct visit *visit, const struct http_request *request, struct problem *problem);
