/* POST /v1/sales/{sale}/tokens, and what a purchase's token is worth. */
#pragma once

#include "gateway/purchase.h"

void entry_issue_token(struct visit *visit, const struct http_request *request);

/* For a purchase that has entered its sale. */
enum flaw entry_check(const struct purchase *purchase);
