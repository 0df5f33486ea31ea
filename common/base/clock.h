/* Clocks and RFC 3339. An instant is milliseconds since 1970 in UTC, up to the end of the year 9999. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#include <time.h>

#define TIME_NONE INT64_C(-1) /* No instant: JSON's null. */
#define TIME_MAX INT64_C(253402300799999)

int64_t clock_now_ms(void);
int64_t clock_monotonic_us(void);
struct timespec clock_deadline(int64_t delay_ms); /* On the monotonic clock. */
void clock_sleep_ms(int64_t duration_ms);

/* Reads RFC 3339 with any offset; digits past the millisecond are dropped. The seconds may be left out, and
 * the offset may be written +0100, +01 or UTC, also after a space. The error is worded to follow a field's
 * name: "has no offset: ...". */
bool clock_parse(struct slice text, int64_t *time_ms, struct error *error);

/* Appends RFC 3339 in UTC, always with milliseconds: 2030-01-02T03:04:05.678Z. Cheap enough for hot paths. */
void clock_format(struct buffer *out, int64_t time_ms);
