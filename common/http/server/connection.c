#include "common/http/server/connection.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/json/write.h"
#include "common/telemetry/metrics.h"

#include <assert.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_WAITING_BYTES 16384 /* Of pipelined requests. Beyond this, the socket is left unread. */
#define LINGER_MS 5000
#define DRAIN_GRACE_MS 1000

/* The memory that all connections of the process may use for input. A small buffer is not counted, so that a
 * payment or a purchase that arrives in two packets passes even while others have used up the limit. */
#define MAX_BUFFERED_BYTES (64 << 20)
#define UNCOUNTED_BYTES 2048

struct connection {
    struct connection_set *set;
    LIST_ENTRY(connection) link;
    int fd; /* -1 once closed. An open exchange keeps the struct alive. */
    struct in6_addr peer;
    struct event *readable;
    struct event *writable; /* Only while there is output. */
    struct timer *wake;     /* NULL until first needed. */
    struct deadline deadline;

    struct parser parser;
    struct http_exchange exchange;
    struct buffer input;  /* An unfinished request, or pipelined requests that wait. */
    struct buffer output; /* What the socket would not take. */
    size_t output_sent;
    size_t counted_bytes; /* The input's share of the process's limit on buffered requests. */

    bool is_admitted;    /* Counts toward the server's limit. */
    bool is_reading;     /* `readable` is added. */
    bool is_in_turn;     /* One of its events is running, and will end in finish_turn. */
    bool is_closing;     /* The last answer has begun; further input is dropped. */
    bool is_client_done; /* The client has closed its side. */
    bool has_said_close; /* The client promised to send no more, and has kept to it. */
};

static const char *const status_classes[] = {"2xx", "3xx", "4xx", "5xx", NULL};

METRIC(responses, .name = "seckill_http_responses_total", .help = "Answers, by the class of their status.",
       .type = METRIC_COUNTER, .label = "class", .values = status_classes)
METRIC(durations, .name = "seckill_http_request_duration_seconds",
       .help = "Time from a request's last byte to the start of its answer.", .type = METRIC_DURATIONS)
METRIC(buffered, .name = "seckill_http_buffered_bytes",
       .help = "Memory that holds unfinished and pipelined requests.", .type = METRIC_GAUGE)

static atomic_size_t buffered_in_process;

static void finish_turn(struct connection *connection);
static void update_state(struct connection *connection);

/* The limit on buffered input. */

/* Brings the process's count up to date. False, with nothing counted, if the input has outgrown the limit. */
static bool count_input(struct connection *connection) {
    size_t bytes = connection->input.capacity > UNCOUNTED_BYTES ? connection->input.capacity : 0;
    if (bytes == connection->counted_bytes) return true;
    size_t total = atomic_load(&buffered_in_process), next;
    do {
        next = total - connection->counted_bytes + bytes;
        if (next > MAX_BUFFERED_BYTES) return false;
    } while (!atomic_compare_exchange_weak(&buffered_in_process, &total, next));
    metric_add(&buffered, 0, (int64_t)bytes - (int64_t)connection->counted_bytes);
    connection->counted_bytes = bytes;
    return true;
}

static void drop_input(struct connection *connection) {
    buffer_free(&connection->input);
    count_input(connection);
}

/* The socket. */

static bool would_block(void) {
    return errno == EAGAIN || errno == EINTR;
}

static void drop_output(struct connection *connection) {
    if (connection->writable != NULL) event_free(connection->writable);
    connection->writable = NULL;
    connection->output_sent = 0;
    buffer_free(&connection->output);
}

/* Leaves the input alone, since a running handler may be reading it. */
static void close_socket(struct connection *connection) {
    if (connection->fd < 0) return;
    drop_output(connection);
    deadline_cancel(&connection->deadline);
    event_free(connection->readable);
    close(connection->fd);
    connection->fd = -1;
}

/* Sends a TCP reset, so that the client cannot take what it has for a whole answer. */
static void reset_socket(struct connection *connection) {
    if (connection->fd < 0) return;
    struct linger reset = {.l_onoff = 1, .l_linger = 0};
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close_socket(connection);
}

static void destroy(struct connection *connection) {
    assert(!connection->exchange.is_open);
    close_socket(connection);
    timer_free(connection->wake);
    drop_input(connection);
    LIST_REMOVE(connection, link);
    connection->set->on_gone(connection->set, connection->is_admitted);
    free(connection);
}

