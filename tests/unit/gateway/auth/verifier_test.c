#include "gateway/auth/verifier.h"

#include "common/crypto/crypto.h"

#include <criterion/criterion.h>

#define SECRET "the current secret"
#define PREVIOUS_SECRET "the previous secret"
#define HEADER "{\"alg\":\"HS256\"}"
#define CLAIMS "{\"sub\":\"u-17\",\"exp\":2000}"
#define NOW_MS 1000000

/* Of CLAIMS, by Python's hmac and base64. */
#define KNOWN_TOKEN                                                                                          \
    "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJ1LTE3IiwiZXhwIjoyMDAwfQ."                               \
    "3vgPdYmbdiSoqZ9XFzy9eN8v3TomloLWCd7aLhLVdwg"

static struct verifier *verifier;
static struct buffer token;
static char buyer[BUYER_SIZE];
static bool is_vip;
static struct error error;

static struct verifier_options options = {SECRET, PREVIOUS_SECRET, .rules = {.vip_claim = "vip"}};

static void set_up(void) {
    verifier = verifier_new(&options);
}

static void tear_down(void) {
    verifier_free(verifier);
    buffer_free(&token);
}

TestSuite(verifier, .init = set_up, .fini = tear_down);

static void apply_options(void) {
    verifier_free(verifier);
    verifier = verifier_new(&options);
}

static struct slice sign(const char *secret, const char *header, const char *claims) {
    token.len = 0;
    crypto_base64url_encode(&token, slice_of(header));
    buffer_add_char(&token, '.');
    crypto_base64url_encode(&token, slice_of(claims));
    uint8_t digest[SHA256_BYTES];
    struct crypto_hmac *key = crypto_hmac_new(slice_of(secret));
    crypto_hmac_sign(key, buffer_slice(&token), digest);
    crypto_hmac_free(key);
    buffer_add_char(&token, '.');
    crypto_base64url_encode(&token, slice_bytes(digest, sizeof digest));
    return buffer_slice(&token);
}

static bool verify(struct slice text, int64_t now_ms) {
    return verifier_check(verifier, text, now_ms, buyer, &is_vip, &error) == JWT_GOOD;
}

static void expect_refusal(struct slice text, const char *reason) {
    cr_assert_not(verify(text, NOW_MS), "expected: %s", reason);
    cr_expect_not_null(strstr(error.text, reason), "%s", error.text);
}

Test(verifier, it_agrees_with_another_implementation) {
    cr_assert(verify(SLICE(KNOWN_TOKEN), NOW_MS), "%s", error.text);
    cr_expect_str_eq(buyer, "u-17");
    buffer_add(&token, SLICE("Bearer "));
    verifier_issue(verifier, SLICE("u-17"), false, 2000000, &token);
    cr_expect_str_eq(buffer_string(&token), "Bearer " KNOWN_TOKEN);
}

Test(verifier, a_buyer_comes_through_intact) {
    verifier_issue(verifier, SLICE("张\"三\\ 🛒"), false, 2000000, &token);
    cr_assert(verify(buffer_slice(&token), NOW_MS), "%s", error.text);
    cr_expect_str_eq(buyer, "张\"三\\ 🛒");
}

/* A double cannot tell these two apart. */
Test(verifier, a_subject_that_is_a_number_is_exactly_its_digits) {
    cr_assert(verify(sign(SECRET, HEADER, "{\"sub\":9007199254740992,\"exp\":2000}"), NOW_MS), "%s",
              error.text);
    cr_expect_str_eq(buyer, "9007199254740992");
    cr_assert(verify(sign(SECRET, HEADER, "{\"sub\":9007199254740993,\"exp\":2000}"), NOW_MS), "%s",
              error.text);
    cr_expect_str_eq(buyer, "9007199254740993");
}

Test(verifier, the_previous_secret_works_until_it_is_withdrawn) {
    cr_expect(verify(sign(PREVIOUS_SECRET, HEADER, CLAIMS), NOW_MS));
    options.previous_secret = NULL;
    apply_options();
    expect_refusal(sign(PREVIOUS_SECRET, HEADER, CLAIMS), "signature");
    expect_refusal(sign("", HEADER, CLAIMS), "signature");
}

Test(verifier, a_token_holds_from_nbf_until_just_before_exp) {
    struct slice text = sign(SECRET, HEADER, "{\"sub\":\"a\",\"nbf\":10,\"exp\":20.5,\"role\":[1]}");
    cr_expect_not(verify(text, 9999));
    cr_expect(verify(text, 10000));
    cr_expect(verify(text, 20499));
    cr_expect_not(verify(text, 20500));
    cr_expect_not_null(strstr(error.text, "expired"), "%s", error.text);
}

Test(verifier, leeway_widens_both_ends) {
    options.rules.leeway_seconds = 3;
    apply_options();
    struct slice text = sign(SECRET, HEADER, "{\"sub\":\"a\",\"nbf\":10,\"exp\":20}");
    cr_expect_not(verify(text, 6999));
    cr_expect(verify(text, 7000));
    cr_expect(verify(text, 22999));
    cr_expect_not(verify(text, 23000));
}

#define WITH(more) sign(SECRET, HEADER, "{\"sub\":\"a\",\"exp\":2000," more "}")

