#include "common/kafka/pacing.h"

#include "common/base/clock.h"

#include <sched.h>
#include <sys/prctl.h>

enum { MAIN_THREAD_SLACK_NS = 1000000 };
enum { API_KEY_FETCH = 1, CROWD_BYTES = 2000, BACKLOG_BYTES = 256 << 10, FETCH_REST_MS = 10 };

static rd_kafka_resp_err_t on_thread_start(rd_kafka_t *client, rd_kafka_thread_type_t type, const char *name,
                                           void *arg) {
    (void)name, (void)arg;
    /* The main thread sleeps whole milliseconds toward each timer, and spins for the rest. With slack, it
     * sleeps through that too. */
    if (type == RD_KAFKA_THREAD_MAIN) prctl(PR_SET_TIMERSLACK, (unsigned long)MAIN_THREAD_SLACK_NS);

    /* A batch's first message wakes a producer's broker thread. Under SCHED_BATCH that thread does not
     * preempt the one that is adding the rest of the batch, so the first message is not sent alone. */
    if (type == RD_KAFKA_THREAD_BROKER && rd_kafka_type(client) == RD_KAFKA_PRODUCER)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t watch_threads(rd_kafka_t *client, const rd_kafka_conf_t *conf, void *arg,
                                         char *reason, size_t reason_size) {
    (void)conf, (void)reason, (void)reason_size;
    return rd_kafka_interceptor_add_on_thread_start(client, "threads", on_thread_start, arg);
}

void kafka_pace_threads(rd_kafka_conf_t *conf) {
    rd_kafka_conf_interceptor_add_on_new(conf, "threads", watch_threads, NULL);
}

/* librdkafka fetches again as soon as it has an answer, so in a rush each of the gateways' requests would
 * cost the broker a fetch too. A rest lets many share one. A lone message and a backlog do not wait, and nor
 * do heartbeats, which have a thread of their own. `fetch.min.bytes` would delay the lone message, or poll.
 */
static rd_kafka_resp_err_t on_response(rd_kafka_t *client, int socket, const char *broker, int32_t broker_id,
                                       int16_t api_key, int16_t api_version, int32_t request_id, size_t bytes,
                                       int64_t round_trip_us, rd_kafka_resp_err_t error, void *arg) {
    (void)client, (void)socket, (void)broker, (void)broker_id, (void)api_version, (void)request_id;
    (void)round_trip_us, (void)error, (void)arg;
    if (api_key == API_KEY_FETCH && bytes >= CROWD_BYTES && bytes < BACKLOG_BYTES)
        clock_sleep_ms(FETCH_REST_MS);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t watch_responses(rd_kafka_t *client, const rd_kafka_conf_t *conf, void *arg,
                                           char *reason, size_t reason_size) {
    (void)conf, (void)reason, (void)reason_size;
    return rd_kafka_interceptor_add_on_response_received(client, "fetches", on_response, arg);
}

void kafka_pace_fetches(rd_kafka_conf_t *conf) {
    rd_kafka_conf_interceptor_add_on_new(conf, "fetches", watch_responses, NULL);
}
