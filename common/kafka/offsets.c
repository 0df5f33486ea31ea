#include "common/kafka/offsets.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"

/* A new leader is announced before it is ready, and librdkafka does not ask it for offsets again. */
enum { LEADER_TRIES = 50, LEADER_RETRY_MS = 200 };

rd_kafka_t *kafka_offsets_client_new(const char *brokers, const char *group) {
    const struct kafka_property properties[] = {
        {"group.id", group},
        {"enable.auto.commit", "false"},
        {"enable.partition.eof", "true"},
        {"auto.offset.reset", "earliest"},
        {"fetch.wait.max.ms", "50"},
        /* librdkafka pauses for a second when this queue is full. Its bytes have a bound of their own. */
        {"queued.min.messages", "1000000"},
        {0},
    };
    rd_kafka_t *client = kafka_client_new(RD_KAFKA_CONSUMER, brokers, properties);
    rd_kafka_poll_set_consumer(client);
    return client;
}

void kafka_offsets_client_free(rd_kafka_t *client) {
    kafka_close_consumer(client);
    rd_kafka_destroy(client);
}

static rd_kafka_resp_err_t first_error(rd_kafka_resp_err_t code,
                                       const rd_kafka_topic_partition_list_t *list) {
    for (int i = 0; code == RD_KAFKA_RESP_ERR_NO_ERROR && i < list->cnt; i++) code = list->elems[i].err;
    return code;
}

bool kafka_offsets_check(rd_kafka_resp_err_t code, const rd_kafka_topic_partition_list_t *list,
                         struct error *error) {
    code = first_error(code, list);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || error_set(error, "Kafka: %s", rd_kafka_err2str(code));
}

rd_kafka_resp_err_t kafka_add_partitions(rd_kafka_t *client, const char *name,
                                         rd_kafka_topic_partition_list_t *list) {
    rd_kafka_topic_t *topic = must(rd_kafka_topic_new(client, name, NULL));
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client, 0, topic, &metadata, KAFKA_ASK_MS);
    rd_kafka_topic_destroy(topic);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;

    code = metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    for (int i = 0; code == RD_KAFKA_RESP_ERR_NO_ERROR && i < metadata->topics->partition_cnt; i++)
        rd_kafka_topic_partition_list_add(list, name, metadata->topics->partitions[i].id);
    rd_kafka_metadata_destroy(metadata);
    return code;
}

rd_kafka_topic_partition_list_t *kafka_offsets_at(rd_kafka_t *client, const char *topic, int64_t time_ms,
                                                  struct error *error) {
    for (int tries = 1;; tries++) {
        rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(0);
        rd_kafka_resp_err_t code = kafka_add_partitions(client, topic, list);
        for (int i = 0; i < list->cnt; i++) list->elems[i].offset = time_ms;
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = rd_kafka_offsets_for_times(client, list, KAFKA_ASK_MS);
        if (kafka_offsets_check(code, list, error)) return list;

        code = first_error(code, list);
        kafka_offsets_free(list);
        if (code != RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION || tries == LEADER_TRIES) return NULL;
        clock_sleep_ms(LEADER_RETRY_MS);
    }
}

void kafka_offsets_free(rd_kafka_topic_partition_list_t *list) {
    if (list != NULL) rd_kafka_topic_partition_list_destroy(list);
}

int64_t kafka_offset_in(const rd_kafka_topic_partition_list_t *list, int32_t partition) {
    for (int i = 0; i < list->cnt; i++) {
        if (list->elems[i].partition == partition) return list->elems[i].offset;
    }
    return RD_KAFKA_OFFSET_INVALID;
}
