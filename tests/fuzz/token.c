/* The input's first line is a token's header, and the rest its claims. They are signed here, since no fuzzer
 * would get past the signature: once as JSON to be encoded, and once as if they were base64url already. */
#include "fuzz.h"

#include "common/base/slice.h"
#include "common/crypto/crypto.h"
#include "gateway/auth/verifier.h"

#include <stdlib.h>

#define NOW_MS INT64_C(1900000000000)

static struct verifier *verifier;
static struct crypto_hmac *current_key, *previous_key, *strangers_key;

/* Only the buyer of a good token is left in `buyer`. */
static bool verify(struct slice token, char buyer[BUYER_SIZE]) {
    struct error error = {0};
    bool is_vip;
    if (verifier_check(verifier, token, NOW_MS, buyer, &is_vip, &error) == JWT_GOOD) return true;
    EXPECT(fuzz_take_error(&error));
    buyer[0] = '\0';
    return false;
}

static bool verify_signed(struct crypto_hmac *key, struct slice text, char buyer[BUYER_SIZE]) {
    uint8_t digest[SHA256_BYTES];
    crypto_hmac_sign(key, text, digest);
    struct buffer token = {0};
    buffer_add(&token, text);
    buffer_add_char(&token, '.');
    crypto_base64url_encode(&token, slice_bytes(digest, sizeof digest));
    bool valid = verify(buffer_slice(&token), buyer);

    if (valid) {
        char nobody[BUYER_SIZE];
        EXPECT(!verify(slice_bytes(token.data, token.len - 1), nobody));
        ((uint8_t *)token.data)[digest[0] * token.len / 256] ^= 1u << digest[1] % 8; /* Any one bit. */
        EXPECT(!verify(buffer_slice(&token), nobody));
    }
    buffer_free(&token);
    return valid;
}

/* Also leaves the usual header remembered, so that no input depends on the one before. */
static void check_issued(const char *buyer) {
    char found[BUYER_SIZE];
    struct buffer token = {0};
    verifier_issue(verifier, slice_of(buyer), false, NOW_MS + 1000, &token);
    EXPECT(verify(buffer_slice(&token), found) && strcmp(found, buyer) == 0);
    buffer_free(&token);
}

static cJSON *decode(struct slice part) {
    struct buffer bytes = {0}, again = {0};
    EXPECT(crypto_base64url_decode(&bytes, part));
    crypto_base64url_encode(&again, buffer_slice(&bytes));
    EXPECT_SAME(buffer_slice(&again), part);
    cJSON *document = cJSON_ParseWithLength(bytes.data, bytes.len);
    buffer_free(&bytes);
    buffer_free(&again);
    return document;
}

static bool has_text(const cJSON *object, const char *name, const char *text) {
    const char *found = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, name));
    return found != NULL && strcmp(found, text) == 0;
}

static bool has_digits(const cJSON *object, const char *name, const char *digits) {
    return digits[strspn(digits, "0123456789")] == '\0' &&
           cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, name)) == strtod(digits, NULL);
}

static void check_deserved(struct slice text, const char *buyer) {
    cJSON *header = decode(slice_split_first(&text, '.')), *claims = decode(text);
    const cJSON *not_before = cJSON_GetObjectItemCaseSensitive(claims, "nbf");
    EXPECT(has_text(header, "alg", "HS256") && cJSON_GetObjectItemCaseSensitive(header, "crit") == NULL);
    EXPECT(has_text(claims, "sub", buyer) || has_digits(claims, "sub", buyer));
    EXPECT(buyer[0] != '\0' && fuzz_is_utf8(slice_of(buyer)));
    EXPECT(cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(claims, "exp")) > NOW_MS / 1e3);
    EXPECT(not_before == NULL || cJSON_GetNumberValue(not_before) <= NOW_MS / 1e3);
    cJSON_Delete(header);
    cJSON_Delete(claims);
}

static void check_signed(struct slice text) {
    char buyer[BUYER_SIZE], again[BUYER_SIZE];
    EXPECT(!verify_signed(strangers_key, text, buyer));
    bool valid = verify_signed(current_key, text, buyer);
    verify_signed(previous_key, text, again); /* By now the header may be remembered. */
    EXPECT_SAME(slice_of(again), slice_of(buyer));
    if (valid) check_deserved(text, buyer);
    check_issued(valid ? buyer : "alice");
}

void fuzz(struct slice input) {
    if (verifier == NULL) {
        verifier =
            verifier_new(&(struct verifier_options){"current", "previous", .rules = {.vip_claim = "vip"}});
        current_key = crypto_hmac_new(SLICE("current"));
        previous_key = crypto_hmac_new(SLICE("previous"));
        strangers_key = crypto_hmac_new(SLICE("stranger"));
    }
    char buyer[BUYER_SIZE];
    EXPECT(!verify(input, buyer));
    check_signed(input);

    struct buffer text = {0};
    crypto_base64url_encode(&text, slice_split_first(&input, '\n'));
    buffer_add_char(&text, '.');
    crypto_base64url_encode(&text, input);
    check_signed(buffer_slice(&text));
    buffer_free(&text);
}
