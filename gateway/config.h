/* The gateway's own settings. */
#pragma once

#include "common/settings.h"

struct gateway_config {
    const char *listen, *ops_listen, *trusted_proxies;
    int64_t threads, max_in_flight, max_waiters;
};

extern struct gateway_config gateway_config;
extern const struct setting gateway_settings[];
