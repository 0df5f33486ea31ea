/* What a token says, whoever signed it. */
#pragma once

#include "common/buffer.h"
#include "proto/names.h"

struct claim_rules {
    const char *issuer, *audience; /* NULL lets that claim be anything, or absent. */
    const char *vip_claim;
    int64_t leeway_seconds;
};

/* For the settings' `check`. */
bool claims_check_value(const char *text, struct error *error);
bool claims_check_vip_claim(const char *name, struct error *error);

bool claims_read(const struct claim_rules *rules, const struct json_object *claims, int64_t now_ms,
                 char buyer[BUYER_SIZE], bool *is_vip);

/* Appends JSON that meets the rules. */
void claims_write(const struct claim_rules *rules, struct slice buyer, bool is_vip, int64_t expires_at_ms,
                  struct buffer *out);
