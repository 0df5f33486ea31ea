#include "common/alloc.h"
#include "common/http/server.h"
#include "common/kafka/client.h"
#include "common/redis/client.h"
#include "common/service.h"
#include "order-worker/config.h"
#include "order-worker/ledger/ledger.h"
#include "order-worker/migrate.h"
#include "order-worker/serve.h"
#include "order-worker/topics.h"

static const struct setting *const for_serving[] = {
    worker_settings, ledger_settings, redis_settings,   kafka_settings,
    topic_settings,  http_settings,   service_settings, NULL,
};
static const struct setting *const for_migrating[] = {ledger_settings, kafka_settings, topic_settings, NULL};

static const struct command commands[] = {
    {NULL, NULL, "Write orders, return unpaid stock, and serve the merchant API.", for_serving, worker_serve},
    {"migrate", NULL, "Bring the schema and the topics up to date, and exit.", for_migrating, worker_migrate},
};

int main(int argc, char **argv) {
    return settings_run(&(struct program){"seckill-worker", commands, COUNT_OF(commands)}, argc, argv);
}
