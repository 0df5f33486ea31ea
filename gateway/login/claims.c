#include "gateway/login/claims.h"

#include "common/json_write.h"
#include "common/text.h"

#define MAX_SECONDS 1e18

bool claims_check_value(const char *text, struct error *error) {
    return text_is_printable(slice_of(text)) ||
           error_set(error, "it must be UTF-8 without control characters");
}

bool claims_check_vip_claim(const char *name, struct error *error) {
    static const char *const registered[] = {"iss", "sub", "aud", "exp", "nbf", "iat", "jti", NULL};
    if (text_find_choice(registered, name) >= 0) return error_set(error, "`%s` has another meaning", name);
    if (strpbrk(name, "\"\\") != NULL) return error_set(error, "it must have no quote or backslash");
    return claims_check_value(name, error);
}

static bool check_times(const struct json_object *claims, int64_t now_ms, int64_t leeway_seconds) {
    double now = (double)now_ms / 1000, leeway = (double)leeway_seconds, expires, not_before = 0;
    return json_read_number(claims, "exp", JSON_REQUIRED, 0, MAX_SECONDS, &expires) &&
           json_read_number(claims, "nbf", JSON_OPTIONAL, 0, MAX_SECONDS, &not_before) &&
           (now < expires + leeway || json_refuse(claims, "exp", "has passed, so it has expired")) &&
           (now >= not_before - leeway || json_refuse(claims, "nbf", "is still to come"));
}

static bool is_text(const cJSON *node, const char *text) {
    return cJSON_IsString(node) && strcmp(node->valuestring, text) == 0;
}

static bool check_issuer(const struct json_object *claims, const char *issuer) {
    return is_text(json_member(claims, "iss"), issuer) || json_refuse(claims, "iss", "must be `%s`", issuer);
}

static bool check_audience(const struct json_object *claims, const char *audience) {
    const cJSON *given = json_member(claims, "aud");
    for (const cJSON *one = cJSON_IsArray(given) ? given->child : NULL; one != NULL; one = one->next) {
        if (is_text(one, audience)) return true;
    }
    return is_text(given, audience) || json_refuse(claims, "aud", "must be, or contain, `%s`", audience);
}

bool claims_read(const struct claim_rules *rules, const struct json_object *claims, int64_t now_ms,
                 char buyer[BUYER_SIZE], bool *is_vip) {
    bool valid = json_expect_object(claims, NULL) && buyer_read(claims, "sub", buyer) &&
                 check_times(claims, now_ms, rules->leeway_seconds) &&
                 (rules->issuer == NULL || check_issuer(claims, rules->issuer)) &&
                 (rules->audience == NULL || check_audience(claims, rules->audience));
    *is_vip = valid && cJSON_IsTrue(json_member(claims, rules->vip_claim));
    return valid;
}

void claims_write(const struct claim_rules *rules, struct slice buyer, bool is_vip, int64_t expires_at_ms,
                  struct buffer *out) {
    json_begin(out);
    json_put_slice(out, "sub", buyer);
    json_put_integer(out, "exp", expires_at_ms / 1000);
    if (rules->issuer != NULL) json_put_string(out, "iss", rules->issuer);
    if (rules->audience != NULL) json_put_string(out, "aud", rules->audience);
    if (is_vip) json_put_bool(out, rules->vip_claim, true);
    json_end_object(out);
}
