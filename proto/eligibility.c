#include "proto/eligibility.h"

#include "common/json/write.h"

#include <math.h>

enum { MAX_CLAIM_BYTES = 255, MAX_VALUES = 1000 };

/* A larger number may have been rounded, and would then match its neighbours. */
static bool is_comparable(const cJSON *value) {
    if (cJSON_IsNumber(value)) return fabs(value->valuedouble) <= JSON_MAX_INTEGER;
    return cJSON_IsString(value) || cJSON_IsBool(value);
}

bool eligibility_read(const struct json_object *sale, struct eligibility *eligibility) {
    static const char *const members[] = {"claim", "any_of", NULL};
    const struct json_object object = {json_member(sale, "eligible"), "eligible", sale->error};
    if (object.node == NULL || cJSON_IsNull(object.node)) return true;
    if (!json_expect_object(&object, members) ||
        !json_read_text(&object, "claim", JSON_REQUIRED, MAX_CLAIM_BYTES, &eligibility->claim) ||
        !json_read_array(&object, "any_of", JSON_REQUIRED, 1, MAX_VALUES, &eligibility->any_of))
        return false;
    for (const cJSON *value = eligibility->any_of->child; value != NULL; value = value->next) {
        if (!is_comparable(value))
            return json_refuse(&object, "any_of", "must have only strings, booleans, and numbers below 2^53");
    }
    return true;
}

void eligibility_write(const struct eligibility *eligibility, struct buffer *out) {
    if (eligibility->claim == NULL) {
        json_put_null(out, "eligible");
        return;
    }
    json_begin_object(out, "eligible");
    json_put_string(out, "claim", eligibility->claim);
    json_begin_array(out, "any_of");
    for (const cJSON *value = eligibility->any_of->child; value != NULL; value = value->next) {
        if (cJSON_IsString(value)) json_put_string(out, NULL, value->valuestring);
        if (cJSON_IsNumber(value)) json_put_number(out, NULL, value->valuedouble);
        if (cJSON_IsBool(value)) json_put_bool(out, NULL, cJSON_IsTrue(value));
    }
    json_end_array(out);
    json_end_object(out);
}

/* cJSON_Compare lets numbers differ in their last bit. */
static bool is_among(const cJSON *given, const cJSON *values) {
    for (const cJSON *value = values->child; value != NULL; value = value->next) {
        if (cJSON_Compare(given, value, true) && given->valuedouble == value->valuedouble) return true;
    }
    return false;
}

bool eligibility_admits(const struct eligibility *eligibility, const cJSON *claims) {
    const cJSON *given = cJSON_GetObjectItemCaseSensitive(claims, eligibility->claim);
    if (!cJSON_IsArray(given)) return is_among(given, eligibility->any_of);
    for (const cJSON *element = given->child; element != NULL; element = element->next) {
        if (is_among(element, eligibility->any_of)) return true;
    }
    return false;
}
