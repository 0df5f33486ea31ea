/* The shop's report of a refund: what it may say, and what that means for an order. */
#pragma once

#include "proto/order.h"
#include "proto/problem.h"

enum restock_choice { RESTOCK_UNSAID, RESTOCK_NONE, RESTOCK_ALL, RESTOCK_LINES };

struct refund_report {
    char payment_id[PAYMENT_ID_SIZE];
    char refund_id[PAYMENT_ID_SIZE]; /* Or empty. */
    int64_t amount;                  /* Or AMOUNT_NONE, for all that is left. */
    enum restock_choice restock;
    struct cart lines;
};

bool refund_read(struct slice body, struct refund_report *report, struct error *error);

/* Whether the order allows the refund. If so, fills in `refund` for order_refund. */
bool refund_check(const struct order *order, const struct refund_report *report, struct refund *refund,
                  struct problem *problem);

/* Whether the order has this payment, or room to record it. */
bool payment_check_room(const struct order *order, const char *payment_id, struct problem *problem);
