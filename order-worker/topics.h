/* Seckill's Kafka topics. */
#pragma once

#include "common/settings.h"

extern const struct setting topic_settings[];

/* Makes those that are missing. Blocks for a few seconds at most. */
bool topics_ensure(struct error *error);
