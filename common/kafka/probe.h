/* Knows whether a topic can be written to. librdkafka tells only by a blocking call, so a thread asks. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <stdbool.h>

struct kafka_probe;

/* Both handles must outlive the probe. It starts out down. */
struct kafka_probe *kafka_probe_start(rd_kafka_t *client, rd_kafka_topic_t *topic);
void kafka_probe_stop(struct kafka_probe *probe);

bool kafka_probe_is_up(const struct kafka_probe *probe);

/* For a caller that knows sooner. Holds until the next good answer. */
void kafka_probe_mark_down(struct kafka_probe *probe, const char *reason);
