#include "order-worker/audit/audit.h"

#include "common/base/alloc.h"
#include "common/json/write.h"
#include "common/telemetry/log.h"
#include "order-worker/audit/line.h"
#include "order-worker/audit/orders.h"
#include "order-worker/ledger/sales/held_sales.h"
#include "order-worker/ledger/sales/redis_state.h"
#include "order-worker/ledger/sales/totals.h"
#include "proto/problem.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct audit {
    struct sale_totals totals;
    struct sale_counts summed; /* What the ledger's orders add up to. */
    struct quota_room room;
    struct findings findings;
    struct stock_counts before, after; /* Redis's counts, around the walk over its records. */
    struct record_sums sums;           /* What those records add up to. */
};

static void check_item_totals(struct audit *audit, const struct item_totals *totals) {
    const struct item *item = sale_find_item(audit->totals.sale, totals->sku);
    int64_t stock = item != NULL ? item->stock : 0, taken = totals->summed.held + totals->summed.paid;
    if (taken > stock) {
        findings_add(&audit->findings, "oversold", totals->sku, NULL,
                     "orders hold %" PRId64 " of %" PRId64 " units", taken, stock);
    }
    struct sums counted = totals->counted, summed = totals->summed;
    if (counted.waiting != summed.waiting || counted.served != summed.served) {
        findings_add(&audit->findings, "ledger_counts", totals->sku, NULL,
                     "waiting orders and served units are counted as %" PRId64 " and %" PRId64
                     ", and should be %" PRId64 " and %" PRId64,
                     counted.waiting, counted.served, summed.waiting, summed.served);
    }
    if (totals->stock == stock && counted.held == summed.held && counted.paid == summed.paid &&
        counted.versions == summed.versions)
        return;
    findings_add(&audit->findings, "ledger_counts", totals->sku, NULL,
                 "stock, held, paid and versions are counted as %" PRId64 ", %" PRId64 ", %" PRId64
                 " and %" PRId64 ", and should be %" PRId64 ", %" PRId64 ", %" PRId64 " and %" PRId64,
                 totals->stock, counted.held, counted.paid, counted.versions, stock, summed.held, summed.paid,
                 summed.versions);
}

static void check_quotas(struct audit *audit) {
    const struct sale *sale = audit->totals.sale;
    quota_room_count(&audit->room, sale, &audit->summed);
    for (size_t i = 0; i < sale->quota_count; i++) {
        const struct quota *quota = &sale->quotas[i];
        if (audit->room.of[i] >= 0) continue;
        findings_add(&audit->findings, "oversold", NULL, NULL,
                     "orders hold %" PRId64 " of the %" PRId64 " units of the quota %s",
                     quota->stock - audit->room.of[i], quota->stock, quota->id);
    }
    if (audit->totals.miscounted_quota[0] == '\0') return;
    findings_add(&audit->findings, "ledger_counts", NULL, NULL,
                 "the counts of the quota %s do not follow from the sale and its items",
                 audit->totals.miscounted_quota);
}

static void check_totals(struct audit *audit) {
    const struct sale_totals *totals = &audit->totals;
    int64_t taken = 0;
    size_t defined = 0;
    for (const struct item_totals *item = totals->items; item < totals->items + totals->item_count; item++) {
        check_item_totals(audit, item);
        taken += item->summed.held + item->summed.paid + item->waited_for;
        const struct item *sold = sale_find_item(totals->sale, item->sku);
        if (sold == NULL) continue;
        audit->summed.items[sold - totals->sale->items] =
            (struct item_counts){item->summed.held, item->summed.paid, .waiting = item->summed.waiting};
        defined++;
    }
    check_quotas(audit);
    if (defined < totals->sale->item_count)
        findings_add(&audit->findings, "ledger_counts", NULL, NULL, "an item has no counts");
    if (taken == totals->buyers_units) return;
    findings_add(&audit->findings, "ledger_counts", NULL, NULL,
                 "buyers are counted with %" PRId64 " units, and orders hold or wait for %" PRId64,
                 totals->buyers_units, taken);
}

