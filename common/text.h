/* Checks on text that users send. */
#pragma once

#include "common/slice.h"

#include <stdint.h>

/* The length of the UTF-8 character that `text` starts with, or 0 if it is not a valid one. */
size_t text_character_len(struct slice text);

/* Valid UTF-8 without control characters (C0, DEL and C1). */
bool text_is_printable(struct slice text);

/* Decimal digits alone, at most `max`. */
bool text_to_integer(struct slice text, int64_t max, int64_t *value);
