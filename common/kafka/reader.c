#include "common/kafka/reader.h"

#include "common/base/clock.h"
#include "common/kafka/offsets.h"

enum { POLL_MS = 200, STALL_MS = 30000 };

char kafka_readers_group[96] = "seckill-readers";

void kafka_set_readers_prefix(const char *prefix) {
    snprintf(kafka_readers_group, sizeof kafka_readers_group, "%s-readers", prefix);
}

struct reader {
    rd_kafka_t *client;
    const char *topic;
    rd_kafka_topic_partition_list_t *next, *ends;
    rd_kafka_message_t *batch[KAFKA_READ_BATCH];
    size_t count;
    int64_t last_message_us;
};

static bool find_range(struct reader *reader, struct kafka_start start, struct error *error) {
    reader->next = kafka_offsets_at(reader->client, reader->topic, start.time_ms, error);
    if (reader->next != NULL)
        reader->ends = kafka_offsets_at(reader->client, reader->topic, RD_KAFKA_OFFSET_END, error);
    if (reader->ends == NULL) return false;
    if (start.partition >= reader->next->cnt)
        return error_set(error, "%s has no partition %d", reader->topic, start.partition);

    for (rd_kafka_topic_partition_t *at = reader->next->elems; at < reader->next->elems + reader->next->cnt;
         at++) {
        int64_t end = kafka_offset_in(reader->ends, at->partition);
        bool is_wanted = start.partition == KAFKA_EVERY_PARTITION || start.partition == at->partition;
        if (!is_wanted || at->offset == RD_KAFKA_OFFSET_END) at->offset = end;
        if (at->offset < start.offset) at->offset = start.offset < end ? start.offset : end;
    }
    return kafka_offsets_check(rd_kafka_assign(reader->client, reader->next), reader->next, error);
}

static int64_t count_left(const struct reader *reader) {
    int64_t left = 0;
    for (int i = 0; i < reader->next->cnt; i++) {
        int64_t behind =
            kafka_offset_in(reader->ends, reader->next->elems[i].partition) - reader->next->elems[i].offset;
        if (behind > 0) left += behind;
    }
    return left;
}

/* Compaction leaves gaps, so only the end-of-partition event may show that a partition has been read. */
static void take_message(struct reader *reader, rd_kafka_message_t *message) {
    bool is_message = message->err == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (is_message || message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        rd_kafka_topic_partition_list_set_offset(reader->next, reader->topic, message->partition,
                                                 message->offset + is_message);
    }
    if (is_message && message->offset < kafka_offset_in(reader->ends, message->partition)) {
        reader->batch[reader->count++] = message;
    } else {
        rd_kafka_message_destroy(message);
    }
}

static bool read_range(struct reader *reader, kafka_read_cb *take, void *arg, struct error *error) {
    reader->last_message_us = clock_monotonic_us();
    for (bool should_continue = true; count_left(reader) > 0;) {
        for (int polls = 0; polls < KAFKA_READ_BATCH; polls++) {
            rd_kafka_message_t *message = rd_kafka_consumer_poll(reader->client, polls == 0 ? POLL_MS : 0);
            if (message == NULL) break;
            take_message(reader, message);
        }
        if (reader->count > 0) {
            should_continue = take(reader->batch, reader->count, count_left(reader), arg);
            reader->last_message_us = clock_monotonic_us();
        }
        while (reader->count > 0) rd_kafka_message_destroy(reader->batch[--reader->count]);
        if (!should_continue) return false;
        if (clock_monotonic_us() - reader->last_message_us > STALL_MS * 1000)
            return error_set(error, "Kafka has sent nothing of %s for %d s", reader->topic, STALL_MS / 1000);
    }
    return true;
}

bool kafka_read(const char *brokers, const char *topic, struct kafka_start start, kafka_read_cb *take,
                void *arg, struct error *error) {
    struct reader reader = {.client = kafka_offsets_client_new(brokers, kafka_readers_group), .topic = topic};
    bool is_read = find_range(&reader, start, error) && read_range(&reader, take, arg, error);
    kafka_offsets_free(reader.next);
    kafka_offsets_free(reader.ends);
    kafka_offsets_client_free(reader.client);
    return is_read;
}
