/* How an item's unsold units should lie among a sale's shards. */
#pragma once

#include "stock/record.h"

struct stock_count shares_add_up(const struct stock_count *counts, int shards);

/* Whether units have to move: some belong to no shard or to two, or buyers are waiting for them. */
bool shares_are_off(const struct stock_count *counts, int shards);

/* Each shard's due. Waiting buyers come first, the smallest purchase of each shard before the rest. Their
 * shards also get half of what is over, since more will come the same way. `ranking` lists the shards,
 * neediest first. */
void shares_plan(const struct stock_count *counts, int shards, int64_t *dues, int *ranking);
