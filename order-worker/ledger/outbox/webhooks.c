#include "order-worker/ledger/outbox/webhooks.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "ledger_sql.h"
#include "order-worker/ledger/outbox/outbox.h"
#include "proto/transition.h"

#include <stdlib.h>

enum { SPLIT_BYTES = 256 << 10, ABANDON_ROWS = 10000 };

void webhooks_subscribe(struct db *db) {
    query_begin(db, webhooks_subscribe_sql);
    query_put_time(db, db->now_ms + WEBHOOKS_PATIENCE_MS);
    query_run(db);
}

static int compare_ids(const void *a, const void *b) {
    return order_id_compare(a, b);
}

static void erase_in_row(struct db *db, int64_t row_id, const struct order_id *ids, size_t count) {
    query_begin(db, "SELECT changes FROM outbox WHERE sink = 'webhooks' AND id = $1");
    query_put_integer(db, row_id);
    query_run(db);
    if (!query_fetch(db)) return;
    struct unpacker in = {.rest = query_get_slice(db)};
    struct change_log erased = {0};
    while (in.rest.len > 0 && !in.failed) {
        struct slice before = in.rest;
        struct change change;
        change_log_read(&in, &change);
        if (!in.failed && change.sale == NULL &&
            bsearch(&change.order.id, ids, count, sizeof *ids, compare_ids)) {
            order_hide_buyer(&change.order);
            change_log_add_trace(&erased, &change.trace);
            change_log_add_order(&erased, change.event, &change.order);
        } else {
            buffer_add(&erased.bytes, slice_at_most(before, before.len - in.rest.len));
        }
        change_clear(&change);
    }
    if (in.failed) db_fail(db, DB_FAILED, "the outbox has a row that cannot be read");
    query_begin(db, "UPDATE outbox SET changes = $2 WHERE sink = 'webhooks' AND id = $1");
    query_put_integer(db, row_id);
    query_put_bytes(db, buffer_slice(&erased.bytes));
    query_run(db);
    change_log_clear(&erased);
}

/* The outbox comes first: a row that is being split meanwhile is then found in the table `webhooks`. */
void webhooks_erase(struct db *db, const struct order_id *ids, size_t count) {
    if (count == 0) return;
    query_begin(db, webhooks_lock_naming_sql);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && slice_equals(order_id_buyer_tag(&ids[i - 1]), order_id_buyer_tag(&ids[i]))) continue;
        query_add_row(db);
        query_put_bytes(db, order_id_buyer_tag(&ids[i]));
    }
    size_t row_count = query_run(db);
    int64_t *row_ids = alloc_zeroed(row_count, sizeof *row_ids);
    for (int64_t *row_id = row_ids; query_fetch(db); row_id++) *row_id = query_get_integer(db);
    for (size_t i = 0; i < row_count; i++) erase_in_row(db, row_ids[i], ids, count);
    free(row_ids);

    query_begin(db, webhooks_erase_sql);
    for (size_t i = 0; i < count; i++) {
        char name[ERASED_NAME_SIZE];
        order_id_erased_name(&ids[i], name);
        query_add_row(db);
        query_put_id(db, &ids[i]);
        query_put_text(db, name);
    }
    query_run(db);
}

static void put_events(struct db *db, struct slice changes, int64_t created_ms,
                       const struct event_filter *filter) {
    struct unpacker in = {.rest = changes};
    struct buffer id = {0}, body = {0};
    while (in.rest.len > 0 && !in.failed) {
        struct change change;
        change_log_read(&in, &change);
        if (!in.failed && change.event != EVENT_NONE &&
            event_filter_passes(filter, change.event, &change.order)) {
            id.len = body.len = 0;
            change_write_event_id(&change, &id);
            change_write_event(&change, FOR_WEBHOOK, &body);
            query_add_row(db);
            query_put_text(db, buffer_string(&id));
            query_put_bytes(db, buffer_slice(&body));
            query_put_time(db, created_ms);
            query_put_time(db, created_ms);
            query_put_bool(db, event_is_urgent(change.event, &change.order));
        }
        change_clear(&change);
    }
    buffer_free(&id);
    buffer_free(&body);
    if (in.failed) db_fail(db, DB_FAILED, "the outbox has a row that cannot be read");
}

/* Moves the outbox's oldest changes to the `webhooks` table, a row for each event, if they came before
 * `before_ms`. TIME_NONE stands for when that table's first row is due, so both are served in order. False if
 * there were none. */
