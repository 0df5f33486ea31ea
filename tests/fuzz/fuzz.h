/* What the fuzz targets share. A target is a file that defines `fuzz`, and aborts if a property fails. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "proto/order.h"
#include "proto/sale.h"

void fuzz(struct slice input);

/* Where libFuzzer, or replay.c, comes in. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

#define EXPECT(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
#define EXPECT_SAME(a, b) EXPECT(fuzz_compare(a, b))

_Noreturn void fuzz_fail(const char *file, int line, const char *condition);
bool fuzz_compare(struct slice a, struct slice b); /* Prints both if they differ. */

bool fuzz_is_utf8(struct slice text);

/* Whether `error` has words in it. Empties it, so that the next call cannot pass on the same ones. */
bool fuzz_take_error(struct error *error);

/* The sale must come back whole from each form in which it is written. */
void fuzz_check_sale(const struct sale *sale);

/* An order's document shows every field. */
void fuzz_expect_same_order(const struct order *a, const struct order *b);

/* The order must come back whole from the packed form, and one that the ledger has from its event too. */
void fuzz_check_order(const struct order *order);
