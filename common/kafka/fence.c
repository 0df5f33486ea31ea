#include "common/kafka/fence.h"

#include "common/alloc.h"
#include "common/kafka/offsets.h"

#include <stdlib.h>

struct kafka_fence {
    rd_kafka_t *client;
    const char *topic;
    rd_kafka_topic_partition_list_t *ends;
};

struct kafka_fence *kafka_fence_new(const char *brokers, const char *group, const char *topic) {
    struct kafka_fence *fence = alloc_zeroed(1, sizeof *fence);
    fence->client = kafka_onlooker_new(brokers, group);
    fence->topic = topic;
    return fence;
}

void kafka_fence_free(struct kafka_fence *fence) {
    if (fence == NULL) return;
    kafka_offsets_free(fence->ends);
    rd_kafka_destroy(fence->client);
    free(fence);
}

bool kafka_fence_set(struct kafka_fence *fence, struct error *error) {
    /* Reports of lost connections would pile up. */
    for (rd_kafka_message_t *report; (report = rd_kafka_consumer_poll(fence->client, 0)) != NULL;) {
        rd_kafka_message_destroy(report);
    }
    rd_kafka_topic_partition_list_t *ends =
        kafka_offsets_at(fence->client, fence->topic, RD_KAFKA_OFFSET_END, error);
    if (ends == NULL) return false;
    kafka_offsets_free(fence->ends);
    fence->ends = ends;
    return true;
}

/* A group commits nothing for a partition that is empty, or whose messages have all aged out. */
bool kafka_fence_check(struct kafka_fence *fence, bool *is_passed, struct error *error) {
    rd_kafka_topic_partition_list_t *starts =
        kafka_offsets_at(fence->client, fence->topic, RD_KAFKA_OFFSET_BEGINNING, error);
    rd_kafka_topic_partition_list_t *done = rd_kafka_topic_partition_list_copy(fence->ends);
    bool is_known = starts != NULL &&
                    kafka_offsets_check(rd_kafka_committed(fence->client, done, KAFKA_ASK_MS), done, error);
    *is_passed = is_known;
    for (int i = 0; *is_passed && i < fence->ends->cnt; i++) {
        const rd_kafka_topic_partition_t *end = &fence->ends->elems[i];
        *is_passed = kafka_offset_in(done, end->partition) >= end->offset ||
                     kafka_offset_in(starts, end->partition) >= end->offset;
    }
    kafka_offsets_free(starts);
    kafka_offsets_free(done);
    return is_known;
}
