/* Downloads one small document, as often as asked, by libcurl. It blocks, so it wants a thread of its own. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

struct fetch_options {
    const char *url;     /* http or https. Up to 3 redirects are followed, but none from https to http. */
    const char *ca_file; /* PEM certificates to trust in place of the system's, or NULL. */
    int64_t timeout_ms;  /* For all of a download, from the name's lookup on. */
    size_t max_bytes;
};

struct fetch;

/* For a setting's `check`. */
bool fetch_check_url(const char *url, struct error *error);
bool fetch_check_ca_file(const char *path, struct error *error);

struct fetch *fetch_new(const struct fetch_options *options); /* Copies the options. */
void fetch_free(struct fetch *fetch);

/* Replaces `body` with that of a 200. The error may name the host, but no other part of the URL. */
bool fetch_get(struct fetch *fetch, struct buffer *body, struct error *error);

/* From any thread: the download under way fails at once, as does every later one. */
void fetch_cancel(struct fetch *fetch);
bool fetch_is_cancelled(const struct fetch *fetch);
