#include "common/kafka/client.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/config/queue_kind.h"
#include "common/kafka/pacing.h"
#include "common/telemetry/log.h"

#include <ctype.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { DISCONNECT_MS = 20 };

/* The properties that delivery guarantees depend on, with their aliases. An operator may not set them. */
// clang-format off
static const char *const reserved[] = {
    "bootstrap.servers", "metadata.broker.list", "allow.auto.create.topics",
    "acks", "request.required.acks", "enable.idempotence", "transactional.id", "partitioner",
    "message.timeout.ms", "delivery.timeout.ms", "delivery.report.only.error", "queue.buffering.max.messages",
    "group.id", "auto.offset.reset", "enable.auto.offset.store", "enable.auto.commit", "auto.commit.enable",
    "enable.partition.eof", "enabled_events", NULL,
};
// clang-format on

static char *trim(char *text) {
    while (isspace((unsigned char)*text)) text++;
    for (size_t len = strlen(text); len > 0 && isspace((unsigned char)text[len - 1]);) text[--len] = '\0';
    return text;
}

static bool apply_line(char *line, int number, rd_kafka_conf_t *conf, struct error *error) {
    const char *name = trim(strsep(&line, "="));
    if (line == NULL || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789._")] != '\0')
        return error_set(error, "line %d is not `name=value`", number);
    const char *bare_name = strncmp(name, "topic.", strlen("topic.")) == 0 ? name + strlen("topic.") : name;
    if (text_find_choice(reserved, bare_name) >= 0) return error_set(error, "`%s` is Seckill's to set", name);

    const char *value = trim(line);
    char reason[256];
    if (rd_kafka_conf_set(conf, name, value, reason, sizeof reason) == RD_KAFKA_CONF_OK) return true;
    /* librdkafka may quote the value, or any part of a list. */
    if (strstr(reason, value) != NULL || strchr(value, ',') != NULL)
        return error_set(error, "line %d: librdkafka refuses `%s` with that value", number, name);
    return error_set(error, "line %d: %s", number, reason);
}

bool kafka_properties_apply(const char *text, rd_kafka_conf_t *conf, struct error *error) {
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) text += strlen(BYTE_ORDER_MARK);
    char *copy = must(strdup(text)), *rest = copy;
    bool is_applied = true;
    for (int number = 1; is_applied && rest != NULL; number++) {
        char *line = trim(strsep(&rest, "\n"));
        if (line[0] != '\0' && line[0] != '#') is_applied = apply_line(line, number, conf, error);
    }
    free(copy);
    return is_applied;
}

bool kafka_properties_check(const char *text, struct error *error) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, NULL);
    if (kafka_properties_apply(text, conf, error)) {
        char reason[256];
        rd_kafka_t *client = rd_kafka_new(RD_KAFKA_PRODUCER, conf, reason, sizeof reason);
        if (client != NULL) {
            rd_kafka_destroy(client); /* The client owns `conf`. */
            return true;
        }
        error_set(error, "%s", reason);
    }
    rd_kafka_conf_destroy(conf);
    return false;
}

const char *kafka_configured_brokers;
static const char *configured_properties = "";

const struct setting kafka_settings[] = {
    {"KAFKA_BROKERS", SETTING_TEXT, &kafka_configured_brokers, .min = 1, .required_if = queue_is_kafka,
     .help =
         "Kafka brokers to start from: host:port, separated by commas. Not needed if the queue is `redis`."},
    {"KAFKA_PROPERTIES", SETTING_TEXT, &configured_properties, .secret = true, .optional = true,
     .check = kafka_properties_check,
     .help = "librdkafka properties, such as for SASL and TLS: a name=value on each line."},
    {0},
};

static const struct kafka_property shared_properties[] = {
    {"client.id", "seckill"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.ms", "50"},
    {"reconnect.backoff.max.ms", "1000"},
    {"allow.auto.create.topics", "false"}, /* A topic made by accident would have one partition. */
    {0},
};

static void on_log(const rd_kafka_t *client, int level, const char *facility, const char *text) {
    /* The operator's properties go to producers and consumers alike, so each ignores some. */
    bool is_warning = level <= LOG_WARNING && strstr(text, "will be ignored by this") == NULL;
    log_write(is_warning ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "kafka client reports", "client",
              rd_kafka_name(client), "facility", facility, "detail", text, NULL);
}

/* Each property was checked at startup, so a failure here means that two conflict, a file has gone, or the
 * process is out of threads. */
static _Noreturn void fail(const char *reason) {
    log_error("cannot make a kafka client", "error", reason);
    _exit(EXIT_FAILURE);
}

static void set_all(rd_kafka_conf_t *conf, const struct kafka_property *properties) {
    char reason[256];
    for (const struct kafka_property *at = properties; at->name != NULL; at++) {
        if (rd_kafka_conf_set(conf, at->name, at->value, reason, sizeof reason) != RD_KAFKA_CONF_OK)
            fail(reason);
    }
}

static rd_kafka_t *new_client(rd_kafka_type_t type, rd_kafka_conf_t *conf, const char *brokers,
                              const struct kafka_property *properties) {
    rd_kafka_conf_set_log_cb(conf, on_log);
    kafka_pace_threads(conf);
    set_all(conf, (const struct kafka_property[]){{"bootstrap.servers", brokers}, {0}});
    set_all(conf, shared_properties);
    set_all(conf, properties);
    struct error error;
    if (!kafka_properties_apply(configured_properties, conf, &error)) fail(error.text);

    char reason[256];
    rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);
    if (client == NULL) fail(reason);
    return client;
}

rd_kafka_t *kafka_client_new(rd_kafka_type_t type, const char *brokers,
                             const struct kafka_property *properties) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);
    return new_client(type, conf, brokers, properties);
}

rd_kafka_t *kafka_member_new(const char *brokers, const struct kafka_property *properties,
                             kafka_rebalance_cb *on_rebalance, void *arg) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    rd_kafka_conf_set_opaque(conf, arg);
    kafka_pace_fetches(conf);
    return new_client(RD_KAFKA_CONSUMER, conf, brokers, properties);
}

/* Closing disconnects the group's coordinator, whose thread then picks another broker to ask for metadata.
 * If rd_kafka_destroy is ending that broker's thread just then, librdkafka aborts. Nothing tells when the
 * coordinator's thread is done, so it gets a head start. */
void kafka_close_consumer(rd_kafka_t *consumer) {
    rd_kafka_consumer_close(consumer);
    clock_sleep_ms(DISCONNECT_MS);
}

void kafka_drop_reports(rd_kafka_t *consumer) {
    for (rd_kafka_message_t *report; (report = rd_kafka_consumer_poll(consumer, 0)) != NULL;)
        rd_kafka_message_destroy(report);
}
