#include "common/kafka/consumer.h"

#include "support/topics.h"

enum { BATCH_SIZE = 7 };

static struct kafka_consumer *consumer;
static rd_kafka_message_t *const *messages;

static void tear_down(void) {
    if (consumer != NULL) kafka_consumer_free(consumer);
    test_topic_tear_down();
}

TestSuite(kafka_consumer, .init = test_topic_set_up, .fini = tear_down, .timeout = TEST_TIMEOUT_SECONDS);

/* In place of the one before it, in the same group. */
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

Test(kafka_consumer, the_lag_includes_the_batch_in_hand) {
    test_topic_open(1);
    test_topic_publish(0, 20);
    start_consumer();
    test_topic_fetch(consumer, &messages);
    cr_expect_eq(kafka_consumer_lag(consumer), 20);
    consume(0, 20);
    cr_expect_eq(kafka_consumer_lag(consumer), 0);
}
