#include "order-worker/ledger/activity/activity.h"

#include "common/base/alloc.h"
#include "common/queue/queue.h"
#include "ledger_sql.h"
#include "order-worker/ledger/outbox/outbox.h"

#include <stdlib.h>

enum { EVENT_LEN_BYTES = 4, PAGE_BYTES = 2 << 20, PUBLISHED_AT_ONCE = 2000 };

struct activity *activities_add(struct activities *activities) {
    activities->each = alloc_resize(activities->each, activities->count + 1, sizeof *activities->each);
    activities->each[activities->count] = (struct activity){0};
    return &activities->each[activities->count++];
}

void activities_clear(struct activities *activities) {
    for (size_t i = 0; i < activities->count; i++) activity_clear(&activities->each[i]);
    free(activities->each);
    *activities = (struct activities){0};
}

/* Runs the pending statement with a row for each. */
static void put_rows(struct db *db, const struct activities *activities) {
    for (struct activity *at = activities->each; at < activities->each + activities->count; at++) {
        query_add_row(db);
        query_put_text(db, at->id);
        query_put_time(db, at->at_ms);
        query_put_text(db, at->sale);
        query_put_nonempty(db, at->order);
        query_put_text(db, buffer_string(&at->json));
    }
    query_run(db);
}

/* The outbox's row has, for each event, its key (length 1, and the bytes) and itself (length 4, and the
 * bytes). */
static void queue_events(struct txn *txn, const struct activities *activities) {
    if (activities->count == 0 || !queue_is_kafka()) return;
    struct buffer row = {0}, event = {0};
    for (size_t i = 0; i < activities->count; i++) {
        char key[ACTIVITY_KEY_SIZE];
        event.len = 0;
        activity_event_write(&activities->each[i], key, &event);
        pack_slice(&row, slice_of(key), 1);
        pack_slice(&row, buffer_slice(&event), EVENT_LEN_BYTES);
    }
    outbox_add_activity(txn, buffer_slice(&row));
    buffer_free(&event);
    buffer_free(&row);
}

struct slice activities_read_event(struct unpacker *in, struct slice *key) {
    *key = unpack_slice(in, (size_t)unpack_integer(in, 1));
    return unpack_slice(in, (size_t)unpack_integer(in, EVENT_LEN_BYTES));
}

void activities_write(struct txn *txn, struct activities *activities) {
    if (activities->count == 0) return;
    query_begin_copy(txn->db, "COPY activity (id, at, sale, order_id, entry) FROM STDIN (FORMAT binary)");
    put_rows(txn->db, activities);
    queue_events(txn, activities);
    activities_clear(activities);
}

static void restore(struct txn *txn, void *activities) {
    query_begin(txn->db, activity_insert_sql);
    put_rows(txn->db, activities);
}

bool ledger_restore_activities(struct ledger *ledger, struct activities *activities) {
    return activities->count == 0 || ledger_transact(ledger, restore, activities);
}

static void list(struct txn *txn, void *arg) {
    struct db *db = txn->db;
    struct activity_page *page = arg;
    const struct activity_filter *filter = page->filter;
    page->lacks_sale = filter->sale[0] != '\0' &&
                       query_run_with(db, "SELECT true FROM sales WHERE id = $1", filter->sale) == 0;
    db_script(db, DB_WALK_AN_INDEX);
    query_begin(db, activity_list_sql);
    query_put_nonempty(db, filter->after);
    query_put_nonempty(db, filter->sale);
    query_put_nonempty(db, filter->order);
    query_put_nonempty(db, filter->about);
    query_put_integer(db, (int64_t)filter->limit + 1);
    query_put_integer(db, PAGE_BYTES);
    size_t found = query_run(db), bytes = 0;

    activities_clear(&page->entries);
    while (page->entries.count < filter->limit && bytes < PAGE_BYTES && query_fetch(db)) {
        struct activity *activity = activities_add(&page->entries);
        query_get_string(db, activity->id, sizeof activity->id);
        activity->at_ms = query_get_time(db);
        query_get_string(db, activity->sale, sizeof activity->sale);
        query_get_string(db, activity->order, sizeof activity->order);
        buffer_add(&activity->json, query_get_slice(db));
        bytes += activity->json.len;
    }
    page->has_more = found > page->entries.count;
}

bool ledger_list_activities(struct ledger *ledger, struct activity_page *page) {
    return ledger_transact(ledger, list, page);
}

size_t activities_publish_page(struct txn *txn, char after[ACTIVITY_ID_SIZE]) {
    struct activity_filter filter = {.limit = PUBLISHED_AT_ONCE};
    struct activity_page page = {.filter = &filter};
    memcpy(filter.after, after, sizeof filter.after);
    list(txn, &page);
    size_t count = page.entries.count;
    if (count > 0) memcpy(after, page.entries.each[count - 1].id, ACTIVITY_ID_SIZE);
    queue_events(txn, &page.entries);
    activities_clear(&page.entries);
    return count;
}