static bool same_counts(const struct stock_count *a, const struct stock_count *b) {
    return a->unpaid == b->unpaid && a->paid == b->paid && a->orders == b->orders &&
           a->versions == b->versions;
}

/* An item whose counts changed during the walk cannot be added up, but its orders were checked one by one. A
 * cart raises the versions only of its first item, so where there are carts, a change to any item counts for
 * all. */
static void check_redis_counts(struct audit *audit) {
    const struct sale *sale = audit->totals.sale;
    if (!audit->after.summary.is_sound) {
        findings_add(&audit->findings, "redis_counts", NULL, NULL,
                     "the definition, the counts and the records do not fit together");
    }
    const struct stock_summary *before = &audit->before.summary, *after = &audit->after.summary;
    if (after->epoch != before->epoch) return;
    bool may_hide_changes =
        audit->sums.has_carts && (after->versions != before->versions || after->orders != before->orders);
    for (size_t i = 0; i < sale->item_count; i++) {
        const struct item *item = &sale->items[i];
        const struct stock_count *count = &audit->after.items[i], *sum = &audit->sums.items[i];
        if (audit->after.summary.version == sale->version &&
            (count->stock != item->stock || count->limit != item->per_buyer_limit)) {
            findings_add(&audit->findings, "redis_counts", item->sku, NULL,
                         "its stock or limit is not the sale's");
        }
        if (may_hide_changes || !same_counts(&audit->before.items[i], count)) continue;
        if (count->spare > count->available && audit->before.items[i].spare == count->spare) {
            findings_add(&audit->findings, "redis_counts", item->sku, NULL,
                         "its shards may sell %" PRId64 " units, and %" PRId64 " are left", count->spare,
                         count->available);
        }
        if (count->line.waiting != sum->line.waiting || count->line.served != sum->line.served) {
            findings_add(&audit->findings, "redis_counts", item->sku, NULL,
                         "waiting orders and served units are counted as %" PRId64 " and %" PRId64
                         ", and add up to %" PRId64 " and %" PRId64,
                         count->line.waiting, count->line.served, sum->line.waiting, sum->line.served);
        }
        if (same_counts(count, sum)) continue;
        findings_add(&audit->findings, "redis_counts", item->sku, NULL,
                     "unpaid, paid and orders are counted as %" PRId64 ", %" PRId64 " and %" PRId64
                     ", and add up to %" PRId64 ", %" PRId64 " and %" PRId64,
                     count->unpaid, count->paid, count->orders, sum->unpaid, sum->paid, sum->orders);
    }
}

/* `stored` was read between Redis's two counts, so its version lies between theirs: see orders.c. */
static void check_definition(struct audit *audit, const struct sale_summary *stored) {
    int64_t before = audit->before.summary.version, after = audit->after.summary.version;
    if (before <= stored->version && (after >= stored->version || stored->oldest_row != 0)) return;
    findings_add(&audit->findings, "sale_differs", NULL, NULL,
                 "Redis has version %" PRId64 " of the sale, and the ledger %" PRId64, after,
                 stored->version);
}

static bool check_redis(struct context *context, struct audit *audit) {
    const struct sale *sale = audit->before.sale = audit->after.sale = audit->totals.sale;
    struct sale_summary stored = {0};
    if (!sale->archived && !context_use_pool_of(context, sale)) return false;
    if (!sale->archived && !SYNC_CALL(context->redis, stock_count_items, &audit->before)) return false;
    if (!ledger_find_sale_summary(context->ledger, sale->id, &stored)) return false;

    bool belongs = stored.sale[0] != '\0';
    bool is_ready = belongs && audit->before.summary.presence == PRESENCE_READY;
    if (belongs && !is_ready && !stored.is_held) {
        findings_add(&audit->findings, "closed_for_repair", NULL, NULL,
                     "Redis has lost the sale, and no worker has loaded it yet");
    }
    if (!audit_ledger_orders(context, sale, is_ready, &audit->findings)) return false;
    if (!is_ready) return true;

    if (!audit_redis_orders(context, &audit->before, &audit->sums, &audit->findings) ||
        !SYNC_CALL(context->redis, stock_count_items, &audit->after)) {
        return false;
    }
    if (audit->after.summary.presence != PRESENCE_READY) return error_set(&context->error, SALE_NOT_READY);
    check_definition(audit, &stored);
    check_redis_counts(audit);
    return true;
}