/* Sending. */

/* Returns how many bytes the socket took. An error closes the socket. */
static size_t send_some(struct connection *connection, struct slice bytes, struct slice more) {
    struct iovec parts[] = {{(void *)bytes.data, bytes.len}, {(void *)more.data, more.len}};
    ssize_t sent = more.len == 0 ? send(connection->fd, bytes.data, bytes.len, MSG_NOSIGNAL)
                                 : sendmsg(connection->fd,
                                           &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
    if (sent >= 0) return (size_t)sent;
    if (!would_block()) close_socket(connection);
    return 0;
}

static void on_writable(evutil_socket_t fd, short events, void *arg) {
    (void)fd, (void)events;
    struct connection *connection = arg;
    connection->is_in_turn = true;
    struct slice unsent = slice_after(buffer_slice(&connection->output), connection->output_sent);
    size_t sent = send_some(connection, unsent, SLICE(""));
    connection->output_sent += sent;
    if (sent > 0) deadline_cancel(&connection->deadline); /* Only a client that stalls runs out of time. */
    if (sent == unsent.len) drop_output(connection);
    finish_turn(connection);
}

/* Copies what the socket does not take at once. Does nothing on a lost connection. */
static void send_both(struct connection *connection, struct slice bytes, struct slice more) {
    size_t sent = connection->fd >= 0 && connection->output.len == 0 ? send_some(connection, bytes, more) : 0;
    if (connection->fd < 0 || sent == bytes.len + more.len) return;

    size_t sent_of_bytes = sent < bytes.len ? sent : bytes.len;
    buffer_add(&connection->output, slice_after(bytes, sent_of_bytes));
    buffer_add(&connection->output, slice_after(more, sent - sent_of_bytes));
    if (connection->writable != NULL) return;
    struct event_base *base = loop_base(connection->set->loop);
    connection->writable =
        must(event_new(base, connection->fd, EV_WRITE | EV_PERSIST, on_writable, connection));
    if (event_add(connection->writable, NULL) != 0) close_socket(connection);
}

static void send_bytes(struct connection *connection, struct slice bytes) {
    send_both(connection, bytes, SLICE(""));
}

/* Receiving. */

/* An unsent answer holds up the next request, which bounds the output to one answer. */
static bool is_busy(const struct connection *connection) {
    return connection->exchange.is_open || connection->output.len > 0;
}

static bool can_serve(const struct connection *connection) {
    return connection->fd >= 0 && !connection->is_closing && !is_busy(connection);
}

static bool has_unscanned_input(const struct connection *connection) {
    return connection->input.len > connection->parser.scanned;
}

static const char *allowed_origin(const struct connection *connection, struct slice text) {
    const struct cors *cors = connection->set->options.cors;
    return cors == NULL ? NULL : cors_allowed_origin(cors, text);
}

/* After an error there is no telling where the next request starts, so this answer is the last. `text` is
 * what has arrived of the request. */
static void refuse(struct connection *connection, struct slice text, const struct http_error *refusal) {
    connection->has_said_close = false;
    connection->exchange = (struct http_exchange){
        .is_open = true,
        .omits_body = parser_method_is_head(&connection->parser),
        .allowed_origin = allowed_origin(connection, text),
    };
    http_respond_error(&connection->exchange, refusal->status, refusal->detail, SLICE(""));
}

static void dispatch(struct connection *connection, struct slice text, struct head *head) {
    const struct http_options *options = &connection->set->options;
    head->request.arrived_us = clock_monotonic_us();
    head->request.peer = connection->peer;
    connection->exchange = (struct http_exchange){
        .is_open = true,
        .is_http10 = head->is_http10,
        .keeps_alive = connection->parser.keeps_alive,
        .omits_body = parser_method_is_head(&connection->parser),
        .allowed_origin = allowed_origin(connection, text),
        .arrived_us = head->request.arrived_us,
    };
    connection->has_said_close = !connection->parser.keeps_alive;
    deadline_cancel(&connection->deadline);
    parser_reset(&connection->parser, options->max_body_bytes);
    if (options->cors != NULL && cors_is_preflight(&head->request))
        cors_answer_preflight(options->cors, connection->exchange.allowed_origin, &connection->exchange);
    else
        options->handler(&connection->exchange, &head->request, options->arg);
}

/* Handles requests until one has to wait. Returns the part of `data` that must be kept. */
static struct slice serve(struct connection *connection, char *data, size_t len) {
    const struct http_options *options = &connection->set->options;
    struct parser *parser = &connection->parser;
    while (len > 0 && can_serve(connection)) {
        size_t used = 1; /* Old clients end a body with an extra CRLF, which starts no request. */
        if (*data != '\r' && *data != '\n') {
            struct head head;
            struct http_error refusal;
            bool had_head = parser->head_len > 0;
            enum parse_result result = parser_run(parser, data, len, &head, &refusal);
            bool awaits_body = (result == PARSE_MORE || result == PARSE_CONTINUE) && parser->head_len > 0;
            if (awaits_body && !had_head && options->check_head != NULL &&
                !options->check_head(&head.request, &refusal))
                result = PARSE_REFUSED;
            if (result == PARSE_CONTINUE) send_bytes(connection, SLICE("HTTP/1.1 100 Continue\r\n\r\n"));
            if (result == PARSE_REFUSED) refuse(connection, slice_bytes(data, len), &refusal);
            if (result != PARSE_DONE) return slice_bytes(data, parser->scanned);
            used = parser->scanned;
            dispatch(connection, slice_bytes(data, used), &head);
        }
        data += used;
        len -= used;
    }
    return slice_bytes(data, len);
}

static void on_readable(evutil_socket_t fd, short events, void *arg) {
    (void)events;
    struct connection *connection = arg;
    connection->is_in_turn = true;
    char *data = connection->set->received;
    ssize_t len = recv(fd, data, CONNECTION_RECEIVE_BYTES, 0);
    if (len > 0 && connection->is_closing)
        connection->has_said_close = false;
    else if (len > 0 &&
             connection->input.len == 0) /* The usual case: served in place, and nothing is left. */
        buffer_add(&connection->input, serve(connection, data, (size_t)len));
    else if (len > 0)
        buffer_add(&connection->input, slice_bytes(data, (size_t)len));
    else if (len == 0)
        connection->is_client_done = true;
    else if (!would_block())
        close_socket(connection);
    finish_turn(connection);
}

/* Deciding what to wait for. */

static bool is_on_sent_due(const struct connection *connection) {
    return connection->exchange.on_sent != NULL && connection->output.len == 0;
}

static bool has_request_to_serve(const struct connection *connection) {
    return can_serve(connection) &&
           (has_unscanned_input(connection) || (connection->is_client_done && connection->input.len > 0));
}

/* Ends each of the connection's own events. The program is called back only from those events. */
static void finish_turn(struct connection *connection) {
    if (is_on_sent_due(connection)) {
        loop_cb *on_sent = connection->exchange.on_sent;
        connection->exchange.on_sent = NULL;
        on_sent(connection->exchange.on_sent_arg);
    }

    struct buffer *input = &connection->input;
    if (can_serve(connection) && has_unscanned_input(connection)) {
        struct slice rest = serve(connection, input->data, input->len);
        if (rest.data != input->data) memmove(input->data, rest.data, rest.len);
        input->len = rest.len;
        if (input->len == 0) drop_input(connection);
    }
    if (can_serve(connection) && connection->is_client_done && input->len > 0)
        refuse(connection, buffer_slice(input),
               &(struct http_error){400, "the connection was closed in the middle of the request"});

    /* Over the memory limit, an unfinished request is refused. Pipelined requests cannot be refused while an
     * earlier answer is owed, so that answer becomes the last and the client resends (RFC 9112, 9.3.2). */
    if (!count_input(connection)) {
        if (can_serve(connection))
            refuse(connection, buffer_slice(input),
                   &(struct http_error){503, "too many large requests are arriving at once; try again"});
        connection->is_closing = true;
        connection->exchange.keeps_alive = connection->has_said_close = false;
        drop_input(connection);
    }
    connection->is_in_turn = false;
    update_state(connection);
}

static void on_wake(void *arg) {
    struct connection *connection = arg;
    connection->is_in_turn = true;
    finish_turn(connection);
}

/* The read event stays added while a handler works: that saves two system calls, and shows a client
 * leaving. */
static void update_reading(struct connection *connection) {
    bool is_backed_up = has_unscanned_input(connection) && connection->input.len >= MAX_WAITING_BYTES;
    bool should_read = !connection->is_client_done && (connection->is_closing || !is_backed_up);
    if (should_read == connection->is_reading) return;
    connection->is_reading = should_read;
    if ((should_read ? event_add(connection->readable, NULL) : event_del(connection->readable)) != 0)
        close_socket(connection);
}

/* Closing a socket with unread input resets it, which can destroy the last answer before the client has
 * read it. So we close our side only, and drop input until the client closes too (RFC 9112, 9.6). */
static void close_lingering(struct connection *connection) {
    struct deadline_queue *lingering = &connection->set->lingering;
    if (connection->is_client_done || (connection->has_said_close && connection->input.len == 0)) {
        close_socket(connection);
    } else if (connection->deadline.queue != lingering) {
        shutdown(connection->fd, SHUT_WR);
        drop_input(connection);
        deadline_ensure(&connection->deadline, lingering);
    }
}

static void update_deadline(struct connection *connection) {
    struct connection_set *set = connection->set;
    if (connection->output.len > 0)
        deadline_ensure(&connection->deadline, &set->sending);
    else if (connection->exchange.is_open || has_request_to_serve(connection))
        deadline_cancel(&connection->deadline); /* The client is waiting for us. */
    else if (connection->is_closing || connection->is_client_done)
        close_lingering(connection);
    else
        deadline_ensure(&connection->deadline, connection->input.len > 0 ? &set->receiving : &set->idle);
}

/* Runs after every change: picks what to wait for next, or frees the connection. Calls no handler. */
static void update_state(struct connection *connection) {
    if (connection->is_in_turn) return;
    if (connection->fd >= 0) update_deadline(connection);
    if (connection->fd >= 0) update_reading(connection);
    if (connection->fd < 0 && !connection->exchange.is_open) {
        destroy(connection);
    } else if (is_on_sent_due(connection) || has_request_to_serve(connection)) {
        /* Wait for the loop's next turn, or a long stream would starve the other connections. */
        if (connection->wake == NULL)
            connection->wake = timer_new(connection->set->loop, on_wake, connection);
        if (!timer_is_set(connection->wake)) timer_set(connection->wake, 0);
    }
}

/* Answering: the functions of message.h that take an exchange. */

static struct connection *connection_of(const struct http_exchange *exchange) {
    assert(exchange->is_open);
    return CONTAINER_OF(exchange, struct connection, exchange);
}

static void send_response(struct connection *connection, const struct http_response *response,
                          bool is_stream) {
    struct connection_set *set = connection->set;
    struct http_exchange *exchange = &connection->exchange;
    assert(response->status >= 200 && response->status <= 599);
    if (!set->options.is_operations) {
        metric_add(&responses, (size_t)(response->status / 100 - 2), 1);
        if (exchange->arrived_us != 0)
            metric_observe(&durations, 0, clock_monotonic_us() - exchange->arrived_us);
    }
    /* HTTP/1.0 has no chunks, so closing the connection is what ends a stream. */
    if (set->is_draining || (is_stream && exchange->is_http10)) exchange->keeps_alive = false;
    connection->is_closing = !exchange->keeps_alive;
    struct slice rest, first = response_render(&set->renderer, exchange, response, is_stream, &rest);
    send_both(connection, first, rest);
}

static void end_exchange(struct connection *connection) {
    assert(connection->exchange.on_sent == NULL);
    connection->exchange.is_open = false;
    update_state(connection);
}

void http_respond(struct http_exchange *exchange, const struct http_response *response) {
    struct connection *connection = connection_of(exchange);
    send_response(connection, response, false);
    end_exchange(connection);
}

void http_respond_error(struct http_exchange *exchange, int status, const char *detail,
                        struct slice headers) {
    struct buffer *body = &connection_of(exchange)->set->renderer.problem;
    body->len = 0;
    struct http_response response = http_problem_begin(body, status, http_error_code(status), detail);
    json_end_object(body);
    response.body = buffer_slice(body);
    if (headers.len > 0) response.headers = headers;
    http_respond(exchange, &response);
}

bool http_client_is_done(const struct http_exchange *exchange) {
    const struct connection *connection = connection_of(exchange);
    return connection->is_client_done || connection->fd < 0;
}

void http_stream_begin(struct http_exchange *exchange, const struct http_response *response) {
    struct connection *connection = connection_of(exchange);
    send_response(connection, response, true);
    update_state(connection);
}

bool http_stream_is_wanted(const struct http_exchange *exchange) {
    return connection_of(exchange)->fd >= 0 && !exchange->omits_body;
}

void http_stream_write(struct http_exchange *exchange, struct slice bytes, loop_cb *on_sent, void *arg) {
    struct connection *connection = connection_of(exchange);
    assert(exchange->on_sent == NULL);
    exchange->on_sent = on_sent;
    exchange->on_sent_arg = arg;
    if (bytes.len > 0 && http_stream_is_wanted(exchange)) { /* An empty chunk would end the stream. */
        if (!exchange->is_http10) bytes = response_render_chunk(&connection->set->renderer, bytes);
        send_bytes(connection, bytes);
    }
    update_state(connection);
}

void http_stream_end(struct http_exchange *exchange, bool complete) {
    struct connection *connection = connection_of(exchange);
    if (http_stream_is_wanted(exchange)) {
        if (!complete)
            reset_socket(connection);
        else if (!exchange->is_http10)
            send_bytes(connection, SLICE("0\r\n\r\n"));
    }
    end_exchange(connection);
}

/* Timeouts. */

static void on_idle_timeout(struct deadline *deadline) {
    destroy(CONTAINER_OF(deadline, struct connection, deadline));
}

static void on_slow_request(struct deadline *deadline) {
    struct connection *connection = CONTAINER_OF(deadline, struct connection, deadline);
    struct http_error refusal;
    http_error_set(&refusal, 408, "the request did not arrive whole within %lld ms",
                   (long long)connection->set->receiving.duration_ms);
    refuse(connection, buffer_slice(&connection->input), &refusal);
}

static void on_stalled_answer(struct deadline *deadline) {
    struct connection *connection = CONTAINER_OF(deadline, struct connection, deadline);
    reset_socket(connection);
    update_state(connection);
}

/* Opening and closing. */

static struct connection *connection_new(struct connection_set *set, int fd) {
    struct connection *connection = alloc_zeroed(1, sizeof *connection);
    connection->set = set;
    connection->fd = fd;
    connection->readable =
        must(event_new(loop_base(set->loop), fd, EV_READ | EV_PERSIST, on_readable, connection));
    parser_reset(&connection->parser, set->options.max_body_bytes);
    LIST_INSERT_HEAD(&set->all, connection, link);
    return connection;
}

void connection_admit(struct connection_set *set, int fd, struct in6_addr peer) {
    struct connection *connection = connection_new(set, fd);
    connection->peer = peer;
    connection->is_admitted = true;
    update_state(connection);
}

void connection_reject(struct connection_set *set, int fd, const struct http_error *refusal,
                       bool may_linger) {
    struct connection *connection = connection_new(set, fd);
    if (!may_linger) {
        /* The request has usually arrived by now, and reading it keeps close() from sending a reset. */
        recv(fd, set->received, CONNECTION_RECEIVE_BYTES, 0);
        connection->is_client_done = true;
    }
    refuse(connection, SLICE(""), refusal);
}

void connection_set_init(struct connection_set *set, struct connection_timeouts timeouts) {
    LIST_INIT(&set->all);
    set->renderer.cors = set->options.cors;
    deadline_queue_init(&set->idle, set->loop, timeouts.idle_ms, on_idle_timeout);
    deadline_queue_init(&set->receiving, set->loop, timeouts.request_ms, on_slow_request);
    deadline_queue_init(&set->sending, set->loop, timeouts.request_ms, on_stalled_answer);
    deadline_queue_init(&set->lingering, set->loop, LINGER_MS, on_idle_timeout);
}

/* Closing an idle connection at once would lose a request that is on its way. */
void connection_set_drain(struct connection_set *set) {
    set->is_draining = true;
    deadline_queue_shorten(&set->idle, DRAIN_GRACE_MS);
    deadline_queue_shorten(&set->lingering, DRAIN_GRACE_MS);
}

void connection_set_free(struct connection_set *set) {
    for (struct connection *connection = LIST_FIRST(&set->all), *next; connection != NULL;
         connection = next) {
        next = LIST_NEXT(connection, link);
        destroy(connection);
    }
    deadline_queue_free(&set->idle);
    deadline_queue_free(&set->receiving);
    deadline_queue_free(&set->sending);
    deadline_queue_free(&set->lingering);
    buffer_free(&set->renderer.message);
    buffer_free(&set->renderer.problem);
}
