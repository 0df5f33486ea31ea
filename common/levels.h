/* The series of a gauge whose label's values come and go, such as one for each sale. Define the metric with a
 * label and no values. Threads that hold the same value share its series, and the latest to set it wins. */
#pragma once

#include "common/metrics.h"

struct level;

/* `value` must need no escaping. The series is shown until all its holders have released it. */
struct level *level_hold(const struct metric *metric, const char *value);
void level_release(struct level *level); /* NULL is fine. */
void level_set(struct level *level, double height);

void levels_write(const struct metric *metric, struct buffer *out); /* For metrics_write. */
