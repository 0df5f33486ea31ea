#include "common/http/server/response.h"

#include "common/json/write.h"

enum { MAX_COPIED_BYTES = 1536 }; /* Up to here, a copy costs less than sending from two places. */

static const char *reason_phrase(int status) {
    switch (status) {
    case 200: return "OK";
    case 201: return "Created";
    case 202: return "Accepted";
    case 204: return "No Content";
    case 302: return "Found";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 408: return "Request Timeout";
    case 409: return "Conflict";
    case 410: return "Gone";
    case 412: return "Precondition Failed";
    case 413: return "Content Too Large";
    case 414: return "URI Too Long";
    case 417: return "Expectation Failed";
    case 422: return "Unprocessable Content";
    case 429: return "Too Many Requests";
    case 431: return "Request Header Fields Too Large";
    case 500: return "Internal Server Error";
    case 501: return "Not Implemented";
    case 503: return "Service Unavailable";
    case 505: return "HTTP Version Not Supported";
    default: return ""; /* The phrase is optional. */
    }
}

/* The names of days and months are English because no program here calls setlocale. */
static struct slice date_line(struct renderer *renderer) {
    time_t now = time(NULL);
    if (now != renderer->date_time) {
        struct tm utc;
        renderer->date_time = now;
        strftime(renderer->date_line, sizeof renderer->date_line, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n",
                 gmtime_r(&now, &utc));
    }
    return slice_bytes(renderer->date_line, sizeof renderer->date_line - 1);
}

struct slice response_render(struct renderer *renderer, const struct http_exchange *exchange,
                             const struct http_response *response, bool is_stream, struct slice *rest) {
    struct buffer *out = &renderer->message;
    out->len = 0;
    buffer_add(out, SLICE("HTTP/1.1 "));
    buffer_add_integer(out, response->status);
    buffer_add_char(out, ' ');
    buffer_add(out, slice_of(reason_phrase(response->status)));
    buffer_add(out, SLICE("\r\n"));
    buffer_add(out, date_line(renderer));
    if (response->content_type != NULL) {
        buffer_add(out, SLICE("Content-Type: "));
        buffer_add(out, slice_of(response->content_type));
        buffer_add(out, SLICE("\r\n"));
    }
    buffer_add(out, response->headers);
    if (renderer->cors != NULL) cors_write_headers(renderer->cors, exchange->allowed_origin, out);
    if (!exchange->keeps_alive)
        buffer_add(out, SLICE("Connection: close\r\n"));
    else if (exchange->is_http10)
        buffer_add(out, SLICE("Connection: keep-alive\r\n"));

    bool has_body = !is_stream && response->status != 204;
    if (has_body) {
        buffer_add(out, SLICE("Content-Length: "));
        buffer_add_integer(out, (int64_t)response->body.len);
        buffer_add(out, SLICE("\r\n"));
    }
    if (is_stream && !exchange->is_http10) buffer_add(out, SLICE("Transfer-Encoding: chunked\r\n"));
    buffer_add(out, SLICE("\r\n"));
    *rest = has_body && !exchange->omits_body ? response->body : SLICE("");
    if (rest->len <= MAX_COPIED_BYTES) {
        buffer_add(out, *rest);
        *rest = SLICE("");
    }
    return buffer_slice(out);
}

struct slice response_render_chunk(struct renderer *renderer, struct slice bytes) {
    struct buffer *out = &renderer->message;
    out->len = 0;
    buffer_printf(out, "%zx\r\n", bytes.len);
    buffer_add(out, bytes);
    buffer_add(out, SLICE("\r\n"));
    return buffer_slice(out);
}

struct http_response http_problem_begin(struct buffer *body, int status, const char *code,
                                        const char *detail) {
    json_begin(body);
    json_put_string(body, "type", "about:blank");
    json_put_string(body, "title", reason_phrase(status));
    json_put_integer(body, "status", status);
    json_put_string(body, "code", code);
    json_put_string(body, "detail", detail);

    struct http_response response = {.status = status, .content_type = "application/problem+json"};
    if (status == 401) response.headers = SLICE("WWW-Authenticate: Bearer\r\n");
    if (status == 503) response.headers = SLICE("Retry-After: 1\r\n");
    return response;
}
