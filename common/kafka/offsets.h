/* Queries for a topic's offsets. They block: up to KAFKA_ASK_MS a request, and 10 s for new leaders. */
#pragma once

#include "common/kafka/client.h"

#define KAFKA_ASK_MS 2000

/* A consumer that commits nothing and never joins its group. */
rd_kafka_t *kafka_offsets_client_new(const char *brokers, const char *group);
void kafka_offsets_client_free(rd_kafka_t *client);

/* Each partition's offset at a time, at RD_KAFKA_OFFSET_BEGINNING or at RD_KAFKA_OFFSET_END. A partition with
 * no message after the time has RD_KAFKA_OFFSET_END. NULL on error. */
rd_kafka_topic_partition_list_t *kafka_offsets_at(rd_kafka_t *client, const char *topic, int64_t time_ms,
                                                  struct error *error);

/* Checks the result of a call that fills in `list`. */
bool kafka_offsets_check(rd_kafka_resp_err_t code, const rd_kafka_topic_partition_list_t *list,
                         struct error *error);

void kafka_offsets_free(rd_kafka_topic_partition_list_t *list); /* NULL is fine. */

/* RD_KAFKA_OFFSET_INVALID if the list lacks the partition. */
int64_t kafka_offset_in(const rd_kafka_topic_partition_list_t *list, int32_t partition);

/* Adds each of the topic's partitions to `list`. */
rd_kafka_resp_err_t kafka_add_partitions(rd_kafka_t *client, const char *name,
                                         rd_kafka_topic_partition_list_t *list);
