#include "common/crypto/crypto.h"

#include "common/base/alloc.h"
#include "common/telemetry/log.h"

#include <assert.h>
#include <limits.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <stdlib.h>

struct crypto_hmac {
    EVP_MAC_CTX *context;
};

struct crypto_digest {
    EVP_MD_CTX *context;
};

static pthread_once_t digest_key_once = PTHREAD_ONCE_INIT;
static pthread_key_t digest_key;

/* These calls fail only if memory is out or OpenSSL is misconfigured. No answer would then be safe. */
static void require(bool succeeded) {
    if (succeeded) return;
    char reason[256];
    ERR_error_string_n(ERR_get_error(), reason, sizeof reason);
    log_error("openssl failed", "error", reason);
    abort();
}

static void free_digest_context(void *context) {
    EVP_MD_CTX_free(context);
}

static void create_digest_key(void) {
    require(pthread_key_create(&digest_key, free_digest_context) == 0);
}

/* Looking up the algorithm takes a shared lock and costs more than hashing a short message. */
static EVP_MD_CTX *thread_digest_context(void) {
    pthread_once(&digest_key_once, create_digest_key);
    EVP_MD_CTX *context = pthread_getspecific(digest_key);
    if (context != NULL) return context;

    context = must(EVP_MD_CTX_new());
    require(EVP_DigestInit_ex2(context, EVP_sha256(), NULL) == 1);
    require(pthread_setspecific(digest_key, context) == 0);
    return context;
}

void crypto_sha256(const struct slice *parts, size_t count, uint8_t digest[SHA256_BYTES]) {
    EVP_MD_CTX *context = thread_digest_context();
    require(EVP_DigestInit_ex2(context, NULL, NULL) == 1);
    for (size_t i = 0; i < count; i++) require(EVP_DigestUpdate(context, parts[i].data, parts[i].len) == 1);
    require(EVP_DigestFinal_ex(context, digest, NULL) == 1);
}

struct crypto_digest *crypto_digest_begin(void) {
    struct crypto_digest *digest = alloc_zeroed(1, sizeof *digest);
    digest->context = must(EVP_MD_CTX_new());
    require(EVP_DigestInit_ex2(digest->context, EVP_sha256(), NULL) == 1);
    return digest;
}

void crypto_digest_add(struct crypto_digest *digest, struct slice bytes) {
    require(EVP_DigestUpdate(digest->context, bytes.data, bytes.len) == 1);
}

void crypto_digest_end(struct crypto_digest *digest, uint8_t result[SHA256_BYTES]) {
    require(EVP_DigestFinal_ex(digest->context, result, NULL) == 1);
    EVP_MD_CTX_free(digest->context);
    free(digest);
}

void crypto_hex_encode(const uint8_t *bytes, size_t count, char *text) {
    for (size_t i = 0; i < count; i++) {
        *text++ = "0123456789abcdef"[bytes[i] >> 4];
        *text++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *text = '\0';
}

struct crypto_hmac *crypto_hmac_new(struct slice key) {
    EVP_MAC *algorithm = EVP_MAC_fetch(NULL, OSSL_MAC_NAME_HMAC, NULL);
    require(algorithm != NULL);
    struct crypto_hmac *hmac = alloc_zeroed(1, sizeof *hmac);
    hmac->context = must(EVP_MAC_CTX_new(algorithm));
    EVP_MAC_free(algorithm);

    char digest[] = OSSL_DIGEST_NAME_SHA2_256;
    OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                               OSSL_PARAM_construct_end()};
    const char *bytes = key.len > 0 ? key.data : ""; /* To OpenSSL, NULL means "the key you have". */
    require(EVP_MAC_init(hmac->context, (const uint8_t *)bytes, key.len, parameters) == 1);
    return hmac;
}

void crypto_hmac_sign(struct crypto_hmac *hmac, struct slice message, uint8_t digest[SHA256_BYTES]) {
    size_t len = 0;
    require(EVP_MAC_init(hmac->context, NULL, 0, NULL) == 1);
    require(EVP_MAC_update(hmac->context, (const uint8_t *)message.data, message.len) == 1);
    require(EVP_MAC_final(hmac->context, digest, &len, SHA256_BYTES) == 1);
}

void crypto_hmac_free(struct crypto_hmac *hmac) {
    if (hmac == NULL) return;
    EVP_MAC_CTX_free(hmac->context);
    free(hmac);
}

void crypto_random(void *bytes, size_t count) {
    require(RAND_bytes_ex(NULL, bytes, count, 0) == 1);
}

bool crypto_equals(struct slice a, struct slice b) {
    return a.len == b.len && CRYPTO_memcmp(a.data, b.data, a.len) == 0;
}

void crypto_base64_encode(struct buffer *out, struct slice bytes) {
    assert(bytes.len <= INT_MAX / 2);
    uint8_t *text = (uint8_t *)buffer_reserve(out, (bytes.len + 2) / 3 * 4 + 1);
    out->len += (size_t)EVP_EncodeBlock(text, (const uint8_t *)bytes.data, (int)bytes.len);
}

bool crypto_base64_decode(struct buffer *out, struct slice text) {
    if (text.len > INT_MAX / 2) return false;
    int len =
        EVP_DecodeBlock((uint8_t *)buffer_reserve(out, text.len), (const uint8_t *)text.data, (int)text.len);
    if (len < 0) return false;
    while (len > 0 && text.data[--text.len] == '=') len--; /* OpenSSL counts the padding. */
    out->len += (size_t)len;
    return true;
}

/* OpenSSL knows only standard base64, so the two characters that differ are swapped around its calls. */

void crypto_base64url_encode(struct buffer *out, struct slice bytes) {
    size_t start = out->len;
    crypto_base64_encode(out, bytes);
    out->len = start + (bytes.len * 4 + 2) / 3;
    for (size_t i = start; i < out->len; i++) {
        if (out->data[i] == '+') out->data[i] = '-';
        if (out->data[i] == '/') out->data[i] = '_';
    }
}

/* Pads to `padded_len` with zero bits. False for characters that OpenSSL accepts but base64url lacks. The
 * loop has no branch, so that the compiler vectorizes it: an RS256 signature has 342 characters. */
static bool to_standard_base64(struct slice text, char *standard, size_t padded_len) {
    uint8_t foreign = 0;
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = (uint8_t)text.data[i];
        foreign |= (c <= ' ') | (c > 'z') | (c == '+') | (c == '/') | (c == '=');
        standard[i] = (char)(c - (c == '-') * ('-' - '+') - (c == '_') * ('_' - '/'));
    }
    memset(standard + text.len, 'A', padded_len - text.len);
    return foreign == 0;
}

bool crypto_base64url_decode(struct buffer *out, struct slice text) {
    if (text.len % 4 == 1 || text.len > INT_MAX / 2) return false;
    size_t groups = (text.len + 3) / 4, len = text.len * 3 / 4;
    char *bytes = buffer_reserve(out, groups * (3 + 4));
    char *standard = bytes + groups * 3;
    if (!to_standard_base64(text, standard, groups * 4)) return false;
    if (EVP_DecodeBlock((uint8_t *)bytes, (const uint8_t *)standard, (int)groups * 4) != (int)groups * 3)
        return false;

    /* The last character's spare bits must be zero, or one signed token could be spelled in several ways. */
    if (len < groups * 3 && bytes[len] != 0) return false;
    out->len += len;
    return true;
}
