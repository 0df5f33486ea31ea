/* An open-loop load: arrivals PORT PATH RATE COUNT FOLLOW_EVERY < TOKENS
 *
 * Buyers come to 127.0.0.1 evenly, at RATE a second, however slow the answers are, and each wait counts from
 * when the buyer was due. Every so many (0 is none) go on to a long poll. Prints a line for each buyer: the
 * status, and the microseconds until it and until `pending_payment` (0 if that was not seen). */
#include "answers.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/prctl.h>

enum { FIRST_LINES = 256, MAX_LINES = 4096, MAX_EVENTS = 256, PATIENCE_US = 60000000 };

struct buyer {
    char *token;
    int64_t due_us, answered_us, written_us;
    long status;
};

struct line {
    int fd;
    struct buyer *buyer;
    struct buffer input;
    struct line *next_idle;
};

static struct {
    int port;
    const char *path;
    struct buyer *buyers;
    long count, follow_every, finished, line_count;
    int epoll;
    struct line *idle;
} run;

static void open_line(void) {
    struct line *line = alloc_zeroed(1, sizeof *line);
    line->fd = open_connection(run.port, run.epoll, line);
    line->next_idle = run.idle;
    run.idle = line;
    run.line_count++;
}

static void ask(const struct line *line, const char *method, struct slice path, const char *query) {
    static struct buffer request;
    request.len = 0;
    buffer_printf(&request,
                  "%s %.*s%s HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer %s\r\nIdempotency-Key: first\r\n"
                  "Content-Length: 0\r\n\r\n",
                  method, SLICE_ARGS(path), query, line->buyer->token);
    send_request(line->fd, buffer_slice(&request));
}

static void take_answer(struct line *line, const char *answer) {
    struct buyer *buyer = line->buyer;
    int64_t waited_us = clock_monotonic_us() - buyer->due_us;
    if (buyer->status == 0) {
        buyer->status = status_of(answer);
        buyer->answered_us = waited_us;
        if (buyer->status == 202 && run.follow_every > 0 && (buyer - run.buyers) % run.follow_every == 0) {
            ask(line, "GET", header_of(answer, "Location: "), "?wait=30");
            return;
        }
    } else if (strstr(answer, "\"status\":\"pending_payment\"") != NULL) {
        buyer->written_us = waited_us;
    }
    run.finished++;
    line->next_idle = run.idle;
    run.idle = line;
}

static void receive(struct line *line) {
    const char *answer = read_answer(line->fd, &line->input);
    if (answer != NULL) take_answer(line, answer);
}

static void receive_until(int64_t until_us) {
    int64_t left_us = MAX(0, until_us - clock_monotonic_us());
    struct epoll_event events[MAX_EVENTS];
    struct timespec timeout = {left_us / 1000000, left_us % 1000000 * 1000};
    int count = epoll_pwait2(run.epoll, events, MAX_EVENTS, &timeout, NULL);
    for (int i = 0; i < count; i++) receive(events[i].data.ptr);
}

static void receive_or_give_up(int64_t until_us, const char *complaint) {
    if (clock_monotonic_us() > until_us) errx(EXIT_FAILURE, "%s", complaint);
    receive_until(until_us);
}

/* Answers are read first. Otherwise, once late, this would connect for every buyer and get ever later. */
static struct line *take_line(const struct buyer *buyer) {
    if (run.idle == NULL) receive_until(0);
    if (run.idle == NULL && run.line_count < MAX_LINES) open_line();
    while (run.idle == NULL) receive_or_give_up(buyer->due_us + PATIENCE_US, "no connection came free");
    struct line *line = run.idle;
    run.idle = line->next_idle;
    return line;
}

static void arrive(struct buyer *buyer) {
    struct line *line = take_line(buyer);
    line->buyer = buyer;
    ask(line, "POST", slice_of(run.path), "");
}

static void read_tokens(void) {
    run.buyers = alloc_zeroed((size_t)run.count, sizeof *run.buyers);
    for (long i = 0; i < run.count; i++) {
        if (scanf("%ms", &run.buyers[i].token) != 1) errx(EXIT_FAILURE, "there are too few tokens");
    }
}

static void press(double rate) {
    int64_t began_us = clock_monotonic_us();
    for (long i = 0; i < run.count; i++) {
        run.buyers[i].due_us = began_us + (int64_t)((double)i * 1e6 / rate);
        while (clock_monotonic_us() < run.buyers[i].due_us) receive_until(run.buyers[i].due_us);
        arrive(&run.buyers[i]);
    }
    int64_t until_us = clock_monotonic_us() + PATIENCE_US;
    while (run.finished < run.count) receive_or_give_up(until_us, "some buyers got no answer");
}

int main(int argc, char **argv) {
    if (argc != 6) errx(2, "usage: arrivals PORT PATH RATE COUNT FOLLOW_EVERY < TOKENS");
    run.port = (int)strtol(argv[1], NULL, 10);
    run.path = argv[2];
    run.count = strtol(argv[4], NULL, 10);
    run.follow_every = strtol(argv[5], NULL, 10);
    run.epoll = epoll_create1(0);
    prctl(PR_SET_TIMERSLACK, 1); /* Or each buyer would come up to 50 µs late. */
    read_tokens();
    for (int i = 0; i < FIRST_LINES; i++) open_line();
    press(strtod(argv[3], NULL));
    for (const struct buyer *buyer = run.buyers; buyer < run.buyers + run.count; buyer++)
        printf("%ld %" PRId64 " %" PRId64 "\n", buyer->status, buyer->answered_us, buyer->written_us);
    return EXIT_SUCCESS;
}
