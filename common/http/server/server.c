/* Listens, accepts clients up to a limit, and hands each socket to connection.c. */
#include "common/http/server/server.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/http/server/connection.h"
#include "common/telemetry/log.h"
#include "common/telemetry/metrics.h"

#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#define BACKLOG 65535       /* The kernel lowers it to net.core.somaxconn. */
#define ACCEPTS_PER_TURN 64 /* So that a rush of new clients does not hold up the connected ones. */
#define PAUSE_MS 100
#define MAX_UNSENT_BYTES (128 * 1024)
#define MAX_OPERATIONS_CONNECTIONS 64
#define MAX_LINGERING_REJECTED 64 /* Rejected clients kept open at a time, so that their 503 arrives. */
#define SPARE_FILES 1024          /* For health checks, Redis, Kafka and rejected clients. */

/* The defaults are here too, for a server that is opened without a command line. */
static int64_t max_connections = 65536;
static struct connection_timeouts timeouts = {.request_ms = 10000, .idle_ms = 75000};

const struct setting http_settings[] = {
    {"MAX_CONNECTIONS", SETTING_INTEGER, &max_connections, .fallback = "65536", .min = 1, .max = 10000000,
     .help = "Clients that may be connected at once, if the limit on open files allows. More get 503."},
    {"REQUEST_TIMEOUT_MS", SETTING_INTEGER, &timeouts.request_ms, .fallback = "10000", .min = 10,
     .max = 3600000, .help = "How long a client may take to send a request, or leave an answer unread."},
    {"IDLE_TIMEOUT_MS", SETTING_INTEGER, &timeouts.idle_ms, .fallback = "75000", .min = 10, .max = 86400000,
     .help = "How long a connection is kept without a request. Set it above the load balancer's."},
    {0},
};

METRIC(open_connections, .name = "seckill_http_connections", .help = "Clients that are connected.",
       .type = METRIC_GAUGE)

union endpoint {
    struct sockaddr_in6 v6; /* First because largest: {0} then clears every byte. */
    struct sockaddr_in v4;
    struct sockaddr any;
};

struct http_server {
    LIST_ENTRY(http_server) link; /* In `listening`. */
    union endpoint endpoint;
    int fd; /* -1 once draining. */
    struct event *acceptable;
    struct timer *pause;
    bool is_started, has_warned;

    size_t limit, rejected_count;
    atomic_size_t *admitted; /* admitted_in_process, or for the operations port admitted_here. */
    atomic_size_t admitted_here;
    struct timer *drained;
    struct connection_set connections;
};

static atomic_size_t admitted_in_process;
static pthread_mutex_t listening_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, http_server) listening = LIST_HEAD_INITIALIZER(listening);

static bool parse_host(struct slice text, uint16_t port, union endpoint *endpoint) {
    char host[INET6_ADDRSTRLEN];
    if (text.len >= 2 && text.data[0] == '[' && text.data[text.len - 1] == ']') {
        endpoint->v6.sin6_family = AF_INET6;
        endpoint->v6.sin6_port = htons(port);
        return slice_copy(slice_bytes(text.data + 1, text.len - 2), host, sizeof host) &&
               inet_pton(AF_INET6, host, &endpoint->v6.sin6_addr) == 1;
    }
    endpoint->v4.sin_family = AF_INET;
    endpoint->v4.sin_port = htons(port);
    return slice_copy(text, host, sizeof host) && inet_pton(AF_INET, host, &endpoint->v4.sin_addr) == 1;
}

static bool parse_endpoint(const char *address, union endpoint *endpoint, struct error *error) {
    *endpoint = (union endpoint){0};
    const char *colon = strrchr(address, ':');
    int64_t port;
    if (colon == NULL || !text_to_integer(slice_of(colon + 1), UINT16_MAX, &port) || port == 0)
        return error_set(error, "must end in a port from 1 to 65535, as in 127.0.0.1:8080");
    if (!parse_host(slice_bytes(address, (size_t)(colon - address)), (uint16_t)port, endpoint))
        return error_set(error, "must start with a numeric host, as in 0.0.0.0:8080 or [::]:8080");
    return true;
}

