/* Checks text against the grammar of RFC 8259, building nothing. For json_parse alone. */
#pragma once

#include "common/error.h"
#include "common/slice.h"

/* True if `text` is one value that cJSON will read faithfully. The error gives the line and column. */
bool json_scan(struct slice text, struct error *error);
