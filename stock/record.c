#include "stock/record.h"

#include "common/base/alloc.h"

#include <sys/param.h>

void record_add_order(struct redis_call *call, const struct order *order, struct buffer *scratch) {
    scratch->len = 0;
    buffer_add(scratch, order_id_slice(&order->id));
    order_pack(order, scratch);
    redis_call_add(call, buffer_slice(scratch));
}

static bool read_packed(struct unpacker *in, struct order *order) {
    order_unpack(in, order);
    if (!in->failed && in->rest.len == 0 && sku_is_valid(slice_of(order->sku))) return true;
    order_clear(order);
    return false;
}

bool record_read_entry(struct slice entry, struct order *order) {
    struct unpacker in = {.rest = entry};
    unpack_bytes(&in, order->id.bytes, offsetof(struct order_entry, head));
    return read_packed(&in, order);
}

bool record_read_order(struct slice record, struct order *order) {
    struct unpacker in = {.rest = record};
    unpack_slice(&in, offsetof(struct order_record, head));
    return read_packed(&in, order);
}

bool record_is_readable(struct slice record) {
    struct order order;
    bool is_readable = record_read_order(record, &order);
    order_clear(&order);
    return is_readable;
}

bool record_read_entries(const redisReply *reply, size_t first, const char *sale_id, struct order **orders,
                         size_t *count) {
    size_t entry_count = reply->elements > first ? reply->elements - first : 0;
    *orders = alloc_zeroed(entry_count, sizeof **orders);
    *count = 0;
    for (size_t i = first; i < reply->elements; i++) {
        struct order *order = &(*orders)[*count];
        slice_copy(slice_of(sale_id), order->sale, sizeof order->sale);
        *count += record_read_entry(redis_reply_slice(reply, i), order);
    }
    return *count == entry_count;
}

static struct line_count read_line(struct unpacker *in, int64_t available) {
    struct line_record record;
    unpack_bytes(in, &record, sizeof record);
    return (struct line_count){
        .waiting = FIELD_GET(record.waiting),
        .smallest = FIELD_GET(record.smallest),
        .served = FIELD_GET(record.served),
        .serving = FIELD_GET(record.serving),
        .is_full = FIELD_GET(record.is_full) != 0,
        .keeps_units = FIELD_GET(record.waiting) > 0 && FIELD_GET(record.smallest) <= available,
    };
}

static struct stock_count read_count(struct slice bytes) {
    struct item_record record;
    struct unpacker in = {.rest = bytes};
    unpack_bytes(&in, &record, sizeof record);
    int64_t taken = FIELD_GET(record.unpaid) + FIELD_GET(record.paid);
    return (struct stock_count){
        .stock = FIELD_GET(record.stock),
        .limit = FIELD_GET(record.limit),
        .unpaid = FIELD_GET(record.unpaid),
        .paid = FIELD_GET(record.paid),
        .orders = FIELD_GET(record.orders),
        .versions = FIELD_GET(record.versions),
        .wanted = FIELD_GET(record.wanted),
        .least_wanted = FIELD_GET(record.least_wanted),
        .available = MAX(0, FIELD_GET(record.stock) - taken),
        .spare = MAX(0, FIELD_GET(record.allotment) - taken),
        .queued = FIELD_GET(record.orders) - FIELD_GET(record.written),
        .line = read_line(&in, FIELD_GET(record.stock) - taken),
    };
}

/* While a change of stock is on its way to the shards, they differ, and the lower stock counts. */
void record_add_count(struct stock_count *total, const struct stock_count *count) {
    total->stock = MIN(total->stock, count->stock);
    total->spare += count->spare;
    total->unpaid += count->unpaid;
    total->paid += count->paid;
    total->orders += count->orders;
    total->versions += count->versions;
    total->queued += count->queued;
    total->available = MAX(0, total->stock - total->unpaid - total->paid);
}

void stock_count_room(const struct sale *sale, const struct stock_count *counts, struct quota_room *room) {
    quota_room_fill(room, sale);
    for (size_t i = 0; i < sale->item_count; i++)
        quota_room_take(room, &sale->items[i], counts[i].unpaid + counts[i].paid);
}

bool stock_has_on_sale(const struct sale *sale, const struct stock_count *counts, const struct order *order) {
    struct quota_room room;
    stock_count_room(sale, counts, &room);
    for (size_t i = 0; i < order_line_count(order); i++) {
        struct order_line line = order_line(order, i);
        const struct item *item = sale_find_item(sale, line.sku);
        if (item == NULL ||
            quota_room_allows(&room, item, stock_on_sale(&counts[item - sale->items])) < line.quantity)
            return false;
        quota_room_take(&room, item, line.quantity);
    }
    return true;
}

/* A lease refuses by these results, so they must be those of lua/include/quotas.lua. */
static void apply_quotas(const struct sale *sale, struct stock_count *counts) {
    struct quota_room room;
    bool is_kept[SALE_MAX_QUOTAS] = {0}, has_unpaid[SALE_MAX_QUOTAS] = {0};
    stock_count_room(sale, counts, &room);
    for (size_t i = 0; i < sale->item_count; i++) {
        const struct item *item = &sale->items[i];
        struct stock_count *count = &counts[i];
        count->beyond_quota = count->available - quota_room_allows(&room, item, count->available);
        count->line.keeps_units &= count->line.smallest <= stock_free(count);
        for (const uint8_t *quota = item->quotas; quota < item->quotas + item->quota_count; quota++) {
            is_kept[*quota] |= count->line.keeps_units;
            has_unpaid[*quota] |= count->unpaid > 0;
        }
    }
    for (size_t i = 0; i < sale->item_count; i++) {
        const struct item *item = &sale->items[i];
        struct stock_count *count = &counts[i];
        for (const uint8_t *quota = item->quotas; quota < item->quotas + item->quota_count; quota++) {
            count->line.keeps_units |= is_kept[*quota] && stock_free(count) > 0;
            count->quota_may_return |= count->available > 0 && room.of[*quota] <= 0 && has_unpaid[*quota];
        }
    }
}

void record_update_counts(const redisReply *items, const struct sale *sale, struct stock_count *counts) {
    for (size_t i = 0; i + 1 < items->elements; i += 2) {
        char sku[SKU_SIZE];
        if (!slice_copy(redis_reply_slice(items, i), sku, sizeof sku)) continue;
        const struct item *item = sale_find_item(sale, sku);
        if (item != NULL) counts[item - sale->items] = read_count(redis_reply_slice(items, i + 1));
    }
}

void record_read_counts(const redisReply *items, const struct sale *sale, struct stock_count *counts) {
    memset(counts, 0, sale->item_count * sizeof *counts);
    record_update_counts(items, sale, counts);
    if (sale->quota_count > 0) apply_quotas(sale, counts);
}

uint32_t record_winner_hash(const struct order_id *id) {
    uint32_t hash;
    memcpy(&hash, id->bytes + ORDER_ID_SALE_BYTES, sizeof hash);
    return hash;
}
