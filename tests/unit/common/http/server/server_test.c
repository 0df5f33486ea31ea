#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONNECTIONS "seckill_http_connections"

TestSuite(http_server, .fini = rig_stop);

Test(http_server, clients_wait_in_the_backlog_until_the_start) {
    rig_open(NULL);
    int client = client_open();
    client_send(client, GET("/"));
    rig_settle();
    cr_assert_not(client_has_input(client));
    http_server_start(rig.server);
    expect_echo(client, "/?|");
}

Test(http_server, a_client_past_the_limit_gets_503_until_another_leaves) {
    rig_set(http_settings, "MAX_CONNECTIONS", 1);
    rig_start();
    int first = client_open();
    cr_assert_eq(client_ask(first, GET("/")).status, 200);

    for (int i = 0; i < 100; i++) { /* They stay, so the later ones find no room to linger. */
        int client = client_open();
        struct reply reply = client_ask(client, GET("/"));
        expect_problem(&reply, 503, "unavailable", "limit of 1 connections");
        expect_header(&reply, "Retry-After: 1");
    }
    close(first);
    AWAIT(rig_metric(CONNECTIONS) == 0);
    cr_assert_eq(client_ask(client_open(), GET("/")).status, 200);
}

Test(http_server, the_descriptor_table_has_room_for_every_client_from_the_start) {
    rig_set(http_settings, "MAX_CONNECTIONS", 600);
    rig_start();
    FILE *status = fopen("/proc/self/status", "re");
    cr_assert_not_null(status);
    char text[4096] = "";
    cr_assert_gt(fread(text, 1, sizeof text - 1, status), 0);
    fclose(status);
    cr_assert_gt(strtol(strstr(text, "FDSize:") + strlen("FDSize:"), NULL, 10), 600);
}

Test(http_server, accepting_resumes_after_running_out_of_files) {
    rig_start();
    int client = client_open();
    client_send(client, GET("/"));
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_cur = 1, .rlim_max = files.rlim_max});
    rig_settle();
    setrlimit(RLIMIT_NOFILE, &files);
    cr_assert_eq(rig.handled, 0);
    expect_echo(client, "/?|");
}

Test(http_server, a_port_is_shared_within_the_process_only) {
    rig_reserve_port();
    struct http_options options = {.address = rig.address, .shares_port = true};
    int go[2];
    cr_assert_eq(pipe(go), 0);
    pid_t other = fork();
    if (other == 0) {
        close(go[1]);
        _exit(read(go[0], &(char){0}, 1) == 0 && http_server_open(loop_new(), &options) == NULL ? 0 : 1);
    }

    rig.loop = loop_new();
    rig.server = http_server_open(rig.loop, &options);
    struct http_server *sibling = http_server_open(rig.loop, &options);
    cr_assert(rig.server != NULL && sibling != NULL);
    close(go[1]);
    int status;
    cr_assert_eq(waitpid(other, &status, 0), other);
    cr_assert_eq(status, 0, "a second process could listen too");
    http_server_free(sibling);
}

Test(http_server, an_address_is_a_numeric_host_and_a_port) {
    struct error error;
    const char *const good[] = {"127.0.0.1:1", "0.0.0.0:65535", "[::1]:80"};
    const char *const bad[] = {
        "",    "8080",   ":8080",     "localhost:80",  "127.0.0.1:0", "127.0.0.1:65536",
        "[:1", "::1:80", "[::1]:80x", "[127.0.0.1]:80"};
    for (size_t i = 0; i < COUNT_OF(good); i++) cr_assert(http_check_address(good[i], &error), "%s", good[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_not(http_check_address(bad[i], &error), "%s", bad[i]);
}

static void expect_last_answer(int client) {
    struct reply reply = client_read(client);
    cr_assert_eq(reply.status, 200);
    expect_header(&reply, "Connection: close");
    expect_end(client);
}

Test(http_server, a_drain_drops_no_request) {
    rig_start();
    int idle = client_open();
    int halfway = client_open();
    int held = client_open();
    client_ask(idle, GET("/"));
    client_send(halfway, POST_HEAD);
    client_send(held, GET("/hold"));
    AWAIT(rig.held != NULL);
    int in_backlog = client_open();
    client_send(in_backlog, GET("/"));

    rig_drain();
    cr_assert_eq(client_try_open(), -1);
    client_send(idle, GET("/"));
    client_send(halfway, "\r\n");
    expect_last_answer(in_backlog);
    expect_last_answer(idle);
    expect_last_answer(halfway);
    cr_assert_eq(rig.drained, 0);

    rig_answer_held();
    expect_last_answer(held);
    AWAIT(rig.drained > 0);
    rig_settle();
    cr_assert_eq(rig.drained, 1);
}

Test(http_server, a_drain_gives_a_silent_client_a_second) {
    rig_start();
    int client = client_open();
    client_ask(client, GET("/"));
    int64_t start_us = rig_now_us();
    rig_drain();
    expect_end(client);
    cr_assert_geq(rig_now_us() - start_us, 1000000);
    AWAIT(rig.drained == 1);
}

Test(http_server, a_drain_waits_for_an_exchange_whose_client_has_left) {
    rig_start();
    int client = client_open();
    client_send(client, GET("/hold"));
    AWAIT(rig.held != NULL);
    client_reset(client);
    rig_drain();
    rig_settle();
    rig_answer_held();
    cr_assert_eq(rig.drained, 0, "on_drained must run later");
    AWAIT(rig.drained == 1);
}

Test(http_server, a_server_that_never_started_drains_without_its_handler) {
    rig_open(NULL);
    int client = client_open();
    client_send(client, GET("/"));
    rig_drain();
    http_server_start(rig.server);
    expect_refusal(client, 503, "unavailable", "before it was ready");
    AWAIT(rig.drained == 1);
}

Test(http_server, a_server_without_clients_drains_later) {
    rig_open(NULL);
    rig_drain();
    cr_assert_eq(rig.drained, 0);
    AWAIT(rig.drained == 1);
}
