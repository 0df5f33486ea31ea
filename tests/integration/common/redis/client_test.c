#include "common/redis/client.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/redis/options.h"
#include "common/telemetry/log.h"
#include "support/servers.h"

#include <stdio.h>

struct answer {
    int count; /* Of callbacks. */
    enum call_status status;
    char text[1024];
};

static struct redis *redis; /* The client under test. test_redis watches from outside. */
static char name[NAME_SIZE];

static void connect_to(const char *url, int64_t timeout_ms) {
    if (redis != NULL) redis_free(redis);
    redis = redis_new(test_loop, &(struct redis_options){url, .timeout_ms = timeout_ms});
}

static void set_up(void) {
    test_redis_set_up();
    test_random_name(name);
    log_set_level(LOG_LEVEL_ERROR);
    connect_to(test_setting("SECKILL_REDIS_URL"), TEST_TIMEOUT_SECONDS * 1000);
    cr_assert(redis_await(redis));
}

static void tear_down(void) {
    if (redis != NULL) redis_free(redis);
    test_redis_tear_down();
}

TestSuite(redis_client, .init = set_up, .fini = tear_down, .timeout = TEST_TIMEOUT_SECONDS);

#define COMMAND(...) command((const char *[]){__VA_ARGS__, NULL})

static struct redis_call *command(const char *const *words) {
    struct redis_call *call = redis_call_command(words[0]);
    while (*++words != NULL) redis_call_add(call, slice_of(*words));
    return call;
}

/* Holds up this connection alone. */
static struct redis_call *endless_command(void) {
    return COMMAND("BLPOP", name, "0");
}

static void on_answer(enum call_status status, const redisReply *reply, void *arg) {
    struct answer *answer = arg;
    answer->count++;
    answer->status = status;
    cr_assert_eq(reply != NULL, status == CALL_ANSWERED);
    if (reply == NULL) return;
    if (reply->type == REDIS_REPLY_INTEGER)
        snprintf(answer->text, sizeof answer->text, "%lld", reply->integer);
    if (reply->str != NULL) snprintf(answer->text, sizeof answer->text, "%s", reply->str);
}

static struct answer ask(struct redis *client, struct redis_call *call) {
    struct answer answer = {0};
    redis_send(client, call, on_answer, &answer);
    cr_assert_eq(answer.count, 0, "the callback ran before the call had returned");
    while (answer.count == 0) test_pause(test_loop);
    cr_assert_eq(answer.count, 1);
    return answer;
}

static struct answer connection_id(void) {
    return ask(redis, COMMAND("CLIENT", "ID"));
}

static void expect_it_mends_itself(const struct answer *old_id) {
    while (!redis_is_whole(redis)) test_pause(test_loop);
    struct answer id = connection_id();
    cr_expect_eq(id.status, CALL_ANSWERED);
    cr_expect_str_neq(id.text, old_id->text);
}

static enum call_status status_of_error(const char *error) {
    return ask(redis, COMMAND("EVAL", "return redis.error_reply(ARGV[1])", "0", error)).status;
}

Test(redis_client, a_script_that_redis_lacks_is_sent_whole_and_runs_once) {
    char source[256];
    snprintf(source, sizeof source, "return redis.call('INCR', KEYS[1]) -- %s", name);
    struct redis_script script = {.source = source};
    redis_script_hash(&script);

    for (char runs[] = "1"; runs[0] <= '3'; runs[0]++) {
        if (runs[0] == '3') ask(test_redis, COMMAND("SCRIPT", "FLUSH"));
        struct redis_call *call = redis_call_script(&script);
        redis_call_add_key(call, name, "runs");
        struct answer answer = ask(redis, call);
        cr_expect_str_eq(answer.text, runs);
    }
    test_redis_wipe(name);
}

Test(redis_client, an_error_is_a_refusal_only_if_nothing_can_have_run) {
    const char *const refusals[] = {"OOM full",        "LOADING data", "BUSY script",
                                    "MASTERDOWN link", "MISCONF disk", "NOREPLICAS too few"};
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        cr_expect_eq(status_of_error(refusals[i]), CALL_REFUSED, "%s", refusals[i]);
    }
    cr_expect_eq(status_of_error("ERR half way through"), CALL_UNKNOWN);
    cr_expect_eq(status_of_error("BUSYGROUP is another error"), CALL_UNKNOWN);
    cr_expect(redis_is_whole(redis));
}

