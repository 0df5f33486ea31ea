#include "gateway/auth/login.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/login/key_set.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"
#include "gateway/auth/verifier.h"

#include <pthread.h>
#include <stdlib.h>

enum { FETCH_OK, FETCH_FAILED };

static const char *const fetch_outcomes[] = {"ok", "failed", NULL};

METRIC(fetches, "seckill_jwks_fetches_total", "Fetches of the login provider's keys.", METRIC_COUNTER,
       .label = "outcome", .values = fetch_outcomes)

/* The thread that keeps the key store filled from JWKS_URL. */
static struct {
    struct key_store *store; /* NULL without a JWKS_URL. */
    struct fetch *fetch;
    pthread_t thread;
    struct loop *loop;
    struct timer *next_fetch;
    int64_t last_ended_us;
    bool has_failed, is_stopped;

    struct loop *main_loop;
    loop_cb *on_started; /* NULL once it has been posted. */
    void *arg;
} fetcher;

/* Keys are fetched every JWKS_REFRESH_SECONDS. After a failure, or when a token names an unknown key, the
 * wait is only JWKS_COOLDOWN_MS. */
static void schedule_fetch(void *unused) {
    (void)unused;
    int64_t pause_ms = login_config.jwks_refresh_seconds * 1000;
    bool is_urgent = fetcher.has_failed || key_store_is_wanted(fetcher.store);
    if (is_urgent && login_config.jwks_cooldown_ms < pause_ms) pause_ms = login_config.jwks_cooldown_ms;
    timer_set(fetcher.next_fetch, pause_ms - (clock_monotonic_us() - fetcher.last_ended_us) / 1000);
}

static void fetch_keys(void *unused) {
    struct buffer text = {0};
    struct error error;
    key_store_begin_fetch(fetcher.store);
    bool is_good = fetch_get(fetcher.fetch, &text, &error) &&
                   key_store_put(fetcher.store, buffer_slice(&text), &error) &&
                   (key_store_has_keys(fetcher.store) || error_set(&error, PROVIDER_NO_KEYS));
    buffer_free(&text);
    fetcher.last_ended_us = clock_monotonic_us();
    if (fetch_is_cancelled(fetcher.fetch)) return;

    if (!is_good) log_error("cannot fetch login keys from SECKILL_JWKS_URL", "error", error.text);
    if (is_good && fetcher.has_failed) log_info("login keys fetched again");
    fetcher.has_failed = !is_good;
    metric_add(&fetches, is_good ? FETCH_OK : FETCH_FAILED, 1);

    /* In a rolling restart, a gateway that can verify nobody must not replace one that can. */
    if (fetcher.on_started != NULL && (is_good || login_config.jwt_secret != NULL)) {
        loop_post(fetcher.main_loop, fetcher.on_started, fetcher.arg);
        fetcher.on_started = NULL;
    }
    schedule_fetch(unused);
}

static void on_fetch_wanted(void *unused) {
    loop_post(fetcher.loop, schedule_fetch, unused);
}

static void *run_fetcher(void *unused) {
    fetch_keys(unused);
    loop_run_until(fetcher.loop, &fetcher.is_stopped);
    return NULL;
}

void login_start(struct loop *loop, loop_cb *on_started, void *arg) {
    if (login_config.jwks_url == NULL) {
        loop_post(loop, on_started, arg);
        return;
    }
    fetcher.main_loop = loop;
    fetcher.on_started = on_started;
    fetcher.arg = arg;
    fetcher.store = key_store_new(on_fetch_wanted, NULL);
    fetcher.fetch = provider_fetch_new();
    fetcher.loop = loop_new();
    fetcher.next_fetch = timer_new(fetcher.loop, fetch_keys, NULL);
    if (pthread_create(&fetcher.thread, NULL, run_fetcher, NULL) != 0) abort();
}

static void set_flag(void *flag) {
    *(bool *)flag = true;
}

void login_stop(void) {
    if (fetcher.store == NULL) return;
    fetch_cancel(fetcher.fetch);
    loop_post(fetcher.loop, set_flag, &fetcher.is_stopped);
    pthread_join(fetcher.thread, NULL);
    timer_free(fetcher.next_fetch);
    loop_free(fetcher.loop);
    fetch_free(fetcher.fetch);
    key_store_free(fetcher.store);
}

struct login {
    struct keyring *keyring;
    struct verifier *verifier;
};

struct login *login_new(void) {
    struct login *login = alloc_zeroed(1, sizeof *login);
    if (fetcher.store != NULL) login->keyring = keyring_new(fetcher.store, (size_t)login_config.cache_size);
    login->verifier = verifier_new(&(struct verifier_options){
        .secret = login_config.jwt_secret,
        .previous_secret = login_config.jwt_secret_previous,
        .keyring = login->keyring,
        .rules = login_config.rules,
    });
    return login;
}

void login_free(struct login *login) {
    verifier_free(login->verifier);
    keyring_free(login->keyring);
    free(login);
}

bool login_identify(struct login *login, struct slice token, char buyer[BUYER_SIZE], bool *is_vip,
                    struct problem *problem) {
    if (token.data == NULL)
        return problem_set(problem, PROBLEM_UNAUTHORIZED,
                           "send one `Authorization: Bearer` header with a token");

    struct error why;
    enum jwt_verdict verdict = verifier_check(login->verifier, token, clock_now_ms(), buyer, is_vip, &why);
    if (verdict == JWT_UNDECIDED)
        return problem_set(problem, PROBLEM_UNAVAILABLE, "the token cannot be checked: %s; try again",
                           why.text);
    return verdict == JWT_GOOD ||
           problem_set(problem, PROBLEM_UNAUTHORIZED, "the token is refused: %s", why.text);
}
