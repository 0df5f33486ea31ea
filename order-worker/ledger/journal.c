#include "order-worker/ledger/journal.h"

#include "proto/packed.h"

enum { SALE_LEN_BYTES = 4 };

void journal_add_order(struct journal *journal, enum event_type event, const struct order *order) {
    pack_integer(&journal->bytes, event, 1);
    pack_slice(&journal->bytes, slice_of(order->sale), 1);
    buffer_add(&journal->bytes, order_id_slice(&order->id));
    order_pack(order, &journal->bytes);
    if (event != EVENT_NONE) journal->has_events = true;
    if (event == EVENT_ORDER_STATUS) journal->arrivals[order->status]++;
}

void journal_add_sale(struct journal *journal, const struct sale *sale) {
    struct buffer document = {0};
    sale_store(sale, &document);
    pack_integer(&journal->bytes, EVENT_SALE_UPDATED, 1);
    pack_slice(&journal->bytes, buffer_slice(&document), SALE_LEN_BYTES);
    buffer_free(&document);
    journal->has_events = true;
}

void journal_read(struct unpacker *in, struct change *change) {
    *change = (struct change){.event = (enum event_type)unpack_choice(in, EVENT_TYPE_COUNT)};
    if (change->event == EVENT_SALE_UPDATED) {
        struct error why;
        change->sale = sale_load(unpack_slice(in, (size_t)unpack_integer(in, SALE_LEN_BYTES)), &why);
        if (change->sale == NULL) in->failed = true;
        return;
    }
    unpack_string(in, change->order.sale, sizeof change->order.sale);
    unpack_bytes(in, change->order.id.bytes, ORDER_ID_BYTES);
    order_unpack(in, &change->order);
}

void change_clear(struct change *change) {
    sale_free(change->sale);
    order_clear(&change->order);
}
