/* A sale's draw: its terms, and the values that each step publishes. The steps come in the order of RFC 3797:
 * fix the rules, fix the list of entries, and only then learn the randomness. docs/fairness.md has the
 * formulas, which never change: anyone may recompute an old draw. */
#pragma once

#include "common/base/buffer.h"
#include "common/crypto/crypto.h"
#include "common/json/read.h"

#define DRAW_HEX_SIZE (2 * SHA256_BYTES + 1)
#define BEACON_MAX_BYTES 1024

enum draw_state { DRAW_OPEN, DRAW_CLOSED, DRAW_DRAWN };

struct draw {
    /* The shop's terms. */
    int64_t closes_at_ms; /* TIME_NONE in a sale that has no draw. */
    const char *beacon;   /* Or NULL. */

    /* Set by the ledger. */
    struct draw_progress {
        enum draw_state state;
        char secret[DRAW_HEX_SIZE]; /* Until the state is DRAW_DRAWN, only its hash is shown. */
        int64_t entries;
        char entries_hash[DRAW_HEX_SIZE];
        char beacon_value[BEACON_MAX_BYTES + 1]; /* Empty if there is none. */
    } progress;
};

/* Opens the draw, with a new secret. */
void draw_begin(struct draw *draw);

bool draw_same_terms(const struct draw *a, const struct draw *b);

/* The seed as HMAC's two padded keys, so that a ticket's score is SHA-256(outer, SHA-256(inner, ticket)).
 * PostgreSQL ranks the entries, and has SHA-256 but no HMAC. */
struct draw_keys {
    uint8_t inner[64], outer[64];
};
struct draw_keys draw_make_keys(const struct draw *draw, const char *sale_id);

/* Writes the member `draw` of a sale: the terms, and all that is published so far. */
void draw_write(const struct draw *draw, struct buffer *out);

/* Read the member `draw` of a sale: its terms, and then all that draw_write adds but the secret. */
bool draw_read_terms(const struct json_object *sale, struct draw *draw);
bool draw_read_progress(const struct json_object *sale, struct draw *draw);

/* Reads a required member of 64 hex digits. */
bool draw_read_hex(const struct json_object *object, const char *name, char hex[DRAW_HEX_SIZE]);

bool draw_read_beacon_value(const struct json_object *object, enum json_need need,
                            char value[BEACON_MAX_BYTES + 1]);
