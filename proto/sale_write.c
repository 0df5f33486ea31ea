/* Writes a sale's JSON: for the shop, for buyers, and to be stored. */
#include "proto/sale.h"

#include "common/base/clock.h"
#include "common/crypto/crypto.h"
#include "common/json/write.h"
#include "proto/metadata.h"
#include "proto/quota.h"

#include <sys/param.h>

static void write_terms_but_draw(const struct sale *sale, struct buffer *out) {
    json_put_string(out, "name", sale->name);
    json_put_string(out, "currency", sale->currency);
    given_time_write(out, "starts_at", sale->starts_at_ms);
    given_time_write(out, "ends_at", sale->ends_at_ms);
    json_put_optional(out, "per_buyer_limit", sale->per_buyer_limit, UNLIMITED);
    json_put_integer(out, "payment_seconds", sale->payment_seconds);
    json_put_integer(out, "max_lines", sale->max_lines);
    json_put_string(out, "free_orders", free_orders_names[sale->free_orders]);
    json_put_string(out, "entry", entry_names[sale->entry]);
    json_put_integer(out, "max_waiting", sale->max_waiting);
    json_put_optional(out, "max_abandoned", sale->max_abandoned, UNLIMITED);
}

void sale_write_terms(const struct sale *sale, struct buffer *out) {
    write_terms_but_draw(sale, out);
    draw_write(&sale->draw, out);
}

void item_write_terms(const struct item *item, struct buffer *out) {
    json_put_string(out, "sku", item->sku);
    json_put_string(out, "name", item->name);
    json_put_integer(out, "price", item->price);
    json_put_string(out, "image_url", item->image_url);
    json_put_optional(out, "per_buyer_limit", item->per_buyer_limit, UNLIMITED);
}

void item_write_stock(const struct item *item, struct buffer *out) {
    json_put_optional(out, "stock", item->has_null_stock ? -1 : item->stock, -1);
}

/* A stored item has `metadata` only if it has any: the first release refuses an item with a member it lacks.
 */
static void write_item(const struct item *item, const struct item_counts *counts,
                       const struct quota_room *room, struct buffer *out) {
    json_begin_object(out, NULL);
    item_write_terms(item, out);
    item_write_stock(item, out);
    if (counts != NULL || item->metadata != NULL) metadata_write(item->metadata, out);
    if (counts != NULL) {
        json_put_integer(out, "available", quota_room_shown_for(room, item, counts->held + counts->paid));
        json_put_integer(out, "held", counts->held);
        json_put_integer(out, "paid", counts->paid);
        json_put_integer(out, "refunded",
                         MIN(counts->refunded, counts->paid)); /* They are read a moment apart. */
        json_put_integer(out, "waiting", counts->waiting);
        json_put_integer(out, "serving", counts->serving);
    }
    json_end_object(out);
}

/* All but the draw. */
static void write_definition(const struct sale *sale, const struct sale_counts *counts, struct buffer *out) {
    write_terms_but_draw(sale, out);
    json_put_optional(out, "max_unpaid", sale->max_unpaid, UNLIMITED);
    eligibility_write(&sale->eligible, out);
    json_put_string(out, "late_payment", late_payment_names[sale->late_payment]);
    json_put_bool(out, "show_remaining", sale->show_remaining);
    json_put_integer(out, "token_seconds", sale->token_seconds);
    if (sale->vip.is_offered) {
        json_begin_object(out, "vip");
        json_put_integer(out, "early_seconds", sale->vip.early_seconds);
        json_put_number(out, "reserved_share", sale->vip.reserved_share);
        json_end_object(out);
    } else {
        json_put_null(out, "vip");
    }
    json_put_integer(out, "shards", sale->shards);
    json_put_string(out, "redis_pool", sale->redis_pool[0] != '\0' ? sale->redis_pool : NULL);
    metadata_write(sale->metadata, out);
    struct quota_room room;
    if (counts != NULL) quota_room_count(&room, sale, counts);
    json_begin_array(out, "items");
    for (size_t i = 0; i < sale->item_count; i++)
        write_item(&sale->items[i], counts != NULL ? &counts->items[i] : NULL, &room, out);
    json_end_array(out);
    quotas_write(sale, counts, "quotas", out);
    json_begin_array(out, "limits");
    for (size_t i = 0; i < sale->rule_count; i++) rule_write(&sale->rules[i], out);
    json_end_array(out);
}

void sale_write(const struct sale *sale, const struct sale_counts *counts, struct buffer *out) {
    json_put_string(out, "id", sale->id);
    json_put_integer(out, "version", sale->version);
    json_put_time(out, "updated_at", sale->updated_at_ms);
    json_put_bool(out, "paused", sale->paused);
    json_put_bool(out, "archived", sale->archived);
    if (counts != NULL) json_put_integer(out, "buyers", counts->buyers);
    write_definition(sale, counts, out);
    draw_write(&sale->draw, out);
}

void sale_write_secrets(const struct sale *sale, struct buffer *out) {
    struct buffer text = {0};
    crypto_base64url_encode(&text, slice_bytes(sale->salt.bytes, SALT_BYTES));
    json_put_slice(out, "salt", buffer_slice(&text));
    buffer_free(&text);
    if (sale->entry == ENTRY_DRAW) json_put_string(out, "drawsecret", sale->draw.progress.secret);
}

void sale_store(const struct sale *sale, struct buffer *out) {
    json_begin(out);
    json_put_integer(out, "v", SALE_FORMAT);
    sale_write_secrets(sale, out);
    sale_write(sale, NULL, out);
    json_end_object(out);
}

bool sale_same_definition(const struct sale *a, const struct sale *b) {
    struct buffer a_text = {0}, b_text = {0};
    json_begin(&a_text);
    json_begin(&b_text);
    write_definition(a, NULL, &a_text);
    write_definition(b, NULL, &b_text);
    bool same = slice_equals(buffer_slice(&a_text), buffer_slice(&b_text));
    buffer_free(&a_text);
    buffer_free(&b_text);
    return same && draw_same_terms(&a->draw, &b->draw);
}