static void write_units(struct buffer *out, int64_t available, int64_t held, int64_t paid) {
    json_put_integer(out, "available", available);
    json_put_integer(out, "held", held);
    json_put_integer(out, "paid", paid);
}

static void write_item(const struct audit *audit, const struct item *item, size_t index, struct buffer *out) {
    const struct item_counts *summed = &audit->summed.items[index];
    const struct stock_count *count = &audit->after.items[index];
    json_begin_object(out, NULL);
    json_put_string(out, "sku", item->sku);
    item_write_stock(item, out);
    write_units(out, quota_room_shown_for(&audit->room, item, summed->held + summed->paid), summed->held,
                summed->paid);
    json_put_integer(out, "waiting", summed->waiting);
    if (audit->after.summary.presence == PRESENCE_READY) {
        json_begin_object(out, "redis");
        write_units(out,
                    item->has_null_stock ? stock_free(count) : count->stock - count->unpaid - count->paid,
                    count->unpaid, count->paid);
        json_end_object(out);
    } else {
        json_put_null(out, "redis");
    }
    json_end_object(out);
}

static void write_report(const struct audit *audit, struct buffer *out) {
    static const struct sale lost_sale;
    const struct sale *sale = audit->totals.sale != NULL ? audit->totals.sale : &lost_sale;
    json_put_bool(out, "ok", audit->findings.problem_count == 0);
    json_begin_array(out, "items");
    for (size_t i = 0; i < sale->item_count; i++) write_item(audit, &sale->items[i], i, out);
    json_end_array(out);
    quotas_write(sale, &audit->summed, "quotas", out);
    json_put_integer(out, "in_flight", audit->findings.in_flight);
    json_put_integer(out, "problem_count", audit->findings.problem_count);
    json_begin_array(out, "problems");
    buffer_add(out, buffer_slice(&audit->findings.listed));
    json_end_array(out);
}

static enum audit_verdict run_checks(struct context *context, struct audit *audit, const char *sale_id) {
    if (!ledger_read_totals(context->ledger, sale_id, &audit->totals)) return AUDIT_FAILED;
    if (audit->totals.is_held)
        findings_add(&audit->findings, "held", NULL, NULL,
                     "the ledger has lost changes to the sale: " HOW_TO_RELEASE);
    if (audit->totals.sale == NULL) return audit->totals.is_held ? AUDIT_NOT_OK : AUDIT_NO_SALE;
    check_totals(audit);
    if (!audit_line(context->ledger, audit->totals.sale, &audit->findings) || !check_redis(context, audit))
        return AUDIT_FAILED;
    return audit->findings.problem_count == 0 ? AUDIT_OK : AUDIT_NOT_OK;
}

enum audit_verdict audit_sale(struct context *context, const char *sale_id, struct buffer *out) {
    struct audit *audit = alloc_zeroed(1, sizeof *audit);
    enum audit_verdict verdict = run_checks(context, audit, sale_id);
    if (verdict == AUDIT_OK || verdict == AUDIT_NOT_OK) write_report(audit, out);
    totals_clear(&audit->totals);
    buffer_free(&audit->findings.listed);
    free(audit);
    return verdict;
}

int audit_command(const char *sale_id) {
    struct context context;
    struct buffer report = {0};
    context_open(&context);
    context.ledger->options.needs_verifying = false; /* A restored ledger can be audited with no worker. */
    json_begin(&report);
    enum audit_verdict verdict =
        name_is_valid(slice_of(sale_id)) ? audit_sale(&context, sale_id, &report) : AUDIT_NO_SALE;
    json_end_object(&report);
    if (verdict == AUDIT_OK || verdict == AUDIT_NOT_OK) {
        puts(buffer_string(&report));
    } else {
        log_error("cannot audit", "sale", sale_id, "error",
                  verdict == AUDIT_NO_SALE ? NO_SUCH_SALE : context.error.text);
    }
    buffer_free(&report);
    context_close(&context);
    return verdict == AUDIT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
