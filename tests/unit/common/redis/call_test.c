#include "common/redis/call.h"

#include <criterion/criterion.h>

REDIS_SCRIPT(script, "return 1")

static void expect_wire(const struct redis_call *call, struct slice expected) {
    struct buffer out = {0};
    redis_call_write(call, &out);
    cr_expect(slice_equals(buffer_slice(&out), expected), "%s", buffer_string(&out));
    buffer_free(&out);
}

Test(redis_call, an_argument_may_be_any_bytes) {
    struct redis_call *call = redis_call_command("ECHO");
    redis_call_add(call, SLICE("a\0\r\nb"));
    redis_call_add(call, SLICE(""));
    redis_call_add_integer(call, INT64_MIN);
    expect_wire(call,
                SLICE("*4\r\n$4\r\nECHO\r\n$5\r\na\0\r\nb\r\n$0\r\n\r\n$20\r\n-9223372036854775808\r\n"));
    redis_call_free(call);
}

Test(redis_call, a_key_carries_the_format_and_a_hash_tag) {
    struct redis_call *call = redis_call_command("GET");
    redis_call_add_key(call, "winter", "items");
    expect_wire(call, SLICE("*2\r\n$3\r\nGET\r\n$25\r\nseckill:v1:{winter}:items\r\n"));
    redis_call_free(call);
}

Test(redis_call, a_script_goes_by_its_hash_or_by_its_source) {
    struct redis_call *call = redis_call_script(&script);
    redis_call_add(call, SLICE("a"));
    expect_wire(call, SLICE("*4\r\n$7\r\nEVALSHA\r\n$40\r\ne0e1f9fabfc9d4800c877a703b823ac0578ff8db\r\n"
                            "$1\r\n0\r\n$1\r\na\r\n"));
    call->sent_source = true;
    expect_wire(call, SLICE("*4\r\n$4\r\nEVAL\r\n$8\r\nreturn 1\r\n$1\r\n0\r\n$1\r\na\r\n"));
    redis_call_free(call);
}

Test(redis_call, a_part_that_is_missing_or_of_another_type_reads_as_nothing) {
    redisReply text = {.type = REDIS_REPLY_STRING, .str = "a\0b", .len = 3};
    redisReply number = {.type = REDIS_REPLY_INTEGER, .integer = 7};
    redisReply array = {
        .type = REDIS_REPLY_ARRAY, .elements = 2, .element = (redisReply *[]){&text, &number}};

    cr_expect(slice_equals(redis_reply_slice(&array, 0), SLICE("a\0b")));
    cr_expect_eq(redis_reply_integer(&array, 1), 7);
    cr_expect_eq(redis_reply_integer(&array, 0), 0);
    cr_expect_eq(redis_reply_slice(&array, 1).len, 0);
    cr_expect_eq(redis_reply_slice(&array, 2).len, 0);
    cr_expect_eq(redis_reply_integer(&number, 0), 0);
}

Test(redis_call, joined_calls_have_all_their_keys_first) {
    struct redis_call *first = redis_call_script(&script), *second = redis_call_script(&script);
    redis_call_add_key(first, "s", "j");
    redis_call_add(first, SLICE("a"));
    redis_call_add(first, SLICE("b"));
    redis_call_add_key(second, "s", "k");
    redis_call_add(second, SLICE("c"));

    struct redis_call *call = redis_call_join(&script, first, second);

    call->sent_source = true;
    expect_wire(call, SLICE("*10\r\n$4\r\nEVAL\r\n$8\r\nreturn 1\r\n$1\r\n2\r\n"
                            "$16\r\nseckill:v1:{s}:j\r\n$16\r\nseckill:v1:{s}:k\r\n$1\r\n1\r\n$1\r\n2\r\n"
                            "$1\r\na\r\n$1\r\nb\r\n$1\r\nc\r\n"));
    redis_call_free(call);
}
