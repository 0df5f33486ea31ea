/* Hashes, random bytes and base64, by OpenSSL. */
#pragma once

#include "common/base/buffer.h"

#define SHA256_BYTES 32

/* SHA-256 of the parts, one after another. Uses a context kept per thread. */
void crypto_sha256(const struct slice *parts, size_t count, uint8_t digest[SHA256_BYTES]);

/* SHA-256 of a text that comes in pieces. Ending it frees it. */
struct crypto_digest;
struct crypto_digest *crypto_digest_begin(void);
void crypto_digest_add(struct crypto_digest *digest, struct slice bytes);
void crypto_digest_end(struct crypto_digest *digest, uint8_t result[SHA256_BYTES]);

/* HMAC-SHA-256, keyed once: six times cheaper than keying for each message. For one thread. */
struct crypto_hmac;
struct crypto_hmac *crypto_hmac_new(struct slice key);
void crypto_hmac_sign(struct crypto_hmac *hmac, struct slice message, uint8_t digest[SHA256_BYTES]);
void crypto_hmac_free(struct crypto_hmac *hmac); /* NULL is fine. */

void crypto_random(void *bytes, size_t count);

/* Compares in a time that depends on the lengths alone. */
bool crypto_equals(struct slice a, struct slice b);

/* Writes two lower-case digits for each byte, and a NUL. */
void crypto_hex_encode(const uint8_t *bytes, size_t count, char *text);

/* Standard base64, with padding. Both functions append to `out`. */
void crypto_base64_encode(struct buffer *out, struct slice bytes);
bool crypto_base64_decode(struct buffer *out, struct slice text);

/* Base64url without padding. Both functions append to `out`. Decoding accepts only the canonical form. */
void crypto_base64url_encode(struct buffer *out, struct slice bytes);
bool crypto_base64url_decode(struct buffer *out, struct slice text);
