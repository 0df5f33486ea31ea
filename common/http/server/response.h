/* Turns a response into the bytes to send. */
#pragma once

#include "common/http/server/cors.h"

#include <time.h>

/* What a request leaves behind for its answer. A connection has one exchange at a time. */
struct http_exchange {
    bool is_open;
    bool is_http10;
    bool keeps_alive;
    bool omits_body;
    const char *allowed_origin; /* NULL if no page may read the answer. */
    int64_t arrived_us;         /* 0 if the request never became whole. */
    loop_cb *on_sent;           /* Set while a stream's write is under way. */
    void *on_sent_arg;
};

/* Memory that is reused from one answer to the next. Starts zeroed, but for `cors`. */
struct renderer {
    const struct cors *cors;
    struct buffer message, problem;
    time_t date_time;
    char date_line[sizeof "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n"];
};

/* Both results are valid until the renderer's next use. A stream's response is only its head. A long body
 * is not copied, and must be sent as `rest`. */
struct slice response_render(struct renderer *renderer, const struct http_exchange *exchange,
                             const struct http_response *response, bool is_stream, struct slice *rest);
struct slice response_render_chunk(struct renderer *renderer, struct slice bytes);
