/* A drop as browsers make it: browsers PORT MERCHANT_PORT SALE TOKEN_FILE AT_ONCE WAIT_EVERY [in-step]
 *
 * Each buyer in the file takes the steps below, on a new connection to 127.0.0.1, and every so many (0 is
 * none) are willing to wait. The shop reports each winner's payment, with the key in ADMIN_TOKEN. With
 * `in-step`, all AT_ONCE buyers finish a step before any takes the next: the step's name and the number who
 * took it are then printed, and a line is awaited on the input. The last line has how many paid, wait and
 * were refused. */
#include "answers.h"
#include "common/base/alloc.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MAX_EVENTS = 256, PATIENCE_MS = 60000 };
enum step { CONNECT, READ_SALE, LIST, BUY, FOLLOW, PAY, SEE_PAID, POLL_SALE, POLL_LIST, LEAVE, STEP_COUNT };
enum fate { WON, WAITS, LOST, FATE_COUNT };

static const char *const step_names[] = {"connect", "read", "list",      "buy",       "follow",
                                         "pay",     "see",  "poll-sale", "poll-list", "leave"};

struct browser {
    enum step step; /* The one that it takes next, or whose answer it awaits. */
    enum fate fate;
    bool is_willing;
    int fd, shop_fd; /* The shop keeps its connection for the next buyer. 0 until it has one. */
    char *token, order[64];
    struct buffer input;
};

static struct {
    int port, merchant_port, epoll;
    const char *sale, *admin_token;
    FILE *tokens;
    long wait_every, arrived, awaited, taken[STEP_COUNT], fates[FATE_COUNT];
    enum step stop; /* No browser takes this step or a later one yet. */
} run;

static void ask(int fd, const char *method, struct buffer *path, const char *token, const char *body) {
    static struct buffer request;
    request.len = 0;
    buffer_printf(
        &request,
        "%s %s HTTP/1.1\r\nHost: shop\r\nAccept: */*\r\nAccept-Encoding: gzip, deflate, br, zstd\r\n"
        "Accept-Language: en-GB,en;q=0.9\r\nReferer: https://shop.example/drop\r\n"
        "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)\r\n"
        "Sec-Fetch-Dest: empty\r\nSec-Fetch-Mode: cors\r\nSec-Fetch-Site: same-origin\r\n",
        method, buffer_string(path));
    if (token != NULL) buffer_printf(&request, "Authorization: Bearer %s\r\n", token);
    if (body != NULL)
        buffer_printf(&request, "Idempotency-Key: first\r\nContent-Length: %zu\r\n", strlen(body));
    buffer_printf(&request, "\r\n%s", body != NULL ? body : "");
    send_request(fd, buffer_slice(&request));
    run.awaited++;
}

static void report_payment(struct browser *browser, struct buffer *path) {
    char body[sizeof browser->order + sizeof "{\"payment_id\":\"pi_\"}"];
    snprintf(body, sizeof body, "{\"payment_id\":\"pi_%s\"}", browser->order);
    if (browser->shop_fd == 0) browser->shop_fd = open_connection(run.merchant_port, run.epoll, browser);
    path->len = 0;
    buffer_printf(path, "/admin/v1/orders/%s/pay", browser->order);
    ask(browser->shop_fd, "POST", path, run.admin_token, body);
}

static void send_step(struct browser *browser) {
    static struct buffer path;
    enum step step = browser->step;
    bool is_public = step == READ_SALE || step == POLL_SALE;
    path.len = 0;
    buffer_printf(&path, "/v1/sales/%s%s", run.sale, is_public ? "" : "/orders");
    if (step == FOLLOW || step == SEE_PAID)
        buffer_printf(&path, "/%s%s", browser->order, step == FOLLOW ? "?wait=30" : "");
    if (step == PAY) {
        report_payment(browser, &path);
    } else if (step == BUY) {
        ask(browser->fd, "POST", &path, browser->token,
            browser->is_willing ? "{\"quantity\":1,\"wait\":true}" : "{\"quantity\":1}");
    } else {
        ask(browser->fd, "GET", &path, is_public ? NULL : browser->token, NULL);
    }
}

static bool skips_step(const struct browser *browser) {
    if (browser->step == FOLLOW) return browser->fate == LOST;
    if (browser->step == PAY || browser->step == SEE_PAID) return browser->fate != WON;
    return (browser->step == POLL_SALE || browser->step == POLL_LIST) && browser->fate == WON;
}

