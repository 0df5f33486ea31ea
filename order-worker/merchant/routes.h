/* The merchant API's routes. */
#pragma once

#include "common/http/message.h"

/* An http_handler, whose argument is the pool. */
void merchant_dispatch(struct http_exchange *exchange, const struct http_request *request, void *arg);
