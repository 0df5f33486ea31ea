/* The shop downloads a draw's list, to publish it. */
#include "order-worker/api/handlers.h"
#include "order-worker/ledger/line/draws.h"
#include "order-worker/ledger/sales/edits.h"

static void send_text(struct task *task, struct slice text, bool has_more) {
    task->status = 200;
    task->content_type = "text/plain; charset=utf-8";
    task->is_streamed = true;
    task->has_more = has_more;
    buffer_add(&task->reply, text);
}

static void send_part(struct task *task, struct context *context) {
    struct list_part part = {task->sale_id, .part = task->list_part++};
    if (!ledger_read_list_part(context->ledger, &part)) {
        task_refuse_for_ledger(task, context);
    } else if (!part.is_stored) {
        task_refuse_because(task, PROBLEM_UNAVAILABLE,
                            "the list is being made again after a replay; try again");
    } else if (part.lines.len == 0) {
        task_refuse_because(task, PROBLEM_INVALID_STATE,
                            "the list is lost: a replay lacked some of its entries");
    } else {
        send_text(task, buffer_slice(&part.lines), part.has_more);
        task->handle = send_part;
    }
    buffer_free(&part.lines);
}

void handle_list_entries(struct task *task, struct context *context) {
    struct sale_report report = {0};
    if (!ledger_find_sale(context->ledger, task->sale_id, &report)) {
        task_refuse_for_ledger(task, context);
    } else if (report.sale == NULL) {
        task_refuse_because(task, PROBLEM_SALE_NOT_FOUND, NO_SUCH_SALE);
    } else if (report.sale->entry != ENTRY_DRAW) {
        task_refuse_because(task, PROBLEM_INVALID_STATE, NO_DRAW);
    } else if (report.sale->draw.progress.state == DRAW_OPEN) {
        task_refuse_because(task, PROBLEM_INVALID_STATE, DRAW_IS_OPEN);
    } else if (report.sale->draw.progress.entries == 0) {
        send_text(task, SLICE(""), false);
    } else {
        send_part(task, context);
    }
    sale_free(report.sale);
}
