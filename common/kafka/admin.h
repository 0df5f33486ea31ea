/* Makes topics. */
#pragma once

#include "common/kafka/client.h"

struct kafka_topic {
    const char *name;
    int partitions;
    int replication;                     /* 0 leaves it to the brokers. */
    const struct kafka_property *config; /* Ends in {0}. */
};

/* Blocks for a few seconds at most. A topic that exists is left as it is, so any number of processes may do
 * this at once. */
bool kafka_ensure_topics(const char *brokers, const struct kafka_topic *topics, size_t count,
                         struct error *error);
