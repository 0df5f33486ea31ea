/* The values that several documents share: names, buyers, money and format versions. Each `_read` function
 * reads one member of a JSON object, and on failure sets the object's error. */
#pragma once

#include "common/base/buffer.h"
#include "common/json/read.h"

#define NAME_SIZE 65   /* A sale's id or a SKU, with its NUL. */
#define BUYER_SIZE 256 /* A buyer, with its NUL. */
#define CURRENCY_SIZE 4

#define NAME_RULE "1 to 64 of A-Z, a-z, 0-9, '.', '_' and '-', starting with a letter or digit"
#define BUYER_RULE "1 to 255 bytes of UTF-8 without control characters"
#define CURRENCY_RULE "a current ISO 4217 code, such as CNY, EUR or JPY"

bool name_is_valid(struct slice name);
bool buyer_is_valid(struct slice buyer);

/* A name that is all digits, as many SKUs are, may be sent as a number. */
bool name_read(const struct json_object *object, const char *member, enum json_need need,
               char name[NAME_SIZE]);
bool buyer_read(const struct json_object *object, const char *member, char buyer[BUYER_SIZE]);

/* Fails unless the member, a stored document's format version, is `known`. */
bool format_read(const struct json_object *object, const char *member, int64_t known);

/* An amount in the currency's minor unit. 180.00 is refused although it is whole: its sender means 18000. */
bool money_read(const struct json_object *object, const char *member, enum json_need need, int64_t *amount);

/* Accepts any three letters, and stores them as capitals: a stored sale or order may have a code that ISO
 * 4217 lacks or has withdrawn. */
bool currency_read(const struct json_object *object, char currency[CURRENCY_SIZE]);

bool currency_is_iso_4217(const char currency[CURRENCY_SIZE]);

/* Writes a time that the shop gave. One in whole seconds comes back without a fraction. */
void given_time_write(struct buffer *out, const char *name, int64_t time_ms);
