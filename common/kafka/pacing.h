/* When librdkafka's own threads run. It has no properties for this, so interceptors do it. Call these before
 * the client is made. */
#pragma once

#include <librdkafka/rdkafka.h>

/* For any client. */
void kafka_pace_threads(rd_kafka_conf_t *conf);

/* For a consumer that follows the end of a topic. */
void kafka_pace_fetches(rd_kafka_conf_t *conf);
