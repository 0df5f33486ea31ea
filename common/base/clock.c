#include "common/base/clock.h"

#include "common/base/text.h"

#include <errno.h>

#define DAY_MS INT64_C(86400000)
#define EXAMPLES "2030-01-02T15:04:05Z or 2030-01-02T23:04:05+08:00"

static int64_t read_clock_us(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_now_ms(void) {
    return read_clock_us(CLOCK_REALTIME) / 1000;
}

int64_t clock_monotonic_us(void) {
    return read_clock_us(CLOCK_MONOTONIC);
}

struct timespec clock_deadline(int64_t delay_ms) {
    int64_t until_us = clock_monotonic_us() + delay_ms * 1000;
    return (struct timespec){until_us / 1000000, until_us % 1000000 * 1000};
}

void clock_sleep_ms(int64_t duration_ms) {
    if (duration_ms <= 0) return;
    struct timespec left = {.tv_sec = duration_ms / 1000, .tv_nsec = duration_ms % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

/* strptime would let spaces and short fields pass, so the grammar is checked here and libc is left the
 * calendar. Each take_ function consumes what it recognises from the front of `text`. */

static bool take_one_of(struct slice *text, const char *characters) {
    if (text->len == 0 || text->data[0] == '\0' || strchr(characters, text->data[0]) == NULL) return false;
    *text = slice_after(*text, 1);
    return true;
}

static bool take_digits(struct slice *text, size_t count, int *value) {
    int64_t number = 0;
    if (text->len < count || !text_to_integer(slice_bytes(text->data, count), INT32_MAX, &number))
        return false;
    *value = (int)number;
    *text = slice_after(*text, count);
    return true;
}

static bool take_date(struct slice *text, struct tm *fields) {
    if (!take_digits(text, 4, &fields->tm_year) || !take_one_of(text, "-") ||
        !take_digits(text, 2, &fields->tm_mon) || !take_one_of(text, "-") ||
        !take_digits(text, 2, &fields->tm_mday))
        return false;
    fields->tm_year -= 1900;
    fields->tm_mon -= 1;
    return true;
}

static bool take_fraction(struct slice *text, int *fraction_ms) {
    if (!take_one_of(text, ".")) return true;
    size_t len = text->len;
    for (int digit = 0, weight = 100; take_digits(text, 1, &digit); weight /= 10)
        *fraction_ms += digit * weight;
    return text->len < len;
}

/* Java leaves out the seconds of a whole minute. */
static bool take_time(struct slice *text, struct tm *fields, int *fraction_ms) {
    if (!take_digits(text, 2, &fields->tm_hour) || !take_one_of(text, ":") ||
        !take_digits(text, 2, &fields->tm_min))
        return false;
    return !take_one_of(text, ":") ||
           (take_digits(text, 2, &fields->tm_sec) && take_fraction(text, fraction_ms));
}

/* Besides RFC 3339's Z and +01:00: strftime's +0100, PostgreSQL's +01, and Ruby's " +0100" and " UTC". */
static bool read_offset(struct slice text, int *offset_seconds) {
    take_one_of(&text, " ");
    if (slice_equals_nocase(text, SLICE("Z")) || slice_equals(text, SLICE("UTC"))) return true;
    int sign = take_one_of(&text, "+") ? 1 : take_one_of(&text, "-") ? -1 : 0;
    int hours = 0, minutes = 0;
    if (sign == 0 || !take_digits(&text, 2, &hours)) return false;
    if (text.len > 0) {
        take_one_of(&text, ":");
        if (!take_digits(&text, 2, &minutes)) return false;
    }
    *offset_seconds = sign * (hours * 3600 + minutes * 60);
    return text.len == 0 && hours <= 23 && minutes <= 59;
}

/* A leap second counts as the first of the next minute, as it does in POSIX time. */
static bool to_seconds(const struct tm *fields, int64_t *seconds) {
    if (fields->tm_hour > 23 || fields->tm_min > 59 || fields->tm_sec > 60) return false;
    struct tm date = {.tm_year = fields->tm_year, .tm_mon = fields->tm_mon, .tm_mday = fields->tm_mday};
    *seconds = (int64_t)timegm(&date) + fields->tm_hour * 3600 + fields->tm_min * 60 + fields->tm_sec;
    return date.tm_mon == fields->tm_mon && date.tm_mday == fields->tm_mday; /* timegm rolls Feb 30 over. */
}

static bool refuse_form(struct error *error) {
    return error_set(error, "must be an RFC 3339 time, such as " EXAMPLES);
}

bool clock_parse(struct slice text, int64_t *time_ms, struct error *error) {
    struct tm fields = {0};
    int fraction_ms = 0, offset_seconds = 0;
    if (!take_date(&text, &fields) || !take_one_of(&text, "Tt ") || !take_time(&text, &fields, &fraction_ms))
        return refuse_form(error);
    if (text.len == 0) return error_set(error, "has no offset: add the missing time zone, as in " EXAMPLES);
    if (!read_offset(text, &offset_seconds)) return refuse_form(error);

    int64_t seconds = 0;
    if (!to_seconds(&fields, &seconds)) return error_set(error, "names a date or time that does not exist");
    int64_t instant_ms = (seconds - offset_seconds) * 1000 + fraction_ms;
    if (instant_ms < 0 || instant_ms > TIME_MAX) return error_set(error, "must be in the years 1970 to 9999");
    *time_ms = instant_ms;
    return true;
}

static void put_digits(char *at, size_t count, int64_t value) {
    for (; count > 0; value /= 10) at[--count] = (char)('0' + value % 10);
}

/* gmtime_r takes a lock that all threads share, so each thread remembers the last date it asked for. */
static void put_date(char *at, int64_t day) {
    static _Thread_local int64_t known_day = -1;
    static _Thread_local struct tm date;
    if (day != known_day) {
        time_t midnight = day * (DAY_MS / 1000);
        gmtime_r(&midnight, &date);
        known_day = day;
    }
    put_digits(at, 4, date.tm_year + 1900);
    put_digits(at + 5, 2, date.tm_mon + 1);
    put_digits(at + 8, 2, date.tm_mday);
}

void clock_format(struct buffer *out, int64_t time_ms) {
    /* A deadline computed from a valid instant may still leave the range that the format can spell. */
    time_ms = time_ms < 0 ? 0 : time_ms > TIME_MAX ? TIME_MAX : time_ms;
    int64_t day_ms = time_ms % DAY_MS;
    char text[] = "YYYY-MM-DDThh:mm:ss.fffZ";
    put_date(text, time_ms / DAY_MS);
    put_digits(text + 11, 2, day_ms / 3600000);
    put_digits(text + 14, 2, day_ms / 60000 % 60);
    put_digits(text + 17, 2, day_ms / 1000 % 60);
    put_digits(text + 20, 3, day_ms % 1000);
    buffer_add(out, slice_bytes(text, sizeof text - 1));
}
