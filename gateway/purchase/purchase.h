/* POST /v1/sales/{sale}/orders: a purchase, as a state machine. */
#pragma once

#include "gateway/purchase/state.h"

/* The request must have been made with room for a struct purchase and the login token. */
void purchase_keep_login(struct buyer_request *request, struct slice login);

/* Takes a request that has kept its login, and answers it at once or later. `address` is the client's. */
void purchase_start(struct purchase_context *context, struct buyer_request *request,
                    const struct http_request *http, uint64_t address);

/* Decides the next phase from the result of the current one. It does no I/O, so tests can call it. */
enum purchase_phase purchase_next_phase(struct purchase *purchase);
