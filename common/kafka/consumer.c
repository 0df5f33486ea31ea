/* librdkafka's own commits are off. The consumer commits only what its caller has finished, and first checks
 * that its position has not gone stale: see position.h. */
#include "common/kafka/consumer.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/kafka/offsets.h"
#include "common/kafka/position.h"
#include "common/telemetry/log.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

enum { BUSY_SAVE_US = 200000, IDLE_SAVE_US = 2000000, FAILURES_WORTH_A_WARNING = 10 };
enum { DESTROY_SECONDS = 3 };

/* How far the consumer has got in its partitions. */
struct progress {
    rd_kafka_t *query_client; /* On the consumer's own connections, a query would wait behind a fetch. */
    rd_kafka_topic_partition_list_t *partitions;

    /* One for each partition. Only `saved` can be verified: `finished` may have the time of a message that
     * was read after the topic was recreated, and would then pass. */
    struct position *saved, *finished;
    struct position
        *first; /* Stands in for `saved` until that is past offset 0. Its offset may be negative. */

    bool is_loaded, has_uncommitted;
    int64_t saved_us;
    unsigned failures; /* In a row. */
};

struct kafka_consumer {
    rd_kafka_t *client;
    struct progress progress;
    rd_kafka_message_t **batch;
    size_t count, capacity;
};

static void free_partitions(struct progress *progress) {
    kafka_offsets_free(progress->partitions);
    free(progress->saved);
    free(progress->finished);
    free(progress->first);
}

static int index_of(const struct progress *progress, int32_t partition) {
    for (int i = 0; progress->partitions != NULL && i < progress->partitions->cnt; i++) {
        if (progress->partitions->elems[i].partition == partition) return i;
    }
    return -1;
}

/* Sets the consumer's partitions from now on. NULL is none. */
static void progress_assign(struct progress *progress, const rd_kafka_topic_partition_list_t *assigned) {
    struct progress before = *progress;
    /* Rebuilt by name: a copied list would share the consumer's handles, and keep it from being destroyed. */
    rd_kafka_topic_partition_list_t *partitions = rd_kafka_topic_partition_list_new(0);
    for (int i = 0; assigned != NULL && i < assigned->cnt; i++)
        rd_kafka_topic_partition_list_add(partitions, assigned->elems[i].topic, assigned->elems[i].partition);
    size_t size = (size_t)partitions->cnt + 1;
    *progress = (struct progress){progress->query_client, partitions,
                                  .saved = alloc_zeroed(size, sizeof *progress->saved),
                                  .finished = alloc_zeroed(size, sizeof *progress->finished),
                                  .first = alloc_zeroed(size, sizeof *progress->first)};
    for (int i = 0; i < partitions->cnt; i++) {
        progress->finished[i].offset = progress->first[i].offset = RD_KAFKA_OFFSET_INVALID;
        /* A partition that stays is not read again, so what it has finished must still be committed. */
        int kept = index_of(&before, partitions->elems[i].partition);
        if (kept < 0) continue;
        progress->finished[i] = before.finished[kept];
        progress->first[i] = before.first[kept];
    }
    free_partitions(&before);
}

/* Records messages, in the order that they were read, as safely stored. */
static void progress_note(struct progress *progress, rd_kafka_message_t *const *messages, size_t count) {
    int index = -1;
    for (size_t i = 0; i < count; i++) {
        const rd_kafka_message_t *message = messages[i];
        if (i == 0 || message->partition != messages[i - 1]->partition)
            index = index_of(progress, message->partition);
        if (index < 0) continue;
        int64_t time_ms = rd_kafka_message_timestamp(message, NULL);
        struct position *finished = &progress->finished[index];
        finished->offset = message->offset + 1;
        finished->newest_ms = MAX(finished->newest_ms, time_ms);
        /* No message may precede the first that was read. If that has offset 0, it must stay the same one. */
        if (progress->first[index].offset < 0)
            progress->first[index] =
                (struct position){MAX(message->offset, 1), message->offset == 0 ? time_ms : 0, false};
        progress->has_uncommitted = true;
    }
}

