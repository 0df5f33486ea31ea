#include "common/kafka/fence.h"

#include "common/base/alloc.h"
#include "common/kafka/offsets.h"
#include "common/kafka/position.h"

#include <stdlib.h>
#include <sys/param.h>

struct kafka_fence {
    rd_kafka_t *client;
    const char *topic;
    rd_kafka_topic_partition_list_t *ends;
};

struct kafka_fence *kafka_fence_new(const char *brokers, const char *group, const char *topic) {
    struct kafka_fence *fence = alloc_zeroed(1, sizeof *fence);
    fence->client = kafka_offsets_client_new(brokers, group);
    fence->topic = topic;
    return fence;
}

void kafka_fence_free(struct kafka_fence *fence) {
    if (fence == NULL) return;
    kafka_offsets_free(fence->ends);
    kafka_offsets_client_free(fence->client);
    free(fence);
}

static rd_kafka_topic_partition_list_t *find_ends(const struct kafka_fence *fence, struct error *error) {
    kafka_drop_reports(fence->client);
    return kafka_offsets_at(fence->client, fence->topic, RD_KAFKA_OFFSET_END, error);
}

bool kafka_fence_set(struct kafka_fence *fence, struct error *error) {
    rd_kafka_topic_partition_list_t *ends = find_ends(fence, error);
    if (ends == NULL) return false;
    kafka_offsets_free(fence->ends);
    fence->ends = ends;
    return true;
}

/* The group's unfinished work begins at its commit in each partition, or else at the partition's start: a
 * group commits nothing for a partition that is empty or has aged out, and a stale commit is ignored. */
static bool count_unfinished(const struct kafka_fence *fence, const rd_kafka_topic_partition_list_t *ends,
                             int64_t *count, struct error *error) {
    rd_kafka_topic_partition_list_t *starts =
        kafka_offsets_at(fence->client, fence->topic, RD_KAFKA_OFFSET_BEGINNING, error);
    if (starts == NULL) return false;
    struct position *commits = alloc_zeroed((size_t)starts->cnt, sizeof *commits);
    bool is_known = positions_load(fence->client, starts, commits, error) &&
                    positions_verify(fence->client, starts, commits, error);
    if (is_known) *count = 0;
    for (int i = 0; is_known && i < starts->cnt; i++) {
        const rd_kafka_topic_partition_t *start = &starts->elems[i];
        int64_t offset = commits[i].is_stale ? start->offset : MAX(start->offset, commits[i].offset);
        *count += MAX(kafka_offset_in(ends, start->partition) - offset, 0);
    }
    free(commits);
    kafka_offsets_free(starts);
    return is_known;
}

bool kafka_fence_count(struct kafka_fence *fence, int64_t *count, struct error *error) {
    return count_unfinished(fence, fence->ends, count, error);
}

bool kafka_fence_check(struct kafka_fence *fence, bool *is_passed, struct error *error) {
    int64_t count = -1;
    bool is_known = kafka_fence_count(fence, &count, error);
    *is_passed = count == 0;
    if (!is_known || *is_passed) return is_known;

    /* A topic that was recreated since the fence was set may end before the fence, so lower it to match. */
    rd_kafka_topic_partition_list_t *ends = find_ends(fence, error);
    if (ends == NULL) return false;
    for (int i = 0; i < fence->ends->cnt; i++) {
        rd_kafka_topic_partition_t *at = &fence->ends->elems[i];
        at->offset = MIN(at->offset, kafka_offset_in(ends, at->partition));
    }
    kafka_offsets_free(ends);
    return true;
}

bool kafka_fence_measure_lag(struct kafka_fence *fence, int64_t *lag, struct error *error) {
    rd_kafka_topic_partition_list_t *ends = find_ends(fence, error);
    bool is_known = ends != NULL && count_unfinished(fence, ends, lag, error);
    kafka_offsets_free(ends);
    return is_known;
}
