/* GET /v1/sales/{sale}: what anyone may know of a sale. */
#pragma once

#include "gateway/visit.h"

void sales_get(struct visit *visit, const struct http_request *request);
