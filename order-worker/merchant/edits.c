/* The shop changes a sale:  check against Redis ─► ledger ─► Redis ─► one lease ─► answer.
 * So when the answer comes, every gateway obeys. */
#include "order-worker/ledger/edits.h"

#include "common/text.h"
#include "order-worker/merchant/handlers.h"
#include "stock/apply.h"
#include "stock/lease.h"
#include "stock/lookup.h"

/* Quoted as RFC 9110 has it, or bare as people type it, or made weak by a proxy. */
static bool names_version(const char *list, int64_t version) {
    static const char between[] = "W/\", \t";
    for (list += strspn(list, between); *list != '\0'; list += strspn(list, between)) {
        struct slice tag = slice_bytes(list, strcspn(list, between));
        int64_t number;
        if (text_to_integer(tag, JSON_MAX_INTEGER, &number) && number == version) return true;
        list += tag.len;
    }
    return false;
}

static bool check_precondition(struct task *task, const struct sale *stored, struct edit *edit) {
    const char *list = buffer_string(&task->if_match);
    if (list[0] == '\0') return true;
    if (stored == NULL) {
        return problem_set(&edit->problem, PROBLEM_PRECONDITION_FAILED,
                           "`If-Match` is given, but " NO_SUCH_SALE);
    }
    if (strcmp(list, "*,") == 0) return true;
    edit->expected_version = stored->version;
    return names_version(list, stored->version) ||
           problem_set(&edit->problem, PROBLEM_PRECONDITION_FAILED, STALE_VERSION, stored->version);
}

/* Orders that are still queued are known to Redis alone. */
static bool check_against_redis(struct links *links, const struct sale *stored, struct edit *edit) {
    struct stock_counts counts = {.sale = stored != NULL ? stored : edit->report.sale};
    memcpy(edit->report.sale->id, edit->sale_id, NAME_SIZE);
    stock_count_items(links_redis(links), &counts, links_on_done, links);
    if (!links_await(links)) return problem_set(&edit->problem, PROBLEM_UNAVAILABLE, "%s", links->error.text);
    for (size_t i = 0; stored != NULL && i < stored->item_count; i++) {
        if (counts.items[i].orders == 0) continue;
        if (!edit_respects_orders(stored, edit->report.sale, stored->items[i].sku, &edit->problem))
            return false;
    }
    return true;
}

/* False if the task is refused. */
static bool check_edit(struct task *task, struct links *links, struct edit *edit) {
    struct sale_report before = {0};
    if (!ledger_find_sale(links->ledger, task->sale_id, &before)) {
        task_refuse_for_ledger(task, links);
    } else if (!check_precondition(task, before.sale, edit) ||
               (edit->type == EDIT_DEFINE && !check_against_redis(links, before.sale, edit))) {
        task_refuse(task, &edit->problem);
    }
    sale_free(before.sale);
    return task->status == 0;
}

static void make_edit(struct task *task, struct links *links, struct edit *edit) {
    if (!ledger_edit_sale(links->ledger, edit)) {
        task_refuse_for_ledger(task, links);
        return;
    }
    if (edit->is_refused) {
        task_refuse(task, &edit->problem);
        return;
    }
    stock_define(links_redis(links), edit->report.sale, links_on_done, links);
    if (!links_await(links)) {
        task_refuse_because(task, PROBLEM_OUTCOME_UNKNOWN,
                            "the change is stored, and takes effect when Redis answers again");
        return;
    }
    answer_with_sale(task, edit->has_created ? 201 : 200, &edit->report);
    task->delay_ms = STOCK_LEASE_MS;
}

static bool read_body(const struct task *task, struct edit *edit, struct error *error) {
    if (edit->type == EDIT_DEFINE) {
        edit->report.sale = sale_parse(buffer_slice(&task->body), error);
        return edit->report.sale != NULL;
    }
    struct json_object object = {.path = "", .error = error};
    bool valid = task_read_body(task, (const char *const[]){NULL}, &object);
    cJSON_Delete((cJSON *)object.node);
    return valid;
}

static void handle_edit(struct task *task, struct links *links, enum edit_type type) {
    struct edit edit = {.type = type, .sale_id = task->sale_id};
    struct error error;
    if (!read_body(task, &edit, &error)) {
        task_refuse_because(task, PROBLEM_INVALID_REQUEST, error.text);
    } else if (check_edit(task, links, &edit)) {
        make_edit(task, links, &edit);
    }
    sale_free(edit.report.sale);
}

void handle_put_sale(struct task *task, struct links *links) {
    handle_edit(task, links, EDIT_DEFINE);
}

void handle_pause_sale(struct task *task, struct links *links) {
    handle_edit(task, links, EDIT_PAUSE);
}

void handle_resume_sale(struct task *task, struct links *links) {
    handle_edit(task, links, EDIT_RESUME);
}
