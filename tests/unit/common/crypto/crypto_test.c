#include "common/crypto/crypto.h"

#include "common/base/alloc.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdlib.h>

static struct buffer text, bytes;

static void tear_down(void) {
    buffer_free(&text);
    buffer_free(&bytes);
}

TestSuite(crypto, .fini = tear_down);

static const char *hex(const uint8_t *digest) {
    text.len = 0;
    for (size_t i = 0; i < SHA256_BYTES; i++) buffer_printf(&text, "%02x", digest[i]);
    return buffer_string(&text);
}

static void *hash_abc(void *digest) {
    crypto_sha256(&SLICE("an earlier message"), 1, digest);
    crypto_sha256((struct slice[]){SLICE("a"), {0}, SLICE("bc")}, 3, digest);
    return NULL;
}

Test(crypto, a_digest_in_pieces_matches_fips_180_while_others_are_made) {
    uint8_t digest[SHA256_BYTES];
    char digits[2 * SHA256_BYTES + 1];
    struct crypto_digest *pieces = crypto_digest_begin();
    crypto_digest_add(pieces, SLICE("a"));
    crypto_sha256(&SLICE("another message"), 1, digest);
    crypto_digest_add(pieces, (struct slice){0});
    crypto_digest_add(pieces, SLICE("bc"));
    crypto_digest_end(pieces, digest);
    crypto_hex_encode(digest, sizeof digest, digits);
    cr_expect_str_eq(digits, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

Test(crypto, sha256_matches_fips_180_on_any_thread) {
    uint8_t here[SHA256_BYTES], there[SHA256_BYTES];
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, hash_abc, there), 0);
    hash_abc(here);
    pthread_join(thread, NULL);
    cr_assert_str_eq(hex(here), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    cr_assert_arr_eq(here, there, SHA256_BYTES);
}

static const char *sign_after_another(struct slice key, struct slice message) {
    uint8_t digest[SHA256_BYTES];
    struct crypto_hmac *hmac = crypto_hmac_new(key);
    crypto_hmac_sign(hmac, SLICE("an earlier message"), digest);
    crypto_hmac_sign(hmac, message, digest);
    crypto_hmac_free(hmac);
    return hex(digest);
}

Test(crypto, a_reused_hmac_matches_rfc_4231) {
    const char *signature = sign_after_another(SLICE("Jefe"), SLICE("what do ya want for nothing?"));
    cr_assert_str_eq(signature, "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

Test(crypto, an_empty_key_is_a_key) {
    const char *signature = sign_after_another((struct slice){0}, (struct slice){0});
    cr_assert_str_eq(signature, "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad");
}

Test(crypto, equality_needs_every_byte_and_the_length) {
    uint8_t first[16] = {0}, second[16] = {0};
    crypto_random(first, sizeof first);
    crypto_random(second, sizeof second);
    cr_expect_not(crypto_equals(slice_bytes(first, sizeof first), slice_bytes(second, sizeof second)));
    cr_expect(crypto_equals(SLICE("abc"), SLICE("abc")));
    cr_expect_not(crypto_equals(SLICE("abc"), SLICE("abd")));
    cr_expect_not(crypto_equals(SLICE("ab"), SLICE("abc")));
}

Test(crypto, base64url_appends_without_padding) {
    crypto_base64url_encode(&text, SLICE("\xFB\xFF\xFE"));
    crypto_base64url_encode(&text, SLICE("f"));
    cr_assert_str_eq(buffer_string(&text), "-__-Zg");
    cr_assert(crypto_base64url_decode(&bytes, SLICE("Zm8")) && crypto_base64url_decode(&bytes, SLICE("Zg")));
    cr_assert_str_eq(buffer_string(&bytes), "fof");
}

Test(crypto, base64url_refuses_every_other_spelling) {
    const char *invalid[] = {"Zg==", "Zh", "Zm9", "A", "+__-", "-/_-", "    Zm9v", "Zm9v\r\n\r\n", "Zm.v"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        cr_expect_not(crypto_base64url_decode(&bytes, slice_of(invalid[i])), "%s", invalid[i]);
    cr_expect_eq(bytes.len, 0);
}

Test(crypto, base64url_has_sixty_four_characters_in_any_place) {
    for (size_t place = 0; place < 4; place++) {
        int accepted = 0;
        for (int c = 0; c < 256; c++) {
            char group[] = "AAAA";
            group[place] = (char)c;
            accepted += crypto_base64url_decode(&bytes, slice_bytes(group, 4));
        }
        cr_expect_eq(accepted, 64, "place %zu", place);
    }
}

Test(crypto, base64url_reads_back_at_every_length) {
    char original[300];
    srand48(5);
    for (size_t len = 0; len < sizeof original; len++) {
        for (size_t i = 0; i < len; i++) original[i] = (char)lrand48();
        text.len = bytes.len = 0;
        crypto_base64url_encode(&text, slice_bytes(original, len));
        cr_assert(crypto_base64url_decode(&bytes, buffer_slice(&text)));
        cr_assert(slice_equals(buffer_slice(&bytes), slice_bytes(original, len)), "length %zu", len);
    }
}

Test(crypto, standard_base64_keeps_its_padding_out_of_the_bytes) {
    static const char *const cases[][2] = {{"\xfb\xff\xbf", "+/+/"}, {"ab", "YWI="}, {"a", "YQ=="}, {"", ""}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct buffer text = {0}, bytes = {0};
        crypto_base64_encode(&text, slice_of(cases[i][0]));
        cr_assert_str_eq(buffer_string(&text), cases[i][1]);
        cr_assert(crypto_base64_decode(&bytes, buffer_slice(&text)));
        cr_assert(slice_equals(buffer_slice(&bytes), slice_of(cases[i][0])));
        cr_assert_not(crypto_base64_decode(&bytes, SLICE("-_-_")));
        buffer_free(&text);
        buffer_free(&bytes);
    }
}
