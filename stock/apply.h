/* How Redis follows the ledger. Both calls go by version, so they may be repeated and reordered freely, and
 * always: available = stock - the units held by the records in Redis. */
#pragma once

#include "proto/sale.h"
#include "stock/stock.h"

/* Creation, payment and the return of unpaid stock are all this call. From 1 to STOCK_MAX_BATCH orders of
 * one sale. */
void stock_apply(struct redis *redis, const struct order *orders, size_t count, stock_done_cb *done,
                 void *arg);

/* Preheats a sale, or changes it. Every gateway obeys STOCK_LEASE_MS after this is done. */
void stock_define(struct redis *redis, const struct sale *sale, stock_done_cb *done, void *arg);
