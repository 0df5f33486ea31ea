#include "gateway/auth.h"

#include "common/alloc.h"
#include "common/crypto.h"
#include "common/json_write.h"

#include <stdlib.h>

#define MAX_SECONDS 1e18

struct auth {
    struct crypto_hmac *keys[2]; /* The second may be NULL. */
    struct buffer good_header;   /* One issuer's tokens all have the same one, so it is read once. */
    struct buffer scratch;
};

struct auth *auth_new(const char *secret, const char *previous_secret) {
    struct auth *auth = alloc_zeroed(1, sizeof *auth);
    auth->keys[0] = crypto_hmac_new(slice_of(secret));
    if (previous_secret != NULL) auth->keys[1] = crypto_hmac_new(slice_of(previous_secret));
    return auth;
}

void auth_free(struct auth *auth) {
    for (size_t i = 0; i < COUNT_OF(auth->keys); i++) crypto_hmac_free(auth->keys[i]);
    buffer_free(&auth->good_header);
    buffer_free(&auth->scratch);
    free(auth);
}

static void append_signature(struct crypto_hmac *key, struct slice signed_part, struct buffer *out) {
    uint8_t digest[SHA256_BYTES];
    crypto_hmac_sign(key, signed_part, digest);
    crypto_base64url_encode(out, slice_bytes(digest, sizeof digest));
}

static bool is_signed(struct auth *auth, struct slice signed_part, struct slice signature) {
    for (size_t i = 0; i < COUNT_OF(auth->keys) && auth->keys[i] != NULL; i++) {
        auth->scratch.len = 0;
        append_signature(auth->keys[i], signed_part, &auth->scratch);
        if (crypto_equals(buffer_slice(&auth->scratch), signature)) return true;
    }
    return false;
}

static cJSON *decode(struct auth *auth, struct slice part, struct error *error) {
    auth->scratch.len = 0;
    if (crypto_base64url_decode(&auth->scratch, part)) return json_parse(buffer_slice(&auth->scratch), error);
    error_set(error, "it is not in base64url");
    return NULL;
}

static bool read_header(const struct json_object *header) {
    static const char *const algorithms[] = {"HS256", NULL};
    int algorithm;
    return json_expect_object(header, NULL) &&
           json_read_choice(header, "alg", JSON_REQUIRED, algorithms, &algorithm) &&
           (json_member(header, "crit") == NULL || json_refuse(header, "crit", "is not supported"));
}

static bool check_header(struct auth *auth, struct slice header, struct error *error) {
    if (header.len > 0 && slice_equals(header, buffer_slice(&auth->good_header))) return true;
    cJSON *document = decode(auth, header, error);
    bool valid = document != NULL && read_header(&(struct json_object){document, "", error});
    cJSON_Delete(document);
    auth->good_header.len = 0;
    if (valid) buffer_add(&auth->good_header, header);
    return valid;
}

static bool read_claims(const struct json_object *claims, int64_t now_ms, char buyer[BUYER_SIZE]) {
    double now = (double)now_ms / 1000, expires, not_before = 0;
    return json_expect_object(claims, NULL) && buyer_read(claims, "sub", buyer) &&
           json_read_number(claims, "exp", JSON_REQUIRED, 0, MAX_SECONDS, &expires) &&
           json_read_number(claims, "nbf", JSON_OPTIONAL, 0, MAX_SECONDS, &not_before) &&
           (now < expires || json_refuse(claims, "exp", "has passed, so it has expired")) &&
           (now >= not_before || json_refuse(claims, "nbf", "is still to come"));
}

bool auth_verify(struct auth *auth, struct slice token, int64_t now_ms, char buyer[BUYER_SIZE],
                 struct error *error) {
    const char *first_dot = memchr(token.data, '.', token.len);
    const char *last_dot = memrchr(token.data, '.', token.len);
    if (first_dot == last_dot) return error_set(error, "it is not a JWT");

    /* The signature first, by our algorithm: nothing that a stranger wrote is parsed. */
    struct slice signed_part = slice_bytes(token.data, (size_t)(last_dot - token.data));
    if (!is_signed(auth, signed_part, slice_after(token, signed_part.len + 1))) {
        return error_set(error, "its signature is not an HS256 one by this shop's secret");
    }
    struct slice header = slice_bytes(token.data, (size_t)(first_dot - token.data));
    if (!check_header(auth, header, error)) return false;

    cJSON *claims = decode(auth, slice_after(signed_part, header.len + 1), error);
    bool valid = claims != NULL && read_claims(&(struct json_object){claims, "", error}, now_ms, buyer);
    cJSON_Delete(claims);
    return valid;
}

void auth_issue(struct auth *auth, struct slice buyer, int64_t expires_at_ms, struct buffer *out) {
    struct buffer *claims = &auth->scratch;
    claims->len = 0;
    json_begin(claims);
    json_put_slice(claims, "sub", buyer);
    json_put_integer(claims, "exp", expires_at_ms / 1000);
    json_end_object(claims);

    size_t start = out->len;
    crypto_base64url_encode(out, SLICE("{\"alg\":\"HS256\",\"typ\":\"JWT\"}"));
    buffer_add_char(out, '.');
    crypto_base64url_encode(out, buffer_slice(claims));
    auth->scratch.len = 0;
    append_signature(auth->keys[0], slice_after(buffer_slice(out), start), &auth->scratch);
    buffer_add_char(out, '.');
    buffer_add(out, buffer_slice(&auth->scratch));
}
