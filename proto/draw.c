#include "proto/draw.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/json/write.h"
#include "proto/values.h"

static const char *const state_names[] = {"open", "closed", "drawn", NULL};

void draw_begin(struct draw *draw) {
    uint8_t secret[SHA256_BYTES];
    crypto_random(secret, sizeof secret);
    draw->progress = (struct draw_progress){.state = DRAW_OPEN};
    crypto_hex_encode(secret, sizeof secret, draw->progress.secret);
}

bool draw_same_terms(const struct draw *a, const struct draw *b) {
    if (a->closes_at_ms != b->closes_at_ms) return false;
    return a->beacon == NULL || b->beacon == NULL ? a->beacon == b->beacon
                                                  : strcmp(a->beacon, b->beacon) == 0;
}

struct draw_keys draw_make_keys(const struct draw *draw, const char *sale_id) {
    const struct draw_progress *progress = &draw->progress;
    struct buffer text = {0};
    buffer_printf(&text, "%s\n%s\n%s\n%s\n", sale_id, progress->entries_hash, progress->secret,
                  progress->beacon_value);
    struct draw_keys keys;
    uint8_t seed[sizeof keys.inner] = {0};
    crypto_sha256((struct slice[]){buffer_slice(&text)}, 1, seed);
    buffer_free(&text);
    for (size_t i = 0; i < sizeof seed; i++) {
        keys.inner[i] = seed[i] ^ 0x36; /* RFC 2104 */
        keys.outer[i] = seed[i] ^ 0x5c;
    }
    return keys;
}

static void write_progress(const struct draw_progress *progress, struct buffer *out) {
    uint8_t digest[SHA256_BYTES];
    char commitment[DRAW_HEX_SIZE];
    crypto_sha256((struct slice[]){slice_of(progress->secret)}, 1, digest);
    crypto_hex_encode(digest, sizeof digest, commitment);

    bool is_closed = progress->state != DRAW_OPEN;
    json_put_string(out, "state", state_names[progress->state]);
    json_put_string(out, "commitment", commitment);
    json_put_optional(out, "entries", is_closed ? progress->entries : -1, -1);
    json_put_string(out, "entries_hash", is_closed ? progress->entries_hash : NULL);
    json_put_string(out, "secret", progress->state == DRAW_DRAWN ? progress->secret : NULL);
    json_put_string(out, "beacon_value", progress->beacon_value[0] != '\0' ? progress->beacon_value : NULL);
}

void draw_write(const struct draw *draw, struct buffer *out) {
    if (draw->closes_at_ms == TIME_NONE) {
        json_put_null(out, "draw");
        return;
    }
    json_begin_object(out, "draw");
    given_time_write(out, "closes_at", draw->closes_at_ms);
    json_put_string(out, "beacon", draw->beacon);
    write_progress(&draw->progress, out);
    json_end_object(out);
}

static struct json_object draw_of(const struct json_object *sale) {
    return (struct json_object){json_member(sale, "draw"), "draw", sale->error};
}

bool draw_read_terms(const struct json_object *sale, struct draw *draw) {
    /* What the ledger adds is allowed too, so that an answer can be sent back as it is. */
    static const char *const members[] = {"closes_at",    "beacon", "state",        "commitment", "entries",
                                          "entries_hash", "secret", "beacon_value", NULL};
    const struct json_object object = draw_of(sale);
    draw->closes_at_ms = TIME_NONE;
    return object.node == NULL || cJSON_IsNull(object.node) ||
           (json_expect_object(&object, members) &&
            json_read_time(&object, "closes_at", JSON_REQUIRED, &draw->closes_at_ms) &&
            json_read_text(&object, "beacon", JSON_NULLABLE, BEACON_MAX_BYTES, &draw->beacon));
}

bool draw_read_progress(const struct json_object *sale, struct draw *draw) {
    const struct json_object object = draw_of(sale);
    struct draw_progress *progress = &draw->progress;
    int state;
    if (!json_read_choice(&object, "state", JSON_REQUIRED, state_names, &state)) return false;
    progress->state = (enum draw_state)state;
    return progress->state == DRAW_OPEN ||
           (json_read_integer(&object, "entries", JSON_REQUIRED, 0, JSON_MAX_INTEGER, &progress->entries) &&
            draw_read_hex(&object, "entries_hash", progress->entries_hash) &&
            draw_read_beacon_value(&object, JSON_NULLABLE, progress->beacon_value));
}

bool draw_read_hex(const struct json_object *object, const char *name, char hex[DRAW_HEX_SIZE]) {
    const char *text;
    if (!json_read_text(object, name, JSON_REQUIRED, DRAW_HEX_SIZE - 1, &text)) return false;
    if (strspn(text, "0123456789abcdef") != DRAW_HEX_SIZE - 1) return json_refuse(object, name, "is damaged");
    return slice_copy(slice_of(text), hex, DRAW_HEX_SIZE);
}

/* A space that was pasted with the value would change the draw for good, and nobody would see it. */
bool draw_read_beacon_value(const struct json_object *object, enum json_need need,
                            char value[BEACON_MAX_BYTES + 1]) {
    const char *text = NULL;
    if (!json_read_text(object, "beacon_value", need, BEACON_MAX_BYTES, &text)) return false;
    if (text == NULL) return true;
    if (text[0] == ' ' || text[strlen(text) - 1] == ' ')
        return json_refuse(object, "beacon_value", "must not start or end with a space");
    return slice_copy(slice_of(text), value, BEACON_MAX_BYTES + 1);
}
