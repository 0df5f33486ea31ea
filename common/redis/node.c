/*     down ─► resolving ─► connecting ─► up
 *      ▲──────────┴────────────┴──────────┘  on any error, or when the oldest call has waited too long
 *
 * hiredis has no timeout for a single call. Replies come in order, so one late reply holds up all the rest,
 * and dropping the connection is both the timeout and the bound on its output buffer. */
#include "common/redis/node.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/io/resolver.h"
#include "common/redis/inspection.h"
#include "common/redis/tls.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"

#include <hiredis/adapters/libevent.h>
#include <hiredis/async.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define ERROR_LOG_INTERVAL_US 1000000

/* Inspections repeat, because CONFIG SET and ACL SETUSER change a server without ending any connection. */
enum { INSPECT_FIT_MS = 5000, INSPECT_UNFIT_MS = 500 };

struct redis_node {
    const struct node_config *config;
    struct redis_address address;
    char port_text[8];
    char *name;

    struct resolver *resolver; /* While the host is being looked up. */
    unsigned address_index;
    struct error tls_failure;
    redisAsyncContext *context; /* NULL while down. */
    bool is_up;
    bool is_connecting, is_new;
    unsigned failures;
    struct timer *reconnect;
    struct error why_down, last_error;

    bool is_unfit;
    struct error fault;
    struct timer *inspection_due;

    struct call_list sent; /* Oldest first. */
    struct timer *overdue;
    struct call_list refused; /* Calls to refuse at the end of the turn. */
    struct timer *refuse;

    struct buffer wire;
    int64_t error_logged_us;
};

METRIC(failed_calls, "seckill_redis_failures_total", "Redis calls that got no usable reply.", METRIC_COUNTER,
       .label = NULL)

void node_end_call(struct redis_call *call, enum call_status status, const redisReply *reply) {
    if (status != CALL_ANSWERED) metric_add(&failed_calls, 0, 1);
    if (call->done != NULL) call->done(status, reply, call->arg);
    redis_call_free(call);
}

static void set_state(struct redis_node *node, bool is_up) {
    node->is_up = is_up;
    node->is_connecting = node->is_new = false;
    node->config->on_change(node->config->arg);
}

static void mark_down(struct redis_node *node, const char *reason) {
    if (node->tls_failure.text[0] != '\0') reason = node->tls_failure.text;
    if (node->failures == 0)
        log_warn("redis is down", "host", node->address.host, "port", node->port_text, "error", reason);
    error_set(&node->why_down, "%s", reason);
    node->tls_failure.text[0] = '\0';
    timer_cancel(node->inspection_due);
    node->address_index = node->is_up ? 0 : node->address_index + 1;
    node->context = NULL;
    timer_set(node->reconnect, backoff_next_ms(&node->failures));
    set_state(node, false);
}

/* Freeing the context makes hiredis end each open call with a NULL reply. */
static void disconnect(struct redis_node *node, const char *reason) {
    redisAsyncContext *context = node->context;
    mark_down(node, reason);
    redisAsyncFree(context);
}

static void on_disconnect(const redisAsyncContext *context, int status) {
    (void)status;
    struct redis_node *node = context->data;
    if (node->context == context) mark_down(node, context->err != 0 ? context->errstr : "closed");
}

/* Redis gives these errors before it runs anything. Any other error may come from the middle of a script. */
static bool is_refusal(const redisReply *reply) {
    static const char *const codes[] = {"OOM ",        "LOADING ", "BUSY ",        "READONLY ",
                                        "MASTERDOWN ", "MISCONF ", "CLUSTERDOWN ", "NOREPLICAS "};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (redis_error_is(reply->str, codes[i])) return true;
    }
    return false;
}

static void end_with_error(struct redis_node *node, struct redis_call *call, const redisReply *reply) {
    /* A server that does not know a command quotes its arguments, and AUTH's is the password. */
    const char *quotation = strstr(reply->str, ", with args");
    error_set(&node->last_error, "%.*s", quotation != NULL ? (int)(quotation - reply->str) : INT_MAX,
              reply->str);
    int64_t now_us = clock_monotonic_us();
    if (now_us - node->error_logged_us >= ERROR_LOG_INTERVAL_US) {
        node->error_logged_us = now_us;
        log_warn("redis call failed", "error", node->last_error.text);
    }
    /* Reconnect: after a failover, the host name may lead to the new primary. */
    if (redis_error_is(reply->str, "READONLY ") && node->context != NULL) disconnect(node, reply->str);
    node_end_call(call, is_refusal(reply) ? CALL_REFUSED : CALL_UNKNOWN, NULL);
}

static void transmit(struct redis_node *node, struct redis_call *call);
static redis_reply_cb on_inspected;

