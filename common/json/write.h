/* Appends JSON to a buffer. `name` is a member's name, which is not escaped, or NULL for an element of an
 * array. Commas follow from the buffer's last byte, so there is no state to carry. */
#pragma once

#include "common/base/buffer.h"

/* Opens the outermost object, whatever the buffer already holds. */
void json_begin(struct buffer *out);

void json_begin_object(struct buffer *out, const char *name);
void json_end_object(struct buffer *out);
void json_begin_array(struct buffer *out, const char *name);
void json_end_array(struct buffer *out);

void json_put_null(struct buffer *out, const char *name);
void json_put_bool(struct buffer *out, const char *name, bool value);
void json_put_integer(struct buffer *out, const char *name, int64_t value);
void json_put_number(struct buffer *out, const char *name, double value);  /* Finite; reads back the same. */
void json_put_time(struct buffer *out, const char *name, int64_t time_ms); /* TIME_NONE is null. */

/* Null if the value is `none`. */
void json_put_optional(struct buffer *out, const char *name, int64_t value, int64_t none);

/* Bytes that are not UTF-8 become U+FFFD, so the output is always valid. A NULL string is null. */
void json_put_string(struct buffer *out, const char *name, const char *value);
void json_put_slice(struct buffer *out, const char *name, struct slice value);

void json_put_raw(struct buffer *out, const char *name, struct slice json); /* Copies it as it is. */
