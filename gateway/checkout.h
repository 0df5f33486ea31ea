/* The rest of a purchase: what takes Redis and Kafka. */
#pragma once

#include "gateway/purchase.h"

/* Takes a purchase whose order is complete but for its time, and answers it later. */
void checkout_begin(struct purchase *purchase);
