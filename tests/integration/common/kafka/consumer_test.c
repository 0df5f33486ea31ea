#include "common/kafka/consumer.h"

#include "common/base/clock.h"
#include "common/kafka/fence.h"
#include "common/kafka/offsets.h"
#include "common/kafka/position.h"
#include "support/topics.h"

enum { BATCH_SIZE = 7 };

static struct kafka_consumer *consumer;
static rd_kafka_message_t *const *messages;

static void tear_down(void) {
    if (consumer != NULL) kafka_consumer_free(consumer);
    test_topic_tear_down();
}

TestSuite(kafka_consumer, .init = test_topic_set_up, .fini = tear_down, .timeout = TEST_TIMEOUT_SECONDS);

/* Replaces the previous consumer, in the same group. */
static void start_consumer(void) {
    if (consumer != NULL) kafka_consumer_free(consumer);
    consumer = kafka_consumer_new(test_brokers, test_topic, test_topic, BATCH_SIZE);
}

/* Finishes what test_topic_publish sent, which must come once, and in order for each key. */
static void consume(int first, int count) {
    int next[10];
    for (int number = first; number < first + 10; number++) next[number % 10] = number;
    while (count > 0) {
        int size = (int)test_topic_fetch(consumer, &messages);
        cr_assert(size <= BATCH_SIZE && size <= count);
        for (int i = 0; i < size; i++) {
            int number = test_number_in(messages[i]);
            cr_assert_eq(number, next[number % 10], "%d came before %d", number, next[number % 10]);
            next[number % 10] += 10;
        }
        kafka_consumer_finish(consumer);
        count -= size;
    }
}

Test(kafka_consumer, a_successor_goes_on_after_what_was_finished_in_every_partition) {
    test_topic_open(3);
    test_topic_publish(0, 100);
    start_consumer();
    consume(0, 100);
    cr_expect_eq(kafka_consumer_fetch(consumer, 0, &messages), 0);
    start_consumer();
    test_topic_publish(100, 100);
    consume(100, 100);
}

Test(kafka_consumer, an_unfinished_batch_comes_again_and_then_goes_to_a_successor) {
    test_topic_open(1);
    test_topic_publish(0, 10);
    start_consumer();
    consume(0, 10);
    test_topic_publish(10, 20);

    size_t size = test_topic_fetch(consumer, &messages);
    cr_expect_eq(kafka_consumer_fetch(consumer, 0, &messages), size);
    cr_expect_eq(test_number_in(messages[0]), 10);
    start_consumer();
    consume(10, 20);
}

/* Finishes batches until it has seen each of these numbers, in any order and any number of times. */
static void expect_all_come(int first, int count) {
    bool has_come[100] = {false};
    for (int left = count; left > 0; kafka_consumer_finish(consumer)) {
        size_t size = test_topic_fetch(consumer, &messages);
        for (size_t i = 0; i < size; i++) {
            int index = test_number_in(messages[i]) - first;
            if (index < 0 || has_come[index]) continue;
            has_come[index] = true;
            left--;
        }
    }
}

Test(kafka_consumer, it_skips_nothing_of_a_topic_that_was_made_anew_and_is_already_longer) {
    test_topic_open(1);
    test_topic_publish(0, 20);
    start_consumer();
    consume(0, 20);

    test_topic_delete();
    test_topic_open(1);
    test_topic_publish(100, 50);
    expect_all_come(100, 50);
}

/* Makes the stale commit of a consumer that commits just after its topic was recreated. */
static void commit_stale_position(int64_t offset, int64_t newest_ms) {
    rd_kafka_t *client = kafka_offsets_client_new(test_brokers, test_topic);
    rd_kafka_topic_partition_list_t *commits = rd_kafka_topic_partition_list_new(1);
    position_add_commit(commits, &(rd_kafka_topic_partition_t){.topic = test_topic},
                        &(struct position){offset, newest_ms, false});
    while (rd_kafka_commit(client, commits, false) != RD_KAFKA_RESP_ERR_NO_ERROR) test_pause(test_loop);
    kafka_offsets_free(commits);
    kafka_offsets_client_free(client);
}

Test(kafka_consumer, a_stale_commit_passes_no_fence_and_makes_a_successor_skip_nothing) {
    int64_t earlier_ms = clock_now_ms() - 1;
    test_topic_open(1);
    test_topic_publish(0, 20);
    commit_stale_position(20, earlier_ms);

    struct kafka_fence *fence = kafka_fence_new(test_brokers, test_topic, test_topic);
    struct error error;
    bool is_passed;
    while (!kafka_fence_set(fence, &error) || !kafka_fence_check(fence, &is_passed, &error))
        test_pause(test_loop);
    cr_expect_not(is_passed);

    start_consumer();
    expect_all_come(0, 20);
    while (!kafka_fence_check(fence, &is_passed, &error) || !is_passed) {
        kafka_consumer_fetch(consumer, 10, &messages);
        kafka_consumer_finish(consumer);
    }
    kafka_fence_free(fence);
}
