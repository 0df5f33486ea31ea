#include "order-worker/config.h"

#include "common/http/server/server.h"

struct worker_config worker_config;

#define AT(field) &worker_config.field

const struct setting worker_settings[] = {
    {"LISTEN", SETTING_TEXT, AT(listen), .fallback = "127.0.0.1:8081", .check = http_check_address,
     .help = "Address of the merchant API."},
    {"OPS_LISTEN", SETTING_TEXT, AT(ops_listen), .fallback = "127.0.0.1:9081", .check = http_check_address,
     .help = "Address of /healthz, /readyz and /metrics."},
    {"MERCHANT_THREADS", SETTING_INTEGER, AT(merchant_threads), .fallback = "4", .min = 1, .max = 64,
     .help = "Batches of payments, refunds and cancels served at once, each on a connection to PostgreSQL."},
    {"RETENTION_SECONDS", SETTING_INTEGER, AT(retention_seconds), .fallback = "3600", .min = 1,
     .max = 366 * 24 * 3600,
     .help = "How long a sale stays in Redis after it has ended, or was last loaded, plus up to a tenth."},
    {"OUTAGE_GRACE_SECONDS", SETTING_INTEGER, AT(outage_grace_seconds), .fallback = "300", .min = 0,
     .max = 24 * 3600,
     .help = "The longest that expiry waits after a time in which payments could not be taken."},
    {0},
};