static bool split(struct db *db, int64_t before_ms, bool only_urgent, const struct event_filter *filter) {
    query_begin(db, webhooks_split_sql);
    query_put_time(db, before_ms);
    query_put_integer(db, OUTBOX_MAX_ROWS);
    query_put_integer(db, SPLIT_BYTES);
    query_put_bool(db, only_urgent);
    if (query_run(db) == 0) return false;

    query_begin_copy(
        db, "COPY webhooks (event_id, body, created_at, due_at, is_urgent) FROM STDIN (FORMAT binary)");
    while (query_fetch(db)) {
        if (query_get_integer(db) != CHANGE_LOG_FORMAT)
            db_fail(db, DB_FAILED, "the outbox has a later format");
        int64_t created_ms = query_get_time(db);
        put_events(db, query_get_slice(db), created_ms, filter);
    }
    query_run(db);
    return true;
}

static void record_results(struct db *db, const struct webhook_round *round) {
    query_begin(db, webhooks_record_sql);
    for (const struct webhook_result *at = round->results; at < round->results + round->result_count; at++) {
        query_add_row(db);
        query_put_integer(db, at->row_id);
        query_put_bool(db, at->is_delivered);
        query_put_integer(db, at->retry_after_s);
    }
    query_run(db);
}

static void give_back(struct db *db, const int64_t *row_ids, size_t count) {
    query_begin(db, "UPDATE webhooks SET due_at = created_at, attempts = attempts - 1 WHERE id = ANY ($1)");
    for (size_t i = 0; i < count; i++) {
        query_add_row(db);
        query_put_integer(db, row_ids[i]);
    }
    query_run(db);
}

/* Leases as many webhooks as the round still wants. */
static void lease(struct db *db, struct webhook_round *round, bool only_urgent) {
    if (round->leased_count == round->wanted) return;
    round->has_split_rows |= split(db, TIME_NONE, only_urgent, &round->filter);
    query_begin(db, webhooks_lease_sql);
    query_put_integer(db, (int64_t)(round->wanted - round->leased_count));
    query_put_integer(db, round->lease_ms);
    query_put_bool(db, only_urgent);
    query_run(db);
    while (query_fetch(db)) {
        struct webhook *webhook = &round->leased[round->leased_count++];
        webhook->event_id.len = webhook->body.len = 0;
        webhook->row_id = query_get_integer(db);
        buffer_add(&webhook->event_id, query_get_slice(db));
        buffer_add(&webhook->body, query_get_slice(db));
    }
}

struct exchange {
    struct webhook_round *round;
    int64_t unstarted[WEBHOOKS_MAX_LEASED];
    size_t unstarted_count;
};

static void record_and_lease(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    const struct exchange *exchange = arg;
    struct webhook_round *round = exchange->round;
    db_script(db, DB_ASYNC_COMMIT);
    record_results(db, round);
    give_back(db, exchange->unstarted, exchange->unstarted_count);
    round->leased_count = 0;
    round->has_split_rows = false;
    if (round->wanted > 0 && db_script(db, webhooks_urgent_sql)) lease(db, round, true);
    lease(db, round, false);
}

/* If this fails, the leases of those that were not started run out. */
bool webhooks_exchange(struct ledger *ledger, struct webhook_round *round) {
    struct exchange exchange = {.round = round};
    for (size_t i = round->started_count; i < round->leased_count; i++)
        exchange.unstarted[exchange.unstarted_count++] = round->leased[i].row_id;
    round->started_count = 0;
    if (!ledger_transact(ledger, record_and_lease, &exchange)) {
        round->leased_count = 0;
        return false;
    }
    round->result_count = 0;
    return true;
}

void webhook_round_free(struct webhook_round *round) {
    for (size_t i = 0; i < WEBHOOKS_MAX_LEASED; i++) {
        buffer_free(&round->leased[i].event_id);
        buffer_free(&round->leased[i].body);
    }
}

static void tidy(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct webhook_backlog *backlog = arg;
    if (backlog->renews_subscription) webhooks_subscribe(db);
    split(db, db->now_ms - WEBHOOKS_PATIENCE_MS, false, backlog->filter);
    query_begin(db, webhooks_abandon_sql);
    query_put_time(db, db->now_ms - WEBHOOKS_PATIENCE_MS);
    query_put_integer(db, ABANDON_ROWS);
    query_run(db);
    if (query_fetch(db)) backlog->abandoned = query_get_integer(db);
    backlog->oldest_s = db_script(db, webhooks_oldest_sql);
}

bool webhooks_tidy(struct ledger *ledger, const struct event_filter *filter,
                   struct webhook_backlog *backlog) {
    *backlog = (struct webhook_backlog){filter, .renews_subscription =
                                                    ledger->options.on_connect == webhooks_subscribe};
    return ledger_transact(ledger, tidy, backlog);
}