static void on_reply(redisAsyncContext *context, void *untyped_reply, void *untyped_call) {
    struct redis_node *node = context->data;
    const redisReply *reply = untyped_reply;
    struct redis_call *call = untyped_call;

    TAILQ_REMOVE(&node->sent, call, link);
    if (reply == NULL) {
        on_disconnect(context, REDIS_ERR); /* A failed connect has no callback of its own. */
        node_end_call(call, CALL_UNKNOWN, NULL);
    } else if (reply->type == REDIS_REPLY_ERROR && redis_error_is(reply->str, "NOSCRIPT ") &&
               !call->sent_source) {
        call->sent_source = true;
        transmit(node, call);
    } else if (reply->type != REDIS_REPLY_ERROR || (call->done == on_inspected && !is_refusal(reply))) {
        node_end_call(call, CALL_ANSWERED, reply); /* To an inspection, an error is a finding. */
    } else if (!node->config->on_error(node, call, reply->str, node->config->arg)) {
        end_with_error(node, call, reply);
    }
}

static void refuse_later(struct redis_node *node, struct redis_call *call) {
    TAILQ_INSERT_TAIL(&node->refused, call, link);
    timer_set_end_of_turn(node->refuse);
}

static void on_refuse(void *arg) {
    struct redis_node *node = arg;
    struct call_list calls = TAILQ_HEAD_INITIALIZER(calls);
    TAILQ_CONCAT(&calls, &node->refused, link);
    for (struct redis_call *call = TAILQ_FIRST(&calls), *next; call != NULL; call = next) {
        next = TAILQ_NEXT(call, link);
        node_end_call(call, CALL_REFUSED, NULL);
    }
}

static void transmit(struct redis_node *node, struct redis_call *call) {
    if (call->is_asking) transmit(node, redis_call_command("ASKING"));
    struct buffer *wire = &node->wire;
    wire->len = 0;
    redis_call_write(call, wire);
    if (node->context == NULL ||
        redisAsyncFormattedCommand(node->context, on_reply, call, wire->data, wire->len) != REDIS_OK) {
        refuse_later(node, call);
        return;
    }
    call->sent_us = clock_monotonic_us() + call->blocks_ms * 1000;
    TAILQ_INSERT_TAIL(&node->sent, call, link);
    if (!timer_is_set(node->overdue)) timer_set(node->overdue, node->config->options.timeout_ms);
}

static void on_overdue(void *arg) {
    struct redis_node *node = arg;
    /* A DNS lookup cannot be stopped and may yet succeed, but callers stop waiting for it. */
    if (node->resolver != NULL) mark_down(node, "its name was not resolved in time");
    const struct redis_call *oldest = TAILQ_FIRST(&node->sent);
    if (oldest == NULL) return;
    int64_t left_ms = node->config->options.timeout_ms - (clock_monotonic_us() - oldest->sent_us) / 1000;
    if (left_ms > 0) {
        timer_set(node->overdue, left_ms);
    } else {
        disconnect(node, "no reply in time");
    }
}

static void on_handshake_step(enum call_status status, const redisReply *reply, void *arg) {
    (void)reply;
    struct redis_node *node = arg;
    if (status != CALL_ANSWERED && node->context != NULL) disconnect(node, node->last_error.text);
}

static void on_handshake_done(enum call_status status, const redisReply *reply, void *arg) {
    struct redis_node *node = arg;
    on_handshake_step(status, reply, node);
    if (node->context == NULL) return;
    if (node->failures > 0) log_info("redis is up", "host", node->address.host, "port", node->port_text);
    node->failures = 0;
    set_state(node, true);
}

static void on_inspected(enum call_status status, const redisReply *reply, void *arg) {
    struct redis_node *node = arg;
    if (node->context == NULL) return;
    if (status == CALL_ANSWERED) {
        if (inspection_finds_lone_replica(reply)) { /* After a failover the name may lead to the primary. */
            disconnect(node, "it is a replica: name the primary in the URL");
            return;
        }
        node->is_unfit = !inspection_judge(reply, node->config->options.holds_queue, &node->fault);
    }
    timer_set(node->inspection_due, node->is_unfit ? INSPECT_UNFIT_MS : INSPECT_FIT_MS);
    if (status == CALL_ANSWERED || !node->is_up) on_handshake_done(status, reply, node);
}

static void send_internal(struct redis_node *node, struct redis_call *call, redis_reply_cb *done) {
    call->done = done;
    call->arg = node;
    transmit(node, call);
}

