/* The shop's own notes on a sale, an item or an order. Seckill only keeps them, and never shows them to
 * buyers. They are held as JSON with sorted keys, so that equal notes are equal text, or as NULL if there are
 * none. */
#pragma once

#include "common/base/buffer.h"
#include "common/json/read.h"

#define METADATA_MAX_KEYS 50
#define METADATA_MAX_KEY_BYTES 128
#define METADATA_MAX_BYTES 8192 /* Of all keys and values together. */

/* Reads the member `metadata`, which may be absent or null, into `*text`, which must be NULL. Free it
 * afterwards. */
bool metadata_read(const struct json_object *object, char **text);

bool metadata_is_readable(struct slice text); /* For text that was stored without a checksum. */

void metadata_write(const char *text, struct buffer *out); /* As the member `metadata`. */
