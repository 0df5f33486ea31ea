/* The line of test_sale in test_ledger. */
#pragma once

#include "order-worker/ledger/line/serving.h"
#include "support/ledgers.h"

/* Writes an entry that is in no draw, and returns it as the ledger has it. */
struct order test_join(int buyer, int item, int64_t quantity);

int64_t test_quota_left(const char *id); /* By its own row. */

/* Begins a round of serving, with a Redis that agrees with the ledger. The result lasts until test_serve. */
struct serving *test_begin_serving(void);

/* Ends the round, and returns how many orders it served. */
size_t test_serve(struct serving *serving);

size_t test_turn_away(void);

/* Makes an edit that needs no definition, and gives test_sale its result. Returns the code of the refusal, or
 * -1. `beacon_value` is for EDIT_DRAW. */
int test_edit(enum edit_type type, const char *beacon_value);

/* Gives test_sale the ledger's version, and returns the counts of one of its items. */
struct item_counts test_reload(int item);

/* The stored counts are the sums of the orders, and nobody has been overtaken. */
void test_assert_sound_line(void);

/* Counts the sale anew from its orders, as the end of a replay does. */
void test_recount(void);
