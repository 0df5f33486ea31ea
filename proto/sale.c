#include "proto/sale.h"

#include <stdlib.h>

const char *const rule_scope_names[] = {"buyer", "sale", NULL};
const char *const late_payment_names[] = {"accept", "refund", NULL};

void sale_free(struct sale *sale) {
    if (sale == NULL) return;
    cJSON_Delete(sale->document);
    free(sale->by_sku);
    free(sale->items);
    free(sale);
}

static int compare_sku_to_item(const void *sku, const void *item) {
    return strcmp(sku, (*(const struct item *const *)item)->sku);
}

const struct item *sale_find_item(const struct sale *sale, const char *sku) {
    const struct item **found =
        bsearch(sku, sale->by_sku, sale->item_count, sizeof *sale->by_sku, compare_sku_to_item);
    return found != NULL ? *found : NULL;
}