static bool verify(struct progress *progress, struct error *error) {
    kafka_drop_reports(progress->query_client);
    if (!progress->is_loaded &&
        !positions_load(progress->query_client, progress->partitions, progress->saved, error))
        return false;
    progress->is_loaded = true;
    for (int i = 0; i < progress->partitions->cnt; i++) {
        if (progress->saved[i].offset <= 0 && progress->first[i].offset > 0)
            progress->saved[i] = progress->first[i];
    }
    return positions_verify(progress->query_client, progress->partitions, progress->saved, error);
}

static bool seek_back(struct progress *progress, rd_kafka_t *consumer, struct error *error) {
    size_t count = (size_t)progress->partitions->cnt;
    struct position *earlier = alloc_zeroed(count, sizeof *earlier);
    memcpy(earlier, progress->saved, count * sizeof *earlier);
    bool is_done = positions_rewind(progress->query_client, progress->partitions, earlier, error);
    for (size_t i = 0; is_done && i < count; i++) {
        if (!earlier[i].is_stale) continue;
        const rd_kafka_topic_partition_t *at = &progress->partitions->elems[i];
        rd_kafka_topic_t *topic = must(rd_kafka_topic_new(consumer, at->topic, NULL));
        rd_kafka_resp_err_t code = rd_kafka_seek(topic, at->partition, earlier[i].offset, KAFKA_ASK_MS);
        rd_kafka_topic_destroy(topic);
        is_done = kafka_offsets_check(code, progress->partitions, error);
        if (!is_done) break;
        log_warn("a partition has new messages at offsets that were read, and is read again", "topic",
                 at->topic);
        earlier[i].is_stale = false;
        progress->saved[i] = progress->finished[i] = earlier[i];
        progress->first[i].offset = RD_KAFKA_OFFSET_INVALID;
    }
    free(earlier);
    return is_done;
}

/* Commits unchanged offsets too, in case Kafka refused the last commit or has lost it. */
static void commit(struct progress *progress, rd_kafka_t *consumer) {
    rd_kafka_topic_partition_list_t *commits = rd_kafka_topic_partition_list_new(progress->partitions->cnt);
    for (int i = 0; i < progress->partitions->cnt; i++) {
        struct position *saved = &progress->saved[i], *finished = &progress->finished[i];
        if (saved->is_stale || finished->offset < 0) continue;
        finished->newest_ms = MAX(finished->newest_ms, saved->newest_ms);
        *saved = *finished;
        position_add_commit(commits, &progress->partitions->elems[i], saved);
    }
    if (commits->cnt > 0) rd_kafka_commit(consumer, commits, true);
    kafka_offsets_free(commits);
}

static bool has_stale(const struct progress *progress) {
    for (int i = 0; i < progress->partitions->cnt; i++) {
        if (progress->saved[i].is_stale) return true;
    }
    return false;
}

/* Commits what is finished, in each partition whose last commit is not stale. In the stale ones it seeks back
 * if `may_seek`, which must be false while a batch is unfinished. A failure is retried at the next save. */
static void progress_save(struct progress *progress, rd_kafka_t *consumer, bool may_seek) {
    if (rd_kafka_assignment_lost(consumer)) return;
    struct error error;
    if (progress->partitions->cnt > 0 && verify(progress, &error) &&
        (!may_seek || !has_stale(progress) || seek_back(progress, consumer, &error))) {
        commit(progress, consumer);
        progress->has_uncommitted = has_stale(progress);
        progress->failures = 0;
    } else if (progress->partitions->cnt > 0 && ++progress->failures == FAILURES_WORTH_A_WARNING) {
        log_warn("offsets cannot be committed, so no sale can be repaired", "error", error.text);
    }
    progress->saved_us = clock_monotonic_us();
}

