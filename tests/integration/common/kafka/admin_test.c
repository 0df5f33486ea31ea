#include "common/kafka/admin.h"

#include "support/topics.h"

static struct error error;

TestSuite(kafka_admin, .init = test_topic_set_up, .fini = test_topic_tear_down,
          .timeout = TEST_TIMEOUT_SECONDS);

static bool ensure(int partitions, int replication, const char *max_message_bytes) {
    const struct kafka_property config[] = {{"max.message.bytes", max_message_bytes}, {0}};
    return kafka_ensure_topics(test_brokers,
                               &(struct kafka_topic){test_topic, partitions, replication, config}, 1, &error);
}

static int count_partitions(void) {
    rd_kafka_t *client =
        kafka_client_new(RD_KAFKA_PRODUCER, test_brokers, (const struct kafka_property[]){{0}});
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, test_topic, NULL);
    const struct rd_kafka_metadata *metadata;
    cr_assert_eq(rd_kafka_metadata(client, 0, topic, &metadata, TEST_TIMEOUT_SECONDS * 1000), 0);
    int count = metadata->topics[0].partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(client);
    return count;
}

Test(kafka_admin, a_topic_is_made_as_described_and_then_left_as_it_is) {
    cr_assert(ensure(3, 1, "100"), "%s", error.text);
    test_topic_open(5);
    cr_expect_eq(count_partitions(), 3);

    static const char too_long[200];
    struct kafka_batch *batch = kafka_batch_begin(test_producer);
    kafka_batch_add(batch, SLICE("k"), slice_bytes(too_long, sizeof too_long));
    cr_expect_not(kafka_batch_await(batch, TEST_TIMEOUT_SECONDS * 1000));
}

Test(kafka_admin, a_refusal_names_the_topic_and_the_reason) {
    cr_assert_not(ensure(1, 99, "100"));
    cr_expect(strstr(error.text, test_topic) != NULL && strcasestr(error.text, "replica") != NULL, "%s",
              error.text);
}
