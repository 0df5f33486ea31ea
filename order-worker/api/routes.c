#include "order-worker/api/routes.h"

#include "common/base/alloc.h"
#include "common/crypto/crypto.h"
#include "common/http/server/router.h"
#include "order-worker/api/handlers.h"
#include "order-worker/api/pool.h"
#include "order-worker/config.h"

/* What the path's one parameter names. */
enum subject { OF_NOTHING, OF_SALE, OF_ORDER };

// clang-format off
static const struct route {
    struct http_route match;
    enum subject subject;
    enum work_class work_class;
    task_handler *handle;
} routes[] = {
    {{VERB_GET,    "/admin/v1/sales"},                       OF_NOTHING, WORK_LISTINGS, handle_list_sales},
    {{VERB_GET,    "/admin/v1/sales/{sale}"},                OF_SALE,    WORK_SALES,    handle_get_sale},
    {{VERB_PUT,    "/admin/v1/sales/{sale}"},                OF_SALE,    WORK_SALES,    handle_put_sale},
    {{VERB_PATCH,  "/admin/v1/sales/{sale}"},                OF_SALE,    WORK_SALES,    handle_patch_sale},
    {{VERB_DELETE, "/admin/v1/sales/{sale}"},                OF_SALE,    WORK_SALES,    handle_archive_sale},
    {{VERB_POST,   "/admin/v1/sales/{sale}/pause"},          OF_SALE,    WORK_PAUSES,   handle_pause_sale},
    {{VERB_POST,   "/admin/v1/sales/{sale}/resume"},         OF_SALE,    WORK_PAUSES,   handle_resume_sale},
    {{VERB_GET,    "/admin/v1/sales/{sale}/live"},           OF_SALE,    WORK_SALES,    handle_watch_sale},
    {{VERB_GET,    "/admin/v1/sales/{sale}/audit"},          OF_SALE,    WORK_AUDITS,   handle_audit_sale},
    {{VERB_POST,   "/admin/v1/sales/{sale}/draw"},           OF_SALE,    WORK_SALES,    handle_draw},
    {{VERB_GET,    "/admin/v1/sales/{sale}/draw/entries"},   OF_SALE,    WORK_LISTINGS, handle_list_entries},
    {{VERB_GET,    "/admin/v1/orders"},                      OF_NOTHING, WORK_LISTINGS, handle_list_orders},
    {{VERB_GET,    "/admin/v1/orders/{order}"},              OF_ORDER,   WORK_PAYMENTS, handle_get_order},
    {{VERB_PATCH,  "/admin/v1/orders/{order}"},              OF_ORDER,   WORK_PAYMENTS, handle_patch_order},
    {{VERB_POST,   "/admin/v1/orders/{order}/pay"},          OF_ORDER,   WORK_PAYMENTS, handle_pay},
    {{VERB_POST,   "/admin/v1/orders/{order}/refund"},       OF_ORDER,   WORK_PAYMENTS, handle_refund},
    {{VERB_POST,   "/admin/v1/orders/{order}/cancel"},       OF_ORDER,   WORK_PAYMENTS, handle_cancel},
};
// clang-format on

static const struct caller callers[] = {
    {"admin_token", &worker_config.admin_token},
    {"admin_token_previous", &worker_config.admin_token_previous},
};

static const struct caller *identify(const struct http_request *request, struct problem *problem) {
    struct slice token;
    if (!http_find_bearer(request, &token)) {
        problem_set(problem, PROBLEM_UNAUTHORIZED,
                    "send one `Authorization: Bearer` header with the admin token");
        return NULL;
    }
    for (const struct caller *caller = callers; caller < callers + COUNT_OF(callers); caller++) {
        if (*caller->token != NULL && crypto_equals(token, slice_of(*caller->token))) return caller;
    }
    problem_set(problem, PROBLEM_UNAUTHORIZED, "that is not the admin token");
    return NULL;
}

bool merchant_check_head(const struct http_request *request, struct http_error *refusal) {
    struct problem problem;
    return identify(request, &problem) != NULL || http_error_set(refusal, 401, "%s", problem.detail.text);
}

static bool read_path(const struct route *route, struct slice param, struct task *task,
                      struct problem *problem) {
    if (route->subject == OF_ORDER && !order_id_parse(param, &task->order_id))
        return problem_set(problem, PROBLEM_ORDER_NOT_FOUND, "that is not the id of an order");
    if (route->subject != OF_SALE) return true;
    if (name_is_valid(param)) return slice_copy(param, task->sale_id, sizeof task->sale_id);
    return problem_set(problem,
                       route->match.verb == VERB_PUT ? PROBLEM_INVALID_REQUEST : PROBLEM_SALE_NOT_FOUND,
                       "a sale's `id` is " NAME_RULE);
}

static struct buffer *list_for(struct task *task, struct slice header) {
    if (slice_equals_nocase(header, SLICE("If-Match"))) return &task->if_match;
    if (slice_equals_nocase(header, SLICE("If-None-Match"))) return &task->if_none_match;
    return slice_equals_nocase(header, SLICE("Accept")) ? &task->accept : NULL;
}

static void copy_request(const struct http_request *request, struct task *task) {
    buffer_add(&task->query, request->query);
    buffer_add(&task->body, request->body);
    for (const struct http_header *at = request->headers; at < request->headers + request->header_count;
         at++) {
        struct buffer *list = list_for(task, at->name);
        if (list != NULL) buffer_printf(list, "%.*s,", SLICE_ARGS(at->value));
    }
}

void merchant_dispatch(struct http_exchange *exchange, const struct http_request *request, void *arg) {
    if (console_owns(request->path)) {
        console_serve(exchange, request);
        return;
    }
    struct slice params[HTTP_MAX_PARAMS] = {0};
    const struct route *route =
        http_route(exchange, request, routes, COUNT_OF(routes), sizeof *routes, params);
    if (route == NULL) return;

    struct task *task = alloc_zeroed(1, sizeof *task);
    struct problem problem;
    task->caller = identify(request, &problem);
    task->route = route->match.pattern;
    if (task->caller != NULL && read_path(route, params[0], task, &problem)) {
        task->work_class = route->work_class;
        task->handle = route->handle;
        copy_request(request, task);
    } else {
        task_refuse(task, &problem);
    }
    pool_submit(arg, task, exchange);
}
