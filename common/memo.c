#include "common/memo.h"

#include "common/alloc.h"

#include <stdlib.h>

enum { NAME_BYTES = 16, NEIGHBOURS = 4 };

struct fact {
    uint8_t name[NAME_BYTES]; /* The digest's first half. Its second chooses the row. */
    int64_t until, value;
};

struct memo {
    size_t row_count;
    struct fact *facts;
};

struct memo *memo_new(size_t capacity) {
    struct memo *memo = alloc_zeroed(1, sizeof *memo);
    memo->row_count = (capacity + NEIGHBOURS - 1) / NEIGHBOURS;
    memo->facts = alloc_zeroed(memo->row_count * NEIGHBOURS, sizeof *memo->facts);
    return memo;
}

void memo_free(struct memo *memo) {
    free(memo->facts);
    free(memo);
}

/* The fact of this name, or else the one that it would replace. */
static struct fact *place_of(const struct memo *memo, const uint8_t digest[SHA256_BYTES]) {
    uint64_t hash;
    memcpy(&hash, digest + NAME_BYTES, sizeof hash);
    struct fact *row = &memo->facts[hash % memo->row_count * NEIGHBOURS], *soonest = row;
    for (struct fact *fact = row; fact < row + NEIGHBOURS; fact++) {
        if (memcmp(fact->name, digest, NAME_BYTES) == 0) return fact;
        if (fact->until < soonest->until) soonest = fact;
    }
    return soonest;
}

void memo_put(struct memo *memo, const uint8_t digest[SHA256_BYTES], int64_t until, int64_t value) {
    struct fact *fact = place_of(memo, digest);
    memcpy(fact->name, digest, NAME_BYTES);
    fact->until = until;
    fact->value = value;
}

bool memo_get(const struct memo *memo, const uint8_t digest[SHA256_BYTES], int64_t now, int64_t *value) {
    const struct fact *fact = place_of(memo, digest);
    if (now >= fact->until || memcmp(fact->name, digest, NAME_BYTES) != 0) return false;
    *value = fact->value;
    return true;
}
