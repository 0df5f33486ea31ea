/* A view of bytes that something else owns. Not NUL-terminated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

struct slice {
    const char *data;
    size_t len;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})
#define SLICE_ARGS(slice) (int)(slice).len, (slice).data /* For "%.*s". */

static inline struct slice slice_of(const char *string) {
    return (struct slice){string, strlen(string)};
}

static inline struct slice slice_bytes(const void *data, size_t len) {
    return (struct slice){data, len};
}

/* What follows the first `count` bytes, which must exist. */
static inline struct slice slice_after(struct slice slice, size_t count) {
    return (struct slice){slice.data + count, slice.len - count};
}

static inline struct slice slice_at_most(struct slice slice, size_t max_len) {
    return (struct slice){slice.data, slice.len < max_len ? slice.len : max_len};
}

static inline bool slice_equals(struct slice a, struct slice b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

static inline bool slice_equals_nocase(struct slice a, struct slice b) {
    return slice_equals(a, b) || (a.len == b.len && strncasecmp(a.data, b.data, a.len) == 0);
}

/* Copies to a C string. False, with nothing copied, if it does not fit in `size` bytes. */
static inline bool slice_copy(struct slice slice, char *string, size_t size) {
    if (slice.len >= size) return false;
    if (slice.len > 0) memcpy(string, slice.data, slice.len);
    string[slice.len] = '\0';
    return true;
}

/* Removes and returns what precedes the first `separator` (or all of `text`), and drops the separator. */
static inline struct slice slice_split_first(struct slice *text, char separator) {
    const char *found = text->len == 0 ? NULL : memchr(text->data, separator, text->len);
    struct slice front = {text->data, found == NULL ? text->len : (size_t)(found - text->data)};
    if (text->len > 0) *text = slice_after(*text, found == NULL ? front.len : front.len + 1);
    return front;
}

/* Like slice_split_first, from the other end: removes and returns what follows the last `separator`. */
static inline struct slice slice_split_last(struct slice *text, char separator) {
    size_t start = text->len;
    while (start > 0 && text->data[start - 1] != separator) start--;
    struct slice back = slice_after(*text, start);
    text->len = start == 0 ? 0 : start - 1;
    return back;
}

static inline bool char_is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* Drops the spaces and tabs around `text`. */
static inline struct slice slice_trim(struct slice text) {
    while (text.len > 0 && char_is_blank(text.data[0])) text = slice_after(text, 1);
    while (text.len > 0 && char_is_blank(text.data[text.len - 1])) text.len--;
    return text;
}
