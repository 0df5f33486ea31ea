/* Who may buy in a sale: those whose login has a claim with one of the shop's values. */
#pragma once

#include "common/base/buffer.h"
#include "common/json/read.h"

/* Points into the sale's document. */
struct eligibility {
    const char *claim;   /* NULL if anyone may buy. */
    const cJSON *any_of; /* Strings, numbers and booleans. */
};

/* Read and write the member `eligible` of a sale. */
bool eligibility_read(const struct json_object *sale, struct eligibility *eligibility);
void eligibility_write(const struct eligibility *eligibility, struct buffer *out);

/* Whether the claim, or one of its elements, is among the values. `claims` may be NULL. */
bool eligibility_admits(const struct eligibility *eligibility, const cJSON *claims);
