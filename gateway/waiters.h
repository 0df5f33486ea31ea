/* Long polls. They look at Redis again on a shared tick, so thousands of them cost a few calls, and there is
 * no subscription whose loss could leave one waiting. */
#pragma once

#include "gateway/inquiry.h"

struct waiters *waiters_new(struct gateway *gateway);
void waiters_free(struct waiters *waiters);

/* Takes an inquiry that has its order. Answers it once the order's version passes `after_version`, the wait
 * is over, the client has gone or the gateway drains. */
void waiters_answer_or_hold(struct visit *visit);