Test(redis_client, it_leaves_a_server_that_has_become_a_replica) {
    struct answer id = connection_id();
    cr_expect_eq(status_of_error("READONLY replica"), CALL_REFUSED);
    expect_it_mends_itself(&id);
}

Test(redis_client, a_killed_connection_leaves_its_calls_unknown_and_reconnects) {
    struct answer id = connection_id(), open = {0};
    redis_send(redis, endless_command(), on_answer, &open);
    ask(test_redis, COMMAND("CLIENT", "KILL", "ID", id.text));
    while (open.count == 0) test_pause(test_loop);
    expect_it_mends_itself(&id);
    cr_expect(open.count == 1 && open.status == CALL_UNKNOWN);
}

Test(redis_client, awaiting_restores_a_connection_that_was_lost_while_idle) {
    struct loop *idle_loop = loop_new();
    struct redis *idle =
        redis_new(idle_loop, &(struct redis_options){test_setting("SECKILL_REDIS_URL"), .timeout_ms = 30000});
    cr_assert(redis_await(idle));
    struct answer id = {0}, pong = {0};
    redis_send(idle, COMMAND("CLIENT", "ID"), on_answer, &id);
    while (id.count == 0) test_pause(idle_loop);
    ask(test_redis, COMMAND("CLIENT", "KILL", "ID", id.text));
    test_pause(test_loop);

    cr_assert(redis_await(idle));
    redis_send(idle, COMMAND("PING"), on_answer, &pong);
    while (pong.count == 0) test_pause(idle_loop);
    cr_expect_str_eq(pong.text, "PONG");
    redis_free(idle);
    loop_free(idle_loop);
}

Test(redis_client, a_late_reply_ends_its_call_and_those_behind_it) {
    connect_to(test_setting("SECKILL_REDIS_URL"), 500);
    while (!redis_await(redis)) test_pause(test_loop);
    int64_t start_us = clock_monotonic_us();
    struct answer late = {0};
    redis_send(redis, endless_command(), on_answer, &late);

    cr_expect_eq(ask(redis, COMMAND("PING")).status, CALL_UNKNOWN);
    cr_expect(late.count == 1 && late.status == CALL_UNKNOWN);
    cr_expect_geq(clock_monotonic_us() - start_us, 500000);
    while (ask(redis, COMMAND("PING")).status != CALL_ANSWERED) test_pause(test_loop);
}

Test(redis_client, calls_are_refused_while_redis_is_away) {
    test_redis_cut_off();
    cr_expect_not(redis_await(test_redis));
    cr_expect_eq(ask(test_redis, COMMAND("PING")).status, CALL_REFUSED);
}

Test(redis_client, freeing_ends_every_open_call) {
    struct answer sent = {0}, unsent = {0};
    redis_send(redis, endless_command(), on_answer, &sent);
    connect_to(test_setting("SECKILL_REDIS_URL"), 1000);
    redis_send(redis, COMMAND("PING"), on_answer, &unsent);
    redis_free(redis);
    redis = NULL;
    cr_expect(sent.count == 1 && sent.status == CALL_UNKNOWN);
    cr_expect(unsent.count == 1 && unsent.status == CALL_REFUSED);
}

static bool log_in(const char *password, int database) {
    struct redis_url server;
    struct error error;
    cr_assert(redis_url_parse(test_setting("SECKILL_REDIS_URL"), &server, &error));
    char url[512];
    snprintf(url, sizeof url, "redis://%s:%s@%s:%d/%d", name, password, server.hosts->host,
             server.hosts->port, database);
    connect_to(url, TEST_TIMEOUT_SECONDS * 1000);
    return redis_await(redis);
}

Test(redis_client, it_is_up_only_as_the_user_and_in_the_database_of_its_url) {
    ask(test_redis, COMMAND("ACL", "SETUSER", name, "on", ">p@ss", "+@connection"));
    cr_expect_not(log_in("wrong", 0));
    cr_expect_not(log_in("p%40ss", 1000000));
    cr_expect(log_in("p%40ss", 3));
    struct answer info = ask(redis, COMMAND("CLIENT", "INFO"));
    cr_expect(strstr(info.text, " db=3 ") != NULL && strstr(info.text, name) != NULL, "%s", info.text);
    ask(test_redis, COMMAND("ACL", "DELUSER", name));
}