Test(verifier, issuer_and_audience_are_required_once_they_are_set) {
    cr_expect(verify(WITH("\"iss\":1,\"aud\":\"blog\""), NOW_MS));
    options.rules.issuer = "id";
    options.rules.audience = "shop";
    apply_options();
    cr_expect(verify(WITH("\"iss\":\"id\",\"aud\":\"shop\""), NOW_MS));
    cr_expect(verify(WITH("\"iss\":\"id\",\"aud\":[\"blog\",null,\"shop\"]"), NOW_MS));
    expect_refusal(WITH("\"aud\":\"shop\""), "`iss` must be `id`");
    expect_refusal(WITH("\"iss\":\"id/\",\"aud\":\"shop\""), "`iss`");
    expect_refusal(WITH("\"iss\":[\"id\"],\"aud\":\"shop\""), "`iss`");
    expect_refusal(WITH("\"iss\":\"id\""), "`aud`");
    expect_refusal(WITH("\"iss\":\"id\",\"aud\":[\"Shop\",\"shops\"]"), "`aud`");
    expect_refusal(WITH("\"iss\":\"id\",\"aud\":{\"a\":\"shop\"}"), "`aud`");
}

Test(verifier, the_client_is_client_id_or_else_azp) {
    options.rules.client_ids = "web , phone app";
    apply_options();
    cr_expect(verify(WITH("\"client_id\":\"web\""), NOW_MS));
    cr_expect(verify(WITH("\"azp\":\"phone app\""), NOW_MS));
    expect_refusal(WITH("\"client_id\":\"blog\",\"azp\":\"web\""), "`client_id`");
    expect_refusal(WITH("\"aud\":\"web\""), "`azp`");
    expect_refusal(WITH("\"azp\":\"we\""), "`azp`");
    expect_refusal(WITH("\"azp\":\"\""), "`azp`");
    expect_refusal(WITH("\"azp\":[\"web\"]"), "`azp`");
}

Test(verifier, an_anonymous_sign_in_is_refused_unless_it_is_allowed) {
    cr_expect(verify(WITH("\"is_anonymous\":false,\"firebase\":{\"sign_in_provider\":\"phone\"}"), NOW_MS));
    cr_expect(verify(WITH("\"firebase\":[1]"), NOW_MS));
    expect_refusal(WITH("\"is_anonymous\":true"), "anonymous");
    expect_refusal(WITH("\"firebase\":{\"sign_in_provider\":\"anonymous\"}"), "anonymous");
    options.rules.allows_anonymous = true;
    apply_options();
    cr_expect(verify(WITH("\"is_anonymous\":true"), NOW_MS));
}

Test(verifier, only_true_or_its_text_makes_a_vip) {
    cr_expect(verify(WITH("\"vip\":true"), NOW_MS) && is_vip);
    cr_expect(verify(WITH("\"vip\":\"true\""), NOW_MS) && is_vip);
    cr_expect(verify(WITH("\"vip\":\"false\""), NOW_MS) && !is_vip);
    cr_expect(verify(WITH("\"vip\":1"), NOW_MS) && !is_vip);
    cr_expect(verify(WITH("\"vip\":false"), NOW_MS) && !is_vip);
    options.rules.vip_claim = "https://shop.example/gold";
    apply_options();
    cr_expect(verify(WITH("\"https://shop.example/gold\":true"), NOW_MS) && is_vip);
    cr_expect(verify(WITH("\"vip\":true"), NOW_MS) && !is_vip);
}

Test(verifier, a_token_that_is_altered_or_cut_anywhere_is_refused) {
    char text[] = KNOWN_TOKEN;
    for (size_t at = 0; at < sizeof text - 1; at++) {
        cr_assert_not(verify(slice_bytes(text, at), NOW_MS), "cut at %zu", at);
        text[at] ^= 1;
        cr_assert_not(verify(slice_of(text), NOW_MS), "altered at %zu", at);
        text[at] ^= 1;
    }
    expect_refusal(SLICE(KNOWN_TOKEN "="), "signature");
    expect_refusal(SLICE("a.b"), "not a JWT");
}

Test(verifier, a_good_header_does_not_vouch_for_the_next_one) {
    expect_refusal(sign(SECRET, "", CLAIMS), "JSON");
    cr_assert(verify(sign(SECRET, HEADER, CLAIMS), NOW_MS));
    expect_refusal(sign(SECRET, "{\"alg\":\"RS256\"}", CLAIMS), "`alg`");
    expect_refusal(sign(SECRET, "{\"alg\":\"RS256\"}", CLAIMS), "`alg`");
    expect_refusal(sign(SECRET, "{\"alg\":\"none\"}", CLAIMS), "`alg`");
    expect_refusal(sign(SECRET, "{\"alg\":\"HS256\",\"crit\":[\"b64\"]}", CLAIMS), "`crit`");
    cr_expect(verify(sign(SECRET, HEADER, CLAIMS), NOW_MS));
}

Test(verifier, a_bad_claim_is_named) {
    expect_refusal(sign(SECRET, HEADER, "{\"exp\":2000}"), "`sub` is required");
    expect_refusal(sign(SECRET, HEADER, "{\"sub\":true,\"exp\":2000}"), "`sub` must be a string");
    expect_refusal(sign(SECRET, HEADER, "{\"sub\":1.5,\"exp\":2000}"), "`sub` must be");
    expect_refusal(sign(SECRET, HEADER, "{\"sub\":\"a\"}"), "`exp` is required");
    expect_refusal(sign(SECRET, HEADER, "{\"sub\":\"a\",\"exp\":\"2000\"}"), "`exp` must be a number");
    expect_refusal(sign(SECRET, HEADER, "{\"sub\":\"a\",\"sub\":\"b\",\"exp\":2000}"), "sub");
    expect_refusal(sign(SECRET, HEADER, "[]"), "object");
}
