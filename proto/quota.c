#include "proto/quota.h"

#include "common/base/alloc.h"
#include "common/json/write.h"

#include <stdio.h>
#include <sys/param.h>

static bool is_in_quota(const struct item *item, size_t index) {
    return memchr(item->quotas, (int)index, item->quota_count) != NULL;
}

static bool read_skus(const struct json_object *object, struct sale *sale, struct quota *quota) {
    const cJSON *array, *node;
    if (!json_read_array(object, "skus", JSON_REQUIRED, 1, SALE_MAX_ITEMS, &array)) return false;
    quota->items = alloc_zeroed((size_t)cJSON_GetArraySize(array), sizeof *quota->items);
    size_t index = (size_t)(quota - sale->quotas);
    cJSON_ArrayForEach (node, array) {
        char name[32], sku[SKU_SIZE];
        snprintf(name, sizeof name, "skus[%zu]", quota->item_count);
        if (!sku_read_element(object, name, node, sku)) return false;
        const struct item *found = sale_find_item(sale, sku);
        if (found == NULL) return json_refuse(object, name, "is %s, which is not in `items`", sku);
        struct item *item = &sale->items[found - sale->items];
        if (is_in_quota(item, index)) return json_refuse(object, name, "repeats %s", sku);
        if (item->quota_count == ITEM_MAX_QUOTAS)
            return json_refuse(object, name, "puts %s in more than %d quotas", sku, ITEM_MAX_QUOTAS);
        item->quotas[item->quota_count++] = (uint8_t)index;
        quota->items[quota->item_count++] = item;
    }
    return true;
}

bool quotas_read(const struct json_object *object, struct sale *sale) {
    /* With those that the merchant API adds, so that an answer can be sent back as it is. */
    static const char *const members[] = {"id", "stock", "skus", "available", "held", "paid", NULL};
    const cJSON *array = NULL, *node;
    if (!json_read_array(object, "quotas", JSON_NULLABLE, 0, SALE_MAX_QUOTAS, &array)) return false;
    sale->quotas = alloc_zeroed((size_t)cJSON_GetArraySize(array), sizeof *sale->quotas);
    cJSON_ArrayForEach (node, array) {
        char path[32];
        snprintf(path, sizeof path, "quotas[%zu]", sale->quota_count);
        const struct json_object element = {node, path, object->error};
        struct quota *quota = &sale->quotas[sale->quota_count++];
        if (!json_expect_object(&element, members) || !name_read(&element, "id", quota->id) ||
            !json_read_integer(&element, "stock", JSON_REQUIRED, 0, SALE_MAX_UNITS, &quota->stock) ||
            !read_skus(&element, sale, quota))
            return false;
        if (quota_find(sale, quota->id) != quota) return json_refuse(&element, "id", "repeats %s", quota->id);
    }
    for (const struct item *item = sale->items; item < sale->items + sale->item_count; item++) {
        if (item->has_null_stock && item->quota_count == 0)
            return error_set(object->error, "`items[%td].stock` may be null only if %s is in one of `quotas`",
                             item - sale->items, item->sku);
    }
    return true;
}

static void write_counts(const struct sale *sale, const struct quota *quota, const struct sale_counts *counts,
                         struct buffer *out) {
    int64_t held = 0, paid = 0;
    for (size_t i = 0; i < quota->item_count; i++) {
        held += counts->items[quota->items[i] - sale->items].held;
        paid += counts->items[quota->items[i] - sale->items].paid;
    }
    json_put_integer(out, "available", MAX(0, quota->stock - held - paid));
    json_put_integer(out, "held", held);
    json_put_integer(out, "paid", paid);
}

void quotas_write(const struct sale *sale, const struct sale_counts *counts, const char *name,
                  struct buffer *out) {
    json_begin_array(out, name);
    for (const struct quota *quota = sale->quotas; quota < sale->quotas + sale->quota_count; quota++) {
        json_begin_object(out, NULL);
        json_put_string(out, "id", quota->id);
        json_put_integer(out, "stock", quota->stock);
        json_begin_array(out, "skus");
        for (size_t i = 0; i < quota->item_count; i++) json_put_string(out, NULL, quota->items[i]->sku);
        json_end_array(out);
        if (counts != NULL) write_counts(sale, quota, counts, out);
        json_end_object(out);
    }
    json_end_array(out);
}

const struct quota *quota_find(const struct sale *sale, const char *id) {
    for (size_t i = 0; i < sale->quota_count; i++) {
        if (strcmp(sale->quotas[i].id, id) == 0) return &sale->quotas[i];
    }
    return NULL;
}

bool quota_is_tightened(const struct sale *stored, const struct quota *next) {
    const struct quota *old = quota_find(stored, next->id);
    if (old == NULL || next->stock < old->stock) return true;
    for (size_t i = 0; i < next->item_count; i++) {
        const struct item *item = sale_find_item(stored, next->items[i]->sku);
        if (item != NULL && !is_in_quota(item, (size_t)(old - stored->quotas))) return true;
    }
    return false;
}

void quota_room_fill(struct quota_room *room, const struct sale *sale) {
    for (size_t i = 0; i < sale->quota_count; i++) room->of[i] = sale->quotas[i].stock;
}

void quota_room_count(struct quota_room *room, const struct sale *sale, const struct sale_counts *counts) {
    quota_room_fill(room, sale);
    for (size_t i = 0; i < sale->item_count; i++)
        quota_room_take(room, &sale->items[i], counts->items[i].held + counts->items[i].paid);
}

void quota_room_take(struct quota_room *room, const struct item *item, int64_t units) {
    for (size_t i = 0; i < item->quota_count; i++) room->of[item->quotas[i]] -= units;
}

int64_t quota_room_allows(const struct quota_room *room, const struct item *item, int64_t units) {
    for (size_t i = 0; i < item->quota_count; i++) units = MIN(units, MAX(0, room->of[item->quotas[i]]));
    return units;
}

int64_t quota_room_shown_for(const struct quota_room *room, const struct item *item, int64_t taken) {
    return item->has_null_stock ? quota_room_allows(room, item, item->stock - taken) : item->stock - taken;
}