/* Takes steps until one awaits an answer. When a buyer leaves, the next takes their place. */
static void go_on(struct browser *browser) {
    for (; browser->step < run.stop; browser->step = (browser->step + 1) % STEP_COUNT) {
        if (skips_step(browser)) continue;
        if (browser->step == CONNECT && fscanf(run.tokens, "%ms", &browser->token) != 1) return;
        run.taken[browser->step]++;
        if (browser->step == CONNECT) {
            browser->is_willing = run.wait_every > 0 && ++run.arrived % run.wait_every == 0;
            browser->fd = open_connection(run.port, run.epoll, browser);
        } else if (browser->step == LEAVE) {
            run.fates[browser->fate]++;
            close(browser->fd);
            free(browser->token);
        } else {
            send_step(browser);
            return;
        }
    }
}

static bool read_purchase(struct browser *browser, const char *answer) {
    browser->fate = LOST;
    if (status_of(answer) != 202) return strstr(answer, "\"code\":\"sold_out\"") != NULL;
    browser->fate = strstr(answer, "\"status\":\"waiting\"") != NULL ? WAITS : WON;
    struct slice location = header_of(answer, "Location: ");
    const char *id = (const char *)memrchr(location.data, '/', location.len) + 1;
    return slice_copy(slice_after(location, (size_t)(id - location.data)), browser->order,
                      sizeof browser->order);
}

static bool is_as_expected(struct browser *browser, const char *answer) {
    if (browser->step == BUY) return read_purchase(browser, answer);
    const char *wanted = "";
    if (browser->step == FOLLOW) wanted = browser->fate == WON ? "\"pending_payment\"" : "\"waiting\"";
    if (browser->step == PAY || browser->step == SEE_PAID) wanted = "\"status\":\"paid\"";
    if (browser->step == LIST) wanted = "{\"orders\":[]}";
    if (browser->step == POLL_LIST) wanted = browser->fate == WAITS ? "\"waiting\"" : "{\"orders\":[]}";
    return status_of(answer) == 200 && strstr(answer, wanted) != NULL;
}

static void receive(struct browser *browser) {
    const char *answer = read_answer(browser->step == PAY ? browser->shop_fd : browser->fd, &browser->input);
    if (answer == NULL) return;
    if (!is_as_expected(browser, answer)) errx(EXIT_FAILURE, "at %s: %s", step_names[browser->step], answer);
    run.awaited--;
    browser->step++;
    go_on(browser);
}

static void run_until(enum step stop, struct browser *browsers, size_t count) {
    run.stop = stop;
    for (size_t i = 0; i < count; i++) go_on(&browsers[i]);
    while (run.awaited > 0) {
        struct epoll_event events[MAX_EVENTS];
        int ready = epoll_wait(run.epoll, events, MAX_EVENTS, PATIENCE_MS);
        if (ready <= 0) errx(EXIT_FAILURE, "some buyers got no answer");
        for (int i = 0; i < ready; i++) receive(events[i].data.ptr);
    }
}

int main(int argc, char **argv) {
    if (argc < 7) errx(2, "usage: browsers PORT MERCHANT_PORT SALE TOKEN_FILE AT_ONCE WAIT_EVERY [in-step]");
    run.port = (int)strtol(argv[1], NULL, 10);
    run.merchant_port = (int)strtol(argv[2], NULL, 10);
    run.sale = argv[3];
    run.tokens = fopen(argv[4], "r");
    if (run.tokens == NULL) err(EXIT_FAILURE, "cannot open %s", argv[4]);
    size_t count = strtoul(argv[5], NULL, 10);
    run.wait_every = strtol(argv[6], NULL, 10);
    run.admin_token = getenv("ADMIN_TOKEN");
    run.epoll = epoll_create1(0);

    struct browser *browsers = alloc_zeroed(count, sizeof *browsers);
    for (enum step step = 0; argc > 7 && step < STEP_COUNT; step++) {
        run_until(step + 1, browsers, count);
        printf("%s %ld\n", step_names[step], run.taken[step]);
        if (fflush(stdout) != 0 || getchar() == EOF) errx(EXIT_FAILURE, "nobody is listening");
    }
    run_until(STEP_COUNT, browsers, count);
    printf("%ld %ld %ld\n", run.fates[WON], run.fates[WAITS], run.fates[LOST]);
    free(browsers);
    return EXIT_SUCCESS;
}