bool http_check_address(const char *address, struct error *error) {
    union endpoint endpoint;
    return parse_endpoint(address, &endpoint, error);
}

static bool set_option(int fd, int level, int name, int value) {
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

/* Accepted sockets inherit the TCP options. The bound on unsent bytes keeps a client that does not read from
 * holding megabytes of the kernel's, and lets us see that a slow one is making progress. */
static int open_socket(const union endpoint *endpoint, bool shares_port, struct error *error) {
    int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
        set_option(fd, SOL_SOCKET, SO_REUSEPORT, shares_port) &&
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1)) {
        set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, MAX_UNSENT_BYTES); /* Some sandboxes lack it. */
        if (bind(fd, &endpoint->any, sizeof *endpoint) == 0) return fd;
    }
    error_set(error, "%s", strerror(errno));
    if (fd >= 0) close(fd);
    return -1;
}

/* SO_REUSEPORT would let a second process take half of the clients unnoticed. So the first of this process's
 * servers on an address checks that it can bind without that option. */
static bool may_share(const union endpoint *endpoint, struct error *error) {
    const struct http_server *other;
    LIST_FOREACH (other, &listening, link) {
        if (memcmp(&other->endpoint.v6, &endpoint->v6, sizeof endpoint->v6) == 0) return true;
    }
    int fd = open_socket(endpoint, false, error);
    if (fd >= 0) close(fd);
    return fd >= 0;
}

/* The caller holds listening_lock. */
static bool start_listening(struct http_server *server, const struct http_options *options,
                            struct error *error) {
    if (!parse_endpoint(options->address, &server->endpoint, error)) return false;
    if (options->shares_port && !may_share(&server->endpoint, error)) return false;
    server->fd = open_socket(&server->endpoint, options->shares_port, error);
    if (server->fd < 0) return false;
    if (listen(server->fd, BACKLOG) != 0) {
        error_set(error, "%s", strerror(errno));
        close(server->fd);
        return false;
    }
    LIST_INSERT_HEAD(&listening, server, link);
    return true;
}

static void stop_listening(struct http_server *server) {
    if (server->fd < 0) return;
    event_free(server->acceptable);
    timer_free(server->pause);
    pthread_mutex_lock(&listening_lock);
    close(server->fd);
    LIST_REMOVE(server, link);
    pthread_mutex_unlock(&listening_lock);
    server->fd = -1;
}

static size_t file_limit(void) {
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) == 0 ? files.rlim_cur : SIZE_MAX;
}

/* Clients must not take the last file descriptors: the process could then reach nothing it depends on. */
static size_t connection_limit(void) {
    size_t files = file_limit();
    return MIN(files - MIN(files / 4, SPARE_FILES), (size_t)max_connections);
}

/* Linux doubles the table of descriptors on demand, and in a process with threads each doubling blocks for an
 * RCU grace period, 10 to 20 ms. That would hit just as a crowd connects. The table never shrinks, and takes
 * 8 bytes a slot. */
static void grow_descriptor_table(const struct http_server *server) {
    size_t slots = MIN(server->limit + SPARE_FILES, file_limit());
    int last = fcntl(server->fd, F_DUPFD_CLOEXEC, (int)slots - 1);
    if (last >= 0) close(last);
}

static struct in6_addr host_of(const union endpoint *endpoint) {
    if (endpoint->any.sa_family == AF_INET6) return endpoint->v6.sin6_addr;
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), endpoint->v4.sin_addr.s_addr}};
}

