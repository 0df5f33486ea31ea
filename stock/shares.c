#include "stock/shares.h"

#include <sys/param.h>

struct stock_count shares_add_up(const struct stock_count *counts, int shards) {
    struct stock_count total = counts[0];
    for (int i = 1; i < shards; i++) record_add_count(&total, &counts[i]);
    return total;
}

bool shares_are_off(const struct stock_count *counts, int shards) {
    for (int i = 0; i < shards; i++) {
        if (counts[i].wanted > counts[i].spare) return true;
    }
    struct stock_count total = shares_add_up(counts, shards);
    return total.spare != total.available;
}

/* Of two that want the last unit, the one that has it keeps it, or it would go back and forth. */
static bool ranks_before(const struct stock_count *a, const struct stock_count *b) {
    return (a->wanted > 0) != (b->wanted > 0) ? a->wanted > 0 : a->spare > b->spare;
}

/* Returns how many have buyers waiting. */
static int rank(const struct stock_count *counts, int shards, int *ranking) {
    int needy = 0;
    for (int shard = 0; shard < shards; shard++) {
        int at = shard;
        for (; at > 0 && ranks_before(&counts[shard], &counts[ranking[at - 1]]); at--)
            ranking[at] = ranking[at - 1];
        ranking[at] = shard;
        needy += counts[shard].wanted > 0;
    }
    return needy;
}

static void spread(int64_t units, const int *ranking, int count, int64_t *dues) {
    for (int i = 0; i < count; i++) dues[ranking[i]] += units / count + (i < units % count);
}

void shares_plan(const struct stock_count *counts, int shards, int64_t *dues, int *ranking) {
    int needy = rank(counts, shards, ranking);
    int64_t left = shares_add_up(counts, shards).available;
    for (int i = 0; i < shards; i++) {
        int64_t least = counts[ranking[i]].least_wanted;
        dues[ranking[i]] = least <= left ? least : 0;
        left -= dues[ranking[i]];
    }
    int served = 0; /* They go to the front: a shard whose purchases are all too large needs nothing. */
    for (int i = 0; i < needy; i++) {
        int shard = ranking[i];
        if (dues[shard] == 0) continue;
        int64_t more = MIN(counts[shard].wanted - dues[shard], left);
        dues[shard] += more;
        left -= more;
        ranking[i] = ranking[served];
        ranking[served++] = shard;
    }
    int64_t half = served > 0 ? left / 2 : 0;
    spread(half, ranking, served, dues);
    spread(left - half, ranking, shards, dues);
}
