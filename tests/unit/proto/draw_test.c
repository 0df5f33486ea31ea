/* The hashes here and in samples.h were computed with Python's hashlib and hmac. They never change: anyone
 * may recompute an old draw. */
#include "proto/draw.h"

#include "common/base/alloc.h"
#include "common/json/write.h"
#include "samples.h"

#define LIST_HASH "739e3f37daf0ac7a8e68cabce6e9dafc35cb95983c755913663c08974325f60c"
#define TERMS "{'draw':{'closes_at':'2031-01-01T00:00:00Z','beacon':'round 7',"
#define COMMITMENT "'commitment':'" SAMPLE_COMMITMENT "',"
#define LIST "'entries':1,'entries_hash':'" LIST_HASH "',"

static struct sale *sale;
static struct draw_progress *progress;
static struct error error;

static void set_up(void) {
    sale = sample_sale("{'currency':'CNY','items':[{'sku':'shoe','price':9,'stock':5}],'entry':'draw',"
                       "'draw':{'closes_at':'2031-01-01T00:00:00Z','beacon':'round 7'}}");
    progress = &sale->draw.progress;
}

static void tear_down(void) {
    sale_free(sale);
}

TestSuite(draw, .init = set_up, .fini = tear_down);

static void close_draw(void) {
    progress->state = DRAW_CLOSED;
    progress->entries = 1;
    memcpy(progress->entries_hash, LIST_HASH, DRAW_HEX_SIZE);
}

static void expect_shown(const struct draw *draw, const char *expected) {
    struct buffer out = {0};
    json_begin(&out);
    draw_write(draw, &out);
    json_end_object(&out);
    expect_json(&out, expected);
}

static void expect_shown_and_stored(const char *expected) {
    struct buffer stored = {0};
    sale_store(sale, &stored);
    struct sale *loaded = sale_load(buffer_slice(&stored), &error);
    cr_assert_not_null(loaded, "%s", error.text);
    expect_shown(&sale->draw, expected);
    expect_shown(&loaded->draw, expected);
    sale_free(loaded);
    buffer_free(&stored);
}

Test(draw, each_step_publishes_its_values_and_the_secret_comes_last) {
    expect_shown_and_stored(TERMS "'state':'open'," COMMITMENT
                                  "'entries':null,'entries_hash':null,'secret':null,'beacon_value':null}}");
    close_draw();
    expect_shown_and_stored(TERMS "'state':'closed'," COMMITMENT LIST "'secret':null,'beacon_value':null}}");
    progress->state = DRAW_DRAWN;
    memcpy(progress->beacon_value, "4f", sizeof "4f");
    expect_shown_and_stored(TERMS "'state':'drawn'," COMMITMENT LIST "'secret':'" SAMPLE_SECRET
                                  "','beacon_value':'4f'}}");
}

/* As PostgreSQL computes it. */
static void expect_score(const char *expected) {
    struct draw_keys keys = draw_make_keys(&sale->draw, sale->id);
    uint8_t inner[SHA256_BYTES], score[SHA256_BYTES];
    char hex[DRAW_HEX_SIZE];
    crypto_sha256((struct slice[]){slice_bytes(keys.inner, sizeof keys.inner), SLICE(SAMPLE_TICKET)}, 2,
                  inner);
    crypto_sha256(
        (struct slice[]){slice_bytes(keys.outer, sizeof keys.outer), slice_bytes(inner, sizeof inner)}, 2,
        score);
    crypto_hex_encode(score, sizeof score, hex);
    cr_expect_str_eq(hex, expected);
}

Test(draw, the_keys_give_the_hmac_of_a_ticket_under_the_seed) {
    close_draw();
    expect_score("f141df1ab13323c7fc64502113b8b7d3e053e0e8dcb94521eec3e83b2e76aa9a");
    memcpy(progress->beacon_value, "4f 双", sizeof "4f 双");
    expect_score("cc1153997bde1a52ee57d6461e2cfe9619c66d728611013566fab26328e34229");
}

Test(draw, a_buyer_has_one_ticket_in_a_sale_whatever_their_key) {
    struct order_id id = sample_order().id;
    char ticket[TICKET_SIZE];
    order_id_ticket(&id, ticket);
    cr_expect_str_eq(ticket, SAMPLE_TICKET);
    order_id_finish(&id, &SAMPLE_SALT, "u-17", SLICE("another key"));
    order_id_ticket(&id, ticket);
    cr_expect_str_eq(ticket, SAMPLE_TICKET);
    id.bytes[BUYER_TAG_BYTES - 1]++;
    order_id_ticket(&id, ticket);
    cr_expect_str_neq(ticket, SAMPLE_TICKET);
}

Test(draw, each_begins_open_with_a_secret_of_its_own) {
    close_draw();
    struct draw other = sale->draw;
    draw_begin(&sale->draw);
    draw_begin(&other);
    cr_expect(progress->state == DRAW_OPEN && progress->entries_hash[0] == '\0');
    cr_expect_eq(strspn(progress->secret, "0123456789abcdef"), 64);
    cr_expect_str_neq(progress->secret, other.progress.secret);
}

Test(draw, its_terms_are_its_close_and_its_beacon) {
    const struct draw draws[] = {
        {1, .beacon = NULL}, {2, .beacon = NULL}, {1, .beacon = "a"}, {1, .beacon = "b"}};
    for (size_t i = 0; i < COUNT_OF(draws); i++) {
        for (size_t j = 0; j < COUNT_OF(draws); j++)
            cr_expect_eq(draw_same_terms(&draws[i], &draws[j]), i == j);
    }
}

static void expect_not_loaded(const char *reason) {
    struct buffer stored = {0};
    sale_store(sale, &stored);
    cr_expect_null(sale_load(buffer_slice(&stored), &error));
    cr_expect_str_eq(error.text, reason);
    buffer_free(&stored);
}

Test(draw, one_with_a_damaged_secret_or_hash_is_not_loaded) {
    close_draw();
    progress->secret[63] = '\0';
    expect_not_loaded("`drawsecret` is damaged");
    progress->entries_hash[0] = 'A';
    expect_not_loaded("`draw.entries_hash` is damaged");
}

static bool reads_beacon_value(const char *value) {
    char text[2 * BEACON_MAX_BYTES];
    snprintf(text, sizeof text, "{'beacon_value':'%s'}", value);
    cJSON *document = json_parse(json(text), &error);
    bool is_read = draw_read_beacon_value(&(struct json_object){document, "", &error}, JSON_REQUIRED,
                                          progress->beacon_value);
    cJSON_Delete(document);
    return is_read;
}

Test(draw, a_beacon_value_is_one_line_of_up_to_1024_bytes_with_no_space_at_its_ends) {
    const char *const refused[] = {"", " a", "a ", "a\\nb"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        cr_expect_not(reads_beacon_value(refused[i]), "%s", refused[i]);
    cr_expect(reads_beacon_value("a b"));

    char longest[1026] = {0};
    memset(longest, 'a', 1025);
    cr_expect_not(reads_beacon_value(longest));
    cr_assert(reads_beacon_value(longest + 1));
    cr_expect_str_eq(progress->beacon_value, longest + 1);
}