static void admit_or_reject(struct http_server *server, int fd, const union endpoint *peer) {
    struct http_error refusal = {503, "the server was stopped before it was ready"};
    if (server->is_started) {
        if (atomic_fetch_add(server->admitted, 1) < server->limit) {
            if (!server->connections.options.is_operations) metric_add(&open_connections, 0, 1);
            connection_admit(&server->connections, fd, host_of(peer));
            return;
        }
        atomic_fetch_sub(server->admitted, 1);
        http_error_set(&refusal, 503, "the server is at its limit of %zu connections", server->limit);
    }
    server->rejected_count++;
    connection_reject(&server->connections, fd, &refusal, server->rejected_count <= MAX_LINGERING_REJECTED);
}

static void check_drained(struct http_server *server) {
    if (server->drained != NULL && LIST_EMPTY(&server->connections.all))
        timer_set_end_of_turn(server->drained);
}

static void on_connection_gone(struct connection_set *set, bool was_admitted) {
    struct http_server *server = CONTAINER_OF(set, struct http_server, connections);
    if (was_admitted) {
        atomic_fetch_sub(server->admitted, 1);
        if (!set->options.is_operations) metric_add(&open_connections, 0, -1);
    } else {
        server->rejected_count--;
    }
    check_drained(server);
}

/* The listening socket stays readable while clients wait, so retrying at once would spin. */
static void pause_accepting(struct http_server *server, int cause) {
    if (!server->has_warned) log_warn("cannot accept connections for now", "error", strerror(cause));
    server->has_warned = true;
    event_del(server->acceptable);
    timer_set(server->pause, PAUSE_MS);
}

static void accept_clients(struct http_server *server, int limit) {
    for (int i = 0; i < limit; i++) {
        union endpoint peer = {0};
        int fd = accept4(server->fd, &peer.any, &(socklen_t){sizeof peer}, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            admit_or_reject(server, fd, &peer);
        } else if (errno == EAGAIN) {
            server->has_warned = false;
            return;
        } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            pause_accepting(server, errno);
            return;
        } /* Any other error concerns that one client alone. */
    }
}

static void on_acceptable(evutil_socket_t fd, short events, void *server) {
    (void)fd, (void)events;
    accept_clients(server, ACCEPTS_PER_TURN);
}

static void on_pause_over(void *server) {
    http_server_start(server);
}

struct http_server *http_server_open(struct loop *loop, const struct http_options *options) {
    struct http_server *server = alloc_zeroed(1, sizeof *server);
    struct error error;
    pthread_mutex_lock(&listening_lock);
    bool is_listening = start_listening(server, options, &error);
    pthread_mutex_unlock(&listening_lock);
    if (!is_listening) {
        log_error("cannot listen", "address", options->address, "error", error.text);
        free(server);
        return NULL;
    }
    server->acceptable =
        must(event_new(loop_base(loop), server->fd, EV_READ | EV_PERSIST, on_acceptable, server));
    server->pause = timer_new(loop, on_pause_over, server);
    server->limit = options->is_operations ? MAX_OPERATIONS_CONNECTIONS : connection_limit();
    if (!options->is_operations) grow_descriptor_table(server);
    server->admitted = options->is_operations ? &server->admitted_here : &admitted_in_process;
    server->connections.loop = loop;
    server->connections.options = *options;
    server->connections.on_gone = on_connection_gone;
    connection_set_init(&server->connections, timeouts);
    return server;
}

void http_server_start(struct http_server *server) {
    if (server->fd < 0) return; /* A drain came first. */
    server->is_started = true;
    if (event_add(server->acceptable, NULL) != 0) pause_accepting(server, errno);
}

void http_server_drain(struct http_server *server, loop_cb *on_drained, void *arg) {
    assert(server->fd >= 0);
    accept_clients(server, BACKLOG); /* Closing the socket would reset the clients in its backlog. */
    stop_listening(server);
    connection_set_drain(&server->connections);
    server->drained = timer_new(server->connections.loop, on_drained, arg);
    check_drained(server);
}

void http_server_free(struct http_server *server) {
    if (server == NULL) return;
    stop_listening(server);
    connection_set_free(&server->connections);
    timer_free(server->drained);
    free(server);
}
