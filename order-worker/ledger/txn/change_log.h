/* The changes of one transaction, in the form that an outbox row stores. Each is an event type (1 byte), then
 *
 *     for a sale:    its stored document (length 4, and the bytes)
 *     for an order:  its sale's id (length 1, and the bytes), its id (20), and proto/packed.h
 *
 * An order with EVENT_NONE has not changed, but Redis may have lost it. A change may be preceded by the byte
 * 255 and its `traceparent` (length 1, and the bytes). */
#pragma once

#include "common/base/pack.h"
#include "proto/event.h"

#define CHANGE_LOG_FORMAT 1

struct change_log {
    struct buffer bytes;
    struct buffer sales; /* The ids of the changes' sales, each in NAME_SIZE bytes. They may repeat. */
    bool has_events, is_urgent;
    int64_t arrivals[ORDER_STATUS_COUNT]; /* How many orders came into each status. */
};

void change_log_add_trace(struct change_log *change_log, const struct trace *trace); /* Of the next change. */
void change_log_add_order(struct change_log *change_log, enum event_type event, const struct order *order);
void change_log_add_sale(struct change_log *change_log, enum event_type event, const struct sale *sale);

/* Takes the result of a transition, and adds the order unless that is EVENT_NONE. */
void change_log_add_transition(struct change_log *change_log, const struct order *order,
                               enum event_type event);

void change_log_clear(struct change_log *change_log);

struct change {
    enum event_type event;
    struct sale *sale; /* If the event is of a sale. Otherwise NULL, and the order is set. */
    struct order order;
    struct trace trace;
};

/* Reads the next change. Clear it afterwards, even if `in` has failed. */
void change_log_read(struct unpacker *in, struct change *change);

/* For a change that has an event, these append that event, or its id. */
void change_write_event(const struct change *change, enum audience audience, struct buffer *out);
void change_write_event_id(const struct change *change, struct buffer *out);

void change_clear(struct change *change);
