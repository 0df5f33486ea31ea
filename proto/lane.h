/* In a sale that has `vip`, a VIP's purchase keeps apart from the others all the way to the ledger, so it
 * never waits behind them: in batches, a topic and a consumer group of its own. */
#pragma once

enum lane { LANE_ORDINARY, LANE_VIP, LANE_COUNT }; /* Stored in Redis. */
