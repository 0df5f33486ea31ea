#include "gateway/login.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "gateway/auth.h"

#include <stdlib.h>

struct login_config login_config;

#define AT(field) &login_config.field

const struct setting login_settings[] = {
    {"JWT_SECRET", SETTING_TEXT, AT(jwt_secret), .min = 32, .secret = true,
     .help = "Key that verifies buyers' HS256 tokens: its bytes as typed."},
    {"JWT_SECRET_PREVIOUS", SETTING_TEXT, AT(jwt_secret_previous), .min = 32, .secret = true,
     .optional = true, .help = "A second key that is accepted, while the first is rotated."},
    {0},
};

struct login {
    struct auth *auth;
};

struct login *login_new(void) {
    struct login *login = alloc_zeroed(1, sizeof *login);
    login->auth = auth_new(login_config.jwt_secret, login_config.jwt_secret_previous);
    return login;
}

void login_free(struct login *login) {
    auth_free(login->auth);
    free(login);
}

bool login_identify(struct visit *visit, const struct http_request *request, struct problem *problem) {
    struct slice token;
    struct error why;
    if (!http_find_bearer(request, &token)) {
        return problem_set(problem, PROBLEM_UNAUTHORIZED,
                           "send one `Authorization: Bearer` header with a token");
    }
    return auth_verify(visit->gateway->login->auth, token, clock_now_ms(), visit->order.buyer, &why) ||
           problem_set(problem, PROBLEM_UNAUTHORIZED, "the token is refused: %s", why.text);
}
