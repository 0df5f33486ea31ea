#include "gateway/tokens.h"

#include "common/clock.h"
#include "gateway/auth.h"
#include "gateway/login.h"

#include <stdio.h>
#include <stdlib.h>

#define LIFETIME_MS (24 * 3600 * 1000)

static bool print_token(struct auth *auth, struct slice buyer) {
    if (!buyer_is_valid(buyer)) return false;
    struct buffer token = {0};
    auth_issue(auth, buyer, clock_now_ms() + LIFETIME_MS, &token);
    puts(buffer_string(&token));
    buffer_free(&token);
    return true;
}

static int finish(struct auth *auth, bool valid) {
    auth_free(auth);
    if (!valid) return 2;
    if (fflush(stdout) == 0 && !ferror(stdout)) return EXIT_SUCCESS;
    perror("seckill-gateway: cannot write");
    return EXIT_FAILURE;
}

int tokens_print_one(const char *buyer) {
    struct auth *auth = auth_new(login_config.jwt_secret, NULL);
    bool valid = print_token(auth, slice_of(buyer));
    if (!valid) fputs("seckill-gateway: a buyer must be " BUYER_RULE "\n", stderr);
    return finish(auth, valid);
}

static struct slice buyer_on(struct slice line) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(line.data, byte_order_mark, 3) == 0) line = slice_after(line, 3);
    while (line.len > 0 && (line.data[line.len - 1] == '\n' || line.data[line.len - 1] == '\r')) line.len--;
    return line;
}

int tokens_print_many(const char *operand) {
    (void)operand;
    struct auth *auth = auth_new(login_config.jwt_secret, NULL);
    char *line = NULL;
    size_t size = 0, number = 0;
    bool valid = true;
    for (ssize_t len; valid && (len = getline(&line, &size, stdin)) >= 0; number++) {
        struct slice buyer = buyer_on(slice_bytes(line, (size_t)len));
        valid = buyer.len == 0 || print_token(auth, buyer);
    }
    if (!valid) fprintf(stderr, "seckill-gateway: line %zu: a buyer must be " BUYER_RULE "\n", number);
    free(line);
    return finish(auth, valid);
}
