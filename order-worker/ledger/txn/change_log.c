#include "order-worker/ledger/txn/change_log.h"

#include "common/base/text.h"
#include "proto/packed.h"

enum { SALE_LEN_BYTES = 4, TRACE_MARK = 255 };

void change_log_add_trace(struct change_log *change_log, const struct trace *trace) {
    if (trace->parent[0] == '\0') return;
    pack_integer(&change_log->bytes, TRACE_MARK, 1);
    pack_slice(&change_log->bytes, slice_of(trace->parent), 1);
}

static void note_sale(struct change_log *change_log, const char *sale_id) {
    struct buffer *sales = &change_log->sales;
    if (sales->len > 0 && text_equals(sales->data + sales->len - NAME_SIZE, sale_id)) return;
    slice_copy(slice_of(sale_id), buffer_reserve(sales, NAME_SIZE), NAME_SIZE);
    sales->len += NAME_SIZE;
}

void change_log_add_order(struct change_log *change_log, enum event_type event, const struct order *order) {
    note_sale(change_log, order->sale);
    pack_integer(&change_log->bytes, event, 1);
    pack_slice(&change_log->bytes, slice_of(order->sale), 1);
    buffer_add(&change_log->bytes, order_id_slice(&order->id));
    order_pack(order, &change_log->bytes);
    if (event != EVENT_NONE) change_log->has_events = true;
    if (event_is_urgent(event, order)) change_log->is_urgent = true;
    if (event == EVENT_ORDER_STATUS) change_log->arrivals[order->status]++;
}

void change_log_add_sale(struct change_log *change_log, enum event_type event, const struct sale *sale) {
    struct buffer document = {0};
    sale_store(sale, &document);
    note_sale(change_log, sale->id);
    pack_integer(&change_log->bytes, event, 1);
    pack_slice(&change_log->bytes, buffer_slice(&document), SALE_LEN_BYTES);
    buffer_free(&document);
    change_log->has_events = true;
}

void change_log_add_transition(struct change_log *change_log, const struct order *order,
                               enum event_type event) {
    if (event != EVENT_NONE) change_log_add_order(change_log, event, order);
}

void change_log_clear(struct change_log *change_log) {
    buffer_free(&change_log->bytes);
    buffer_free(&change_log->sales);
    *change_log = (struct change_log){0};
}

void change_log_read(struct unpacker *in, struct change *change) {
    *change = (struct change){0};
    if (in->rest.len > 0 && (uint8_t)in->rest.data[0] == TRACE_MARK) {
        unpack_integer(in, 1);
        unpack_string(in, change->trace.parent, sizeof change->trace.parent);
    }
    change->event = (enum event_type)unpack_choice(in, EVENT_TYPE_COUNT);
    if (event_is_of_sale(change->event)) {
        struct error why;
        change->sale = sale_load(unpack_slice(in, (size_t)unpack_integer(in, SALE_LEN_BYTES)), &why);
        if (change->sale == NULL) in->failed = true;
        return;
    }
    unpack_string(in, change->order.sale, sizeof change->order.sale);
    unpack_bytes(in, change->order.id.bytes, ORDER_ID_BYTES);
    order_unpack(in, &change->order);
}

void change_write_event(const struct change *change, enum audience audience, struct buffer *out) {
    if (change->sale != NULL) {
        event_write_sale(change->event, change->sale, audience, out);
    } else {
        event_write_order(change->event, &change->order, &change->trace, out);
    }
}

void change_write_event_id(const struct change *change, struct buffer *out) {
    if (change->sale != NULL) {
        event_write_sale_id(change->sale, out);
    } else {
        event_write_order_id(&change->order, out);
    }
    if (change->event == EVENT_ORDER_SNAPSHOT) buffer_add(out, SLICE(SNAPSHOT_ID_SUFFIX));
}

void change_clear(struct change *change) {
    sale_free(change->sale);
    order_clear(&change->order);
}
