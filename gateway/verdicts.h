/* The answers to purchases that get no order. Most buyers get one, so each is rendered once. */
#pragma once

#include "gateway/visit.h"
#include "limiter/limiter.h"
#include "stock/reserve.h"

struct verdicts *verdicts_new(void);
void verdicts_free(struct verdicts *verdicts);

/* Each answers, and frees the visit. `outcome` is any but accepted and repeated. */
void verdict_refuse(struct visit *visit, enum reserve_outcome outcome);
void verdict_rate_limited(struct visit *visit, const struct admission *admission);
