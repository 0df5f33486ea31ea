/* The sales that one thread is being asked about, each with a lease that is kept fresh while it is in use. */
#pragma once

#include "common/redis/pools.h"
#include "stock/catalogue.h"
#include "stock/lease.h"
#include "stock/outcomes.h"

#include <sys/queue.h>

enum sale_answer {
    SALE_FOUND,
    SALE_NOT_FOUND,
    SALE_WAS_ARCHIVED,
    SALE_IS_LOADING,
    SALE_IS_UNREACHABLE, /* Redis did not answer. */
    SALE_CANNOT_WAIT,    /* Too many requests are waiting already. */
};

/* A request that waits to learn about a sale. `done` runs exactly once, at once or later. */
struct sale_waiter {
    const char *sale_id;
    int64_t arrived_us;    /* The answer must be true of some moment after this. */
    int64_t read_after_us; /* The lease must have been read after this. 0 accepts any. */
    bool is_patient;       /* It can wait until the lease is due for renewal. */
    void (*done)(struct sale_waiter *waiter, enum sale_answer answer);
    STAILQ_ENTRY(sale_waiter) link;
};

STAILQ_HEAD(sale_waiters, sale_waiter);

/* State that another module keeps for each cached sale. The cache knows only its size and how to clear it. */
struct sale_attachment {
    enum { ATTACHED_BATCHES, ATTACHED_LOOKUPS, ATTACHED_SIGNER, ATTACHED_PUBLIC_VIEW, ATTACHED_COUNT } slot;
    size_t size;
    void (*clear)(void *state);
};

struct cached_sale {
    struct lease lease;
    size_t pool;         /* The pool in which the sale was last looked for. */
    struct redis *redis; /* That pool's client. */
    double rate_cut;     /* See limiter/adaptive.h. */
    bool is_unlisted;    /* The latest renewal found that there is no such sale. */
    size_t users;        /* Requests that point to the sale. It is not evicted while there are any. */
};

struct sale_cache *sale_cache_new(struct loop *loop, struct redis *const *pools);

/* To shut down, call these three in order. The pools must be freed between the last two. */
void sale_cache_drain(struct sale_cache *cache); /* Requests stop waiting for sales to be loaded. */
void sale_cache_close(struct sale_cache *cache); /* Sends the last outcome counts. No request may be left. */
void sale_cache_free(struct sale_cache *cache);

struct cached_sale *sale_cache_find(struct sale_cache *cache, const char *id); /* Or NULL. */
struct cached_sale *sale_cache_add(struct sale_cache *cache, const char *id);  /* Or finds it. */

/* A lease is renewed before it ends, so that a busy sale's requests never wait for one. */
bool sale_is_due_for_renewal(const struct cached_sale *sale, int64_t now_us);
void sale_renew(struct cached_sale *sale);

/* With SALE_FOUND, the lease is good for the waiter, and what it points to is valid until `done` returns. */
void sale_await_lease(struct cached_sale *sale, struct sale_waiter *waiter);

/* The attachment's state for this sale, zeroed when first asked for. */
void *sale_attached(struct cached_sale *sale, const struct sale_attachment *attachment);

/* Asks a worker to move units between the sale's shards, unless this thread has just asked. */
void sale_ask_for_rebalance(struct cached_sale *sale);

/* Counts how a purchase was answered. The counts go to Redis a few times a second, and may be lost. */
void sale_count_outcome(struct cached_sale *sale, enum outcome outcome);
