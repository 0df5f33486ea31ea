/* The values that several documents share: names, SKUs, buyers, money and format versions. Each `_read`
 * function reads one member of a JSON object, and on failure sets the object's error. */
#pragma once

#include "common/base/buffer.h"
#include "common/json/read.h"

/* Each includes the NUL. */
#define NAME_SIZE 65 /* A sale's id, or a quota's. */
#define SKU_SIZE 129
#define BUYER_SIZE 256
#define CURRENCY_SIZE 4

#define NAME_RULE "1 to 64 of A-Z, a-z, 0-9, '.', '_' and '-', starting with a letter or digit"
#define SKU_RULE "1 to 128 bytes of UTF-8, without control characters or a space at either end"
#define BUYER_RULE "1 to 255 bytes of UTF-8 without control characters"
#define CURRENCY_RULE "a current ISO 4217 code, such as CNY, EUR or JPY"

bool name_is_valid(struct slice name);
bool sku_is_valid(struct slice sku);
bool buyer_is_valid(struct slice buyer);

/* Each is required. One that is all digits, as many SKUs and users' ids are, may be sent as a number. */
bool name_read(const struct json_object *object, const char *member, char name[NAME_SIZE]);
bool sku_read(const struct json_object *object, const char *member, char sku[SKU_SIZE]);
bool buyer_read(const struct json_object *object, const char *member, char buyer[BUYER_SIZE]);

/* Reads an element of one of the object's arrays. An error calls it `name`, such as "skus[2]". */
bool sku_read_element(const struct json_object *object, const char *name, const cJSON *element,
                      char sku[SKU_SIZE]);

/* Fails unless the member, a stored document's format version, is `known`. */
bool format_read(const struct json_object *object, const char *member, int64_t known);

/* An amount in the currency's minor unit. 180.00 is refused although it is whole: its sender means 18000. */
bool money_read(const struct json_object *object, const char *member, enum json_need need, int64_t *amount);
bool money_read_signed(const struct json_object *object, const char *member, int64_t *amount); /* Required. */

/* Accepts any three letters, and stores them as capitals: a stored sale or order may have a code that ISO
 * 4217 lacks or has withdrawn. */
bool currency_read(const struct json_object *object, char currency[CURRENCY_SIZE]);

bool currency_is_iso_4217(const char currency[CURRENCY_SIZE]);

/* Whether the values of `If-Match` headers, each followed by a comma, allow a change to this version. Empty
 * allows any. A version may be quoted as in RFC 9110, bare, or made weak by a proxy. */
bool if_match_allows(const char *list, int64_t version);

/* Writes a time that the shop gave. One in whole seconds comes back without a fraction. */
void given_time_write(struct buffer *out, const char *name, int64_t time_ms);
