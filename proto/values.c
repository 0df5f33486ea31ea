#include "proto/values.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/json/write.h"

#include <ctype.h>
#include <inttypes.h>

bool name_is_valid(struct slice name) {
    if (name.len == 0 || name.len >= NAME_SIZE) return false;
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = (unsigned char)name.data[i];
        if (!isalnum(c) && (i == 0 || (c != '.' && c != '_' && c != '-'))) return false;
    }
    return true;
}

/* The spaces that come along when a SKU is copied from a page or a spreadsheet. */
static bool has_space_at_an_end(struct slice text) {
    static const char *const spaces[] = {" ", "\u00a0", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        size_t len = strlen(spaces[i]);
        if (len <= text.len && (memcmp(text.data, spaces[i], len) == 0 ||
                                memcmp(text.data + text.len - len, spaces[i], len) == 0))
            return true;
    }
    return false;
}

bool sku_is_valid(struct slice sku) {
    return sku.len > 0 && sku.len < SKU_SIZE && text_is_printable(sku) && !has_space_at_an_end(sku);
}

bool buyer_is_valid(struct slice buyer) {
    return buyer.len > 0 && buyer.len < BUYER_SIZE && text_is_printable(buyer);
}

static bool read_by_rule(const struct json_object *object, const char *member, bool (*is_valid)(struct slice),
                         const char *rule, char *string, size_t size) {
    const cJSON *node = json_member(object, member);
    if (node == NULL) return json_refuse(object, member, "is required");
    if (cJSON_IsNumber(node)) return json_read_id(object, member, string, size);
    const char *text = cJSON_GetStringValue(node);
    if (text != NULL && is_valid(slice_of(text))) return slice_copy(slice_of(text), string, size);
    return json_refuse(object, member, "must be a string of %s", rule);
}

bool name_read(const struct json_object *object, const char *member, char name[NAME_SIZE]) {
    return read_by_rule(object, member, name_is_valid, NAME_RULE, name, NAME_SIZE);
}

bool sku_read(const struct json_object *object, const char *member, char sku[SKU_SIZE]) {
    return read_by_rule(object, member, sku_is_valid, SKU_RULE, sku, SKU_SIZE);
}

bool sku_read_element(const struct json_object *object, const char *name, const cJSON *element,
                      char sku[SKU_SIZE]) {
    cJSON member = *element, parent = {.type = cJSON_Object, .child = &member};
    member.string = (char *)name;
    return sku_read(&(struct json_object){&parent, object->path, object->error}, name, sku);
}

bool buyer_read(const struct json_object *object, const char *member, char buyer[BUYER_SIZE]) {
    return read_by_rule(object, member, buyer_is_valid, BUYER_RULE, buyer, BUYER_SIZE);
}

bool format_read(const struct json_object *object, const char *member, int64_t known) {
    int64_t format;
    if (!json_read_integer(object, member, JSON_REQUIRED, 0, JSON_MAX_INTEGER, &format)) return false;
    return format == known || json_refuse(object, member, "is a format that this release cannot read");
}

/* ISO 4217's current codes, from pycountry 26.2.16. Debian 12's iso-codes lacks XCG and ZWG. */
static const char iso_4217_codes[] =
    "AED AFN ALL AMD AOA ARS AUD AWG AZN BAM BBD BDT BHD BIF BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD "
    "CDF CHE CHF CHW CLF CLP CNY COP COU CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL "
    "GHS GIP GMD GNF GTQ GYD HKD HNL HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW "
    "KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD "
    "NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP "
    "SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD USN UYI UYU UYW UZS "
    "VED VES VND VUV WST XAD XAF XAG XAU XBA XBB XBC XBD XCD XCG XDR XOF XPD XPF XPT XSU XTS XUA XXX YER "
    "ZAR ZMW ZWG ";

static bool read_money(const struct json_object *object, const char *member, enum json_need need,
                       int64_t least, int64_t *amount) {
    const cJSON *node = json_member(object, member);
    if (!json_has_fraction_or_exponent(node) &&
        json_read_integer(object, member, need, least, JSON_MAX_INTEGER, amount))
        return true;
    if (node == NULL) return false;
    return json_refuse(object, member,
                       "must be a whole number of the currency's minor unit, from %" PRId64 " to %" PRId64
                       " and with no decimal point: 180.00 EUR is 18000",
                       least, JSON_MAX_INTEGER);
}

bool money_read(const struct json_object *object, const char *member, enum json_need need, int64_t *amount) {
    return read_money(object, member, need, 0, amount);
}

bool money_read_signed(const struct json_object *object, const char *member, int64_t *amount) {
    return read_money(object, member, JSON_REQUIRED, -JSON_MAX_INTEGER, amount);
}

bool currency_read(const struct json_object *object, char currency[CURRENCY_SIZE]) {
    const cJSON *node = json_member(object, "currency");
    if (node == NULL) return json_refuse(object, "currency", "is required");
    bool valid = cJSON_IsString(node) && slice_copy(slice_of(node->valuestring), currency, CURRENCY_SIZE);
    for (size_t i = 0; valid && i < CURRENCY_SIZE - 1; i++) {
        currency[i] = (char)toupper((unsigned char)currency[i]);
        valid = currency[i] >= 'A' && currency[i] <= 'Z';
    }
    return valid || json_refuse(object, "currency", "must be " CURRENCY_RULE);
}

bool currency_is_iso_4217(const char currency[CURRENCY_SIZE]) {
    return strstr(iso_4217_codes, currency) != NULL;
}

bool if_match_allows(const char *list, int64_t version) {
    static const char between[] = "W/\", \t";
    if (list[0] == '\0' || strcmp(list, "*,") == 0) return true;
    for (list += strspn(list, between); *list != '\0'; list += strspn(list, between)) {
        struct slice tag = slice_bytes(list, strcspn(list, between));
        int64_t number;
        if (text_to_integer(tag, JSON_MAX_INTEGER, &number) && number == version) return true;
        list += tag.len;
    }
    return false;
}

void given_time_write(struct buffer *out, const char *name, int64_t time_ms) {
    json_put_time(out, name, time_ms);
    if (time_ms == TIME_NONE || time_ms % 1000 != 0) return;
    out->len -= strlen(".000Z\"");
    buffer_add(out, SLICE("Z\""));
}
