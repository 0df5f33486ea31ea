/* Heads, paths and queries are all lists with a separator. */
#pragma once

#include "common/slice.h"

/* Takes what precedes the first `separator` off `text`, and drops the separator. Without one, takes all. */
static inline struct slice cut_at(struct slice *text, char separator) {
    const char *found = text->len == 0 ? NULL : memchr(text->data, separator, text->len);
    struct slice front = {text->data, found == NULL ? text->len : (size_t)(found - text->data)};
    if (text->len > 0) *text = slice_after(*text, found == NULL ? front.len : front.len + 1);
    return front;
}
