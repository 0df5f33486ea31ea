/* What the load generators share: connections to this machine, and reading an answer off one. */
#pragma once

#include "common/base/buffer.h"

/* A blocking socket to 127.0.0.1, whose input wakes `epoll` with `owner`. */
int open_connection(int port, int epoll, void *owner);

void send_request(int fd, struct slice request);

/* Reads once. Returns the whole answer, which lasts until the next call, or NULL while more is to come. */
const char *read_answer(int fd, struct buffer *input);

long status_of(const char *answer);
struct slice header_of(const char *answer, const char *name); /* `name` ends in a colon and a space. */
