/* The public view of a sale, and purchase tokens for it. Both are answered from the lease. */
#include "gateway/api/handlers.h"

#include "common/base/clock.h"
#include "common/json/write.h"
#include "gateway/entry/purchase_token.h"

/* The part of the answer that cannot change during one lease. Its JSON object is left open. */
struct public_view {
    struct buffer json;
    size_t len; /* Each answer writes the rest after this. */
    int64_t lease_read_us;
};

static void clear_view(void *view) {
    buffer_free(&((struct public_view *)view)->json);
}

static void write_view(const struct lease *lease, struct buffer *out) {
    const struct sale *sale = lease->sale;
    out->len = 0;
    json_begin(out);
    json_put_string(out, "id", lease->sale_id);
    sale_write_terms(sale, out);
    json_put_time(out, "vip_starts_at", sale->vip.is_offered ? sale_vip_start_ms(sale) : TIME_NONE);
    json_begin_array(out, "items");
    for (size_t i = 0; i < sale->item_count; i++) {
        const struct stock_count *count = &lease->counts[i];
        int64_t remaining = lease_shows_open_draw(lease) ? stock_free(count) : stock_on_sale(count);
        json_begin_object(out, NULL);
        item_write_terms(&sale->items[i], out);
        json_put_bool(out, "in_stock", remaining > 0);
        json_put_bool(out, "may_return", lease_units_may_return(count));
        json_put_optional(out, "remaining", sale->show_remaining ? remaining : -1, -1);
        json_put_integer(out, "waiting", count->line.waiting);
        json_put_integer(out, "serving", count->line.serving);
        json_end_object(out);
    }
    json_end_array(out);
}

static void answer_with_sale(struct buyer_request *request) {
    static const char *const state_names[] = {"open", "scheduled", "paused", "ended"};
    static const struct sale_attachment type = {ATTACHED_PUBLIC_VIEW, sizeof(struct public_view), clear_view};
    const struct lease *lease = &request->sale->lease;
    struct public_view *view = sale_attached(request->sale, &type);
    struct buffer *body = &view->json;
    if (view->lease_read_us != lease->read_us) {
        write_view(lease, body);
        view->len = body->len;
        view->lease_read_us = lease->read_us;
    }

    body->len = view->len;
    json_put_string(body, "state", state_names[lease_state_now(lease, LANE_ORDINARY)]);
    json_put_time(body, "now", lease_now_ms(lease));
    json_end_object(body);
    request_answer_with(request, 200, SLICE("Cache-Control: public, max-age=1\r\n"), buffer_slice(body));
}

void sales_get(struct api *api, struct buyer_request *request, const struct http_request *http) {
    (void)api, (void)http;
    request_load_sale(request, answer_with_sale);
}

static void answer_with_token(struct buyer_request *request) {
    const struct lease *lease = &request->sale->lease;
    enum sale_state state = lease_state_now(lease, request_lane(request));
    if (state != SALE_OPEN) {
        request_answer_error(request, error_for_outcome(lease_refusal_in(state)));
        return;
    }
    int64_t expires_at_ms = lease_now_ms(lease) + lease->sale->token_seconds * 1000;
    struct buffer *token = &request->context->headers, *body = &request->context->body;
    token->len = body->len = 0;
    purchase_token_issue(token_signer_of(request->sale), &lease->sale->salt, request->buyer, expires_at_ms,
                         token);
    json_begin(body);
    json_put_slice(body, "token", buffer_slice(token));
    json_put_time(body, "expires_at", expires_at_ms);
    json_end_object(body);
    request_answer_json(request, 201, NO_STORE);
}

void sales_issue_token(struct api *api, struct buyer_request *request, const struct http_request *http) {
    (void)api, (void)http;
    request_load_sale(request, answer_with_token);
}