/* The operator's properties may choose the cooperative protocol. */
static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t change,
                         rd_kafka_topic_partition_list_t *partitions, void *arg) {
    struct kafka_consumer *consumer = arg;
    progress_save(&consumer->progress, client, false);
    bool is_assignment = change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    const char *protocol = rd_kafka_rebalance_protocol(client);
    if (protocol != NULL && strcmp(protocol, "COOPERATIVE") == 0) {
        rd_kafka_error_destroy(is_assignment ? rd_kafka_incremental_assign(client, partitions)
                                             : rd_kafka_incremental_unassign(client, partitions));
    } else {
        rd_kafka_assign(client, is_assignment ? partitions : NULL);
    }
    rd_kafka_topic_partition_list_t *assigned = NULL;
    rd_kafka_assignment(client, &assigned);
    progress_assign(&consumer->progress, assigned);
    kafka_offsets_free(assigned);
}

struct kafka_consumer *kafka_consumer_new(const char *brokers, const char *group, const char *topic,
                                          size_t batch_size) {
    const struct kafka_property properties[] = {
        {"group.id", group},
        {"auto.offset.reset", "earliest"},
        {"enable.auto.offset.store", "false"},
        {"enable.auto.commit", "false"},
        {"session.timeout.ms", "6000"},
        {"max.poll.interval.ms", "15000"}, /* A member that is stuck gives its partitions up. */
        {"heartbeat.interval.ms", "500"},
        {"fetch.error.backoff.ms", "100"},
        {"topic.metadata.refresh.interval.ms", "5000"}, /* Finds a new topic or partition. */
        {0},
    };
    struct kafka_consumer *consumer = alloc_zeroed(1, sizeof *consumer);
    consumer->client = kafka_member_new(brokers, properties, on_rebalance, consumer);
    consumer->progress.query_client = kafka_offsets_client_new(brokers, group);
    progress_assign(&consumer->progress, NULL);
    consumer->batch = alloc_zeroed(batch_size, sizeof *consumer->batch);
    consumer->capacity = batch_size;
    rd_kafka_poll_set_consumer(consumer->client);

    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, topic, RD_KAFKA_PARTITION_UA);
    if (rd_kafka_subscribe(consumer->client, topics) != RD_KAFKA_RESP_ERR_NO_ERROR) abort();
    rd_kafka_topic_partition_list_destroy(topics);
    return consumer;
}

static void drop_batch(struct kafka_consumer *consumer) {
    for (size_t i = 0; i < consumer->count; i++) rd_kafka_message_destroy(consumer->batch[i]);
    consumer->count = 0;
}

static void *run_destroy(void *client) {
    rd_kafka_destroy(client);
    return NULL;
}

/* librdkafka 2.0 never finishes destroying a consumer whose topic once vanished. The consumer has left its
 * group by now, so after a timeout it is abandoned until the process ends. */
static void destroy_client(rd_kafka_t *client) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_destroy, client) != 0) abort();
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += DESTROY_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) pthread_detach(thread);
}

void kafka_consumer_free(struct kafka_consumer *consumer) {
    drop_batch(consumer);
    kafka_close_consumer(consumer->client);
    destroy_client(consumer->client);
    free_partitions(&consumer->progress);
    kafka_offsets_client_free(consumer->progress.query_client);
    free(consumer->batch);
    free(consumer);
}

size_t kafka_consumer_fetch(struct kafka_consumer *consumer, int wait_ms,
                            rd_kafka_message_t *const **messages) {
    *messages = consumer->batch;
    struct progress *progress = &consumer->progress;
    if (clock_monotonic_us() - progress->saved_us >=
        (progress->has_uncommitted ? BUSY_SAVE_US : IDLE_SAVE_US))
        progress_save(progress, consumer->client, consumer->count == 0);
    if (consumer->count > 0) return consumer->count;

    for (; consumer->count < consumer->capacity; wait_ms = 0) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer->client, wait_ms);
        if (message == NULL) break;
        if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
            log_warn("kafka consumer reports", "error", rd_kafka_message_errstr(message));
            rd_kafka_message_destroy(message);
            break;
        }
        consumer->batch[consumer->count++] = message;
    }
    return consumer->count;
}

void kafka_consumer_finish(struct kafka_consumer *consumer) {
    progress_note(&consumer->progress, consumer->batch, consumer->count);
    drop_batch(consumer);
}
