/* What all Kafka clients share: where the brokers are, and how a librdkafka handle is made. */
#pragma once

#include "common/base/slice.h"
#include "common/config/settings.h"

#include <librdkafka/rdkafka.h>

#define KAFKA_MAX_MESSAGE_BYTES "8388608" /* Holds the event of the largest sale. */

extern const struct setting kafka_settings[]; /* Fills in kafka_configured_brokers. */
extern const char *kafka_configured_brokers;

struct kafka_property {
    const char *name, *value;
};

/* `properties` ends in {0}. A producer's reports and errors arrive as events on its main queue. */
rd_kafka_t *kafka_client_new(rd_kafka_type_t type, const char *brokers,
                             const struct kafka_property *properties);

/* A consumer for a group. `on_rebalance` runs inside a poll or a close, and must take or give up the
 * partitions. */
typedef void kafka_rebalance_cb(rd_kafka_t *client, rd_kafka_resp_err_t change,
                                rd_kafka_topic_partition_list_t *partitions, void *arg);
rd_kafka_t *kafka_member_new(const char *brokers, const struct kafka_property *properties,
                             kafka_rebalance_cb *on_rebalance, void *arg);

/* Call this before destroying any consumer. */
void kafka_close_consumer(rd_kafka_t *consumer);

/* Drains the error events of a consumer that reads no messages, where they would otherwise pile up. */
void kafka_drop_reports(rd_kafka_t *consumer);

/* Both are empty if the message has none. */
static inline struct slice kafka_key(const rd_kafka_message_t *message) {
    return message->key != NULL ? slice_bytes(message->key, message->key_len) : SLICE("");
}

static inline struct slice kafka_value(const rd_kafka_message_t *message) {
    return message->payload != NULL ? slice_bytes(message->payload, message->len) : SLICE("");
}

/* SECKILL_KAFKA_PROPERTIES: librdkafka properties as `name=value` lines, with blank lines and # comments. */

/* The error never repeats a value, or a line that may be part of one. */
bool kafka_properties_apply(const char *text, rd_kafka_conf_t *conf, struct error *error);

/* A `check` for the setting. It makes a client, so a certificate that cannot be read shows at once. */
bool kafka_properties_check(const char *text, struct error *error);