static void send_handshake(struct redis_node *node) {
    if (node->config->url.password[0] != '\0') {
        struct redis_call *call = redis_call_command("AUTH");
        if (node->config->url.user[0] != '\0') redis_call_add(call, slice_of(node->config->url.user));
        redis_call_add(call, slice_of(node->config->url.password));
        send_internal(node, call, on_handshake_step);
    }
    if (node->config->url.database != 0) {
        struct redis_call *call = redis_call_command("SELECT");
        redis_call_add_integer(call, node->config->url.database);
        send_internal(node, call, on_handshake_step);
    }
    bool is_inspected = node->config->options.inspected_as != NULL;
    /* PING fails while Redis loads its data. */
    send_internal(node, redis_call_command("PING"), is_inspected ? on_handshake_step : on_handshake_done);
    if (is_inspected) send_internal(node, inspection_call(), on_inspected);
}

static void on_inspection_due(void *arg) {
    send_internal(arg, inspection_call(), on_inspected);
    node_flush(arg); /* The loop may not run again for a while. */
}

static void on_resolved(const char *address, const char *reason, void *arg) {
    struct redis_node *node = arg;
    node->resolver = NULL;
    timer_cancel(node->reconnect);
    if (address == NULL) {
        mark_down(node, reason);
        return;
    }
    redisAsyncContext *context = must(redisAsyncConnect(address, node->address.port));
    context->data = node;
    node->context = context;
    node->is_connecting = true;
    if (context->err != 0 ||
        (node->config->url.is_tls &&
         !redis_tls_start(&context->c, node->name, node->config->options.ca_file, &node->tls_failure))) {
        disconnect(node, context->c.errstr);
        return;
    }
    redisLibeventAttach(context, loop_base(node->config->loop));
    redisAsyncSetDisconnectCallback(context, on_disconnect);
    send_handshake(node);
}

/* The name is looked up for each attempt: after a failover it may lead elsewhere. */
static void start_connecting(void *arg) {
    struct redis_node *node = arg;
    if (node->resolver != NULL) return;
    node->is_connecting = true;
    node->resolver =
        resolver_start(node->config->loop, node->address.host, node->address_index, on_resolved, node);
    if (node->resolver == NULL) {
        mark_down(node, "out of files or threads");
    } else {
        timer_set(node->overdue, node->config->options.timeout_ms);
    }
}

struct redis_node *node_new(const struct node_config *config, const struct redis_address *address,
                            const char *name) {
    struct redis_node *node = alloc_zeroed(1, sizeof *node);
    node->config = config;
    node->address = *address;
    snprintf(node->port_text, sizeof node->port_text, "%d", address->port);
    node->name = must(strdup(name));
    node->is_connecting = node->is_new = true;
    TAILQ_INIT(&node->sent);
    TAILQ_INIT(&node->refused);
    node->reconnect = timer_new(config->loop, start_connecting, node);
    node->overdue = timer_new(config->loop, on_overdue, node);
    node->inspection_due = timer_new(config->loop, on_inspection_due, node);
    node->refuse = timer_new(config->loop, on_refuse, node);
    timer_set_end_of_turn(node->reconnect); /* Connect once the loop runs, so no timeout starts early. */
    return node;
}

void node_close(struct redis_node *node) {
    redisAsyncContext *context = node->context;
    node->context = NULL;
    node->is_up = node->is_new = false;
    if (context != NULL) redisAsyncFree(context);
    while (!TAILQ_EMPTY(&node->refused)) on_refuse(node);
}

void node_free(struct redis_node *node) {
    node_close(node);
    if (node->resolver != NULL) resolver_cancel(node->resolver);
    timer_free(node->reconnect);
    timer_free(node->overdue);
    timer_free(node->inspection_due);
    timer_free(node->refuse);
    buffer_free(&node->wire);
    free(node->name);
    free(node);
}

const struct redis_address *node_address(const struct redis_node *node) {
    return &node->address;
}

bool node_is_up(const struct redis_node *node) {
    return node->is_up;
}

bool node_is_connecting(const struct redis_node *node) {
    return node->is_connecting;
}

bool node_is_new(const struct redis_node *node) {
    return node->is_new;
}

bool node_is_busy(const struct redis_node *node) {
    return !TAILQ_EMPTY(&node->sent) || !TAILQ_EMPTY(&node->refused);
}

const char *node_fault(const struct redis_node *node) {
    return node->is_unfit ? node->fault.text : NULL;
}

bool node_is_refused(const struct redis_node *node) {
    return node->is_unfit && node->config->options.refuses_unfit;
}

const char *node_why_down(const struct redis_node *node) {
    return node->why_down.text;
}

void node_reconnect_now(struct redis_node *node) {
    if (node->context != NULL) return;
    timer_cancel(node->reconnect);
    start_connecting(node);
}

void node_send(struct redis_node *node, struct redis_call *call) {
    if (node->is_up && (!node_is_refused(node) || call->allows_unfit)) {
        transmit(node, call);
    } else {
        refuse_later(node, call);
    }
}

/* A write error stays in the context, for hiredis to find when it next writes. */
void node_flush(struct redis_node *node) {
    if (node->is_up) redisBufferWrite(&node->context->c, NULL);
}
