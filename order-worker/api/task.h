/* One merchant request on its way through the pool: copied on the main thread, handled on one of the pool's,
 * and answered on the main thread again. */
#pragma once

#include "order-worker/api/keys.h"
#include "order-worker/ledger/orders/orders.h"
#include "order-worker/runtime/context.h"
#include "proto/problem.h"

#include <sys/queue.h>

struct task;
typedef void task_handler(struct task *task, struct context *context);

/* Each class has a queue and threads of its own, so a request waits only for others of its class. */
enum work_class { WORK_PAYMENTS, WORK_PAUSES, WORK_SALES, WORK_LISTINGS, WORK_AUDITS, WORK_CLASS_COUNT };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): ordered by who uses each member. */
struct task {
    /* The request. */
    struct key key; /* Its name is empty if the token is missing or wrong. */
    const char *route;
    enum work_class work_class;
    task_handler *handle;
    char sale_id[NAME_SIZE]; /* From the path, if it has one. */
    struct order_id order_id;
    struct buffer query, body;
    struct buffer if_match, if_none_match, accept; /* All such headers' values, each followed by a comma. */

    /* The answer. */
    int status;
    const char *content_type;
    struct buffer headers, reply;
    int64_t delay_ms; /* How long to delay the answer. Cleared before each call of the handler. */
    bool goes_on;     /* After the delay, call the handler again instead of answering. Cleared too. */

    /* To send `reply` as one part of many, a handler sets `is_streamed`. While it also sets `has_more`, it is
     * called again when that part has left. A problem after the first part cuts the connection. */
    bool is_streamed, has_more;
    struct order_filter filter; /* Keeps an export's place. */
    int64_t as_of_ms;           /* A feed's, which all its pages share. TIME_NONE until the first is read. */
    bool is_for_spreadsheet;
    int64_t list_part; /* The same for a draw's list. */

    /* Where the sale is, while a change to it waits for it to be loaded. */
    size_t redis_pool;
    int shards;
    task_handler *when_loaded; /* Optional: what follows that wait. */

    bool awaits_order; /* The ledger lacked the order, and it may still be queued. */

    /* Payments come to their handler in batches. To have one back by itself, it leaves it without an answer
     * and sets `is_set_aside`. */
    struct task *next_in_batch;
    bool is_set_aside;

    /* The pool's. */
    struct pool *pool;
    struct http_exchange *exchange;
    STAILQ_ENTRY(task) link, batch_link;
    int64_t arrived_us, queued_us;
    bool has_sent_head, leads_batch;
    struct timer *delay;
};

void task_free(struct task *task);

/* Starts a JSON answer, and returns the buffer to write its members to. The pool closes it. */
struct buffer *task_answer(struct task *task, int status);

/* Each is the whole answer. */
void task_refuse(struct task *task, const struct problem *problem);
void task_refuse_because(struct task *task, enum problem_code code, const char *detail);
void task_refuse_for_ledger(struct task *task, const struct context *context);
