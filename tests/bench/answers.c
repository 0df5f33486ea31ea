#include "answers.h"

#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { READ_BYTES = 8192 };

/* From many addresses of 127.0.0.0/8 in turn, as one alone would run short of ports. */
int open_connection(int port, int epoll, void *owner) {
    static uint32_t count;
    struct sockaddr_in source = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + count++ % 250)}};
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&source, sizeof source) != 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {owner}}) != 0) {
        err(EXIT_FAILURE, "cannot connect");
    }
    return fd;
}

void send_request(int fd, struct slice request) {
    if (write(fd, request.data, request.len) != (ssize_t)request.len) err(EXIT_FAILURE, "cannot send");
}

const char *read_answer(int fd, struct buffer *input) {
    char bytes[READ_BYTES];
    ssize_t len = read(fd, bytes, sizeof bytes);
    if (len <= 0) errx(EXIT_FAILURE, "a connection was lost");
    buffer_add(input, slice_bytes(bytes, (size_t)len));
    const char *answer = buffer_string(input), *head_end = strstr(answer, "\r\n\r\n");
    if (head_end == NULL ||
        strlen(head_end + 4) < strtoul(header_of(answer, "Content-Length: ").data, NULL, 10))
        return NULL;
    input->len = 0;
    return answer;
}

long status_of(const char *answer) {
    return strtol(answer + strlen("HTTP/1.1 "), NULL, 10);
}

struct slice header_of(const char *answer, const char *name) {
    const char *at = strcasestr(answer, name);
    if (at == NULL) errx(EXIT_FAILURE, "an answer lacks %s", name);
    at += strlen(name);
    return slice_bytes(at, strcspn(at, "\r"));
}
