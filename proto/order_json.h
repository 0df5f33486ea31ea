/* An order's JSON, as the APIs, the events and the requests have it, and the parts of it that PostgreSQL
 * keeps. */
#pragma once

#include "proto/order.h"

/* These write members into a JSON object that is open. */
typedef void order_writer(const struct order *order, struct buffer *out);
order_writer order_write;           /* For the shop. */
order_writer order_write_for_buyer; /* Without the metadata. */
order_writer order_write_purchase;  /* The members that never change, and `lines` only for a cart. */
order_writer order_write_details;   /* `lines`, `adjustments`, `refunds` and `metadata`. */
void payment_write(const struct order *order, const struct payment *payment, struct buffer *out);
void orders_write(const struct order *orders, size_t count, order_writer *write,
                  struct buffer *out); /* `orders`. */

/* These write elements into a JSON array that is open. */
order_writer order_write_lines, order_write_adjustments, order_write_payments, order_write_refunds;

/* Writes those elements as an array, whose `name` is as in common/json/write.h. */
void order_write_array(const struct order *order, const char *name, order_writer *write, struct buffer *out);

/* Appends the whole order as a JSON document. */
void order_write_document(const struct order *order, struct buffer *out);

bool order_equals(const struct order *a, const struct order *b);

/* Reads what order_write_purchase wrote, as a queued order. Clear the order afterwards, even on failure. */
bool order_read_purchase(const struct json_object *object, struct order *order);

/* Reads what order_write wrote of an order in the ledger. Start `order` zeroed, and clear it afterwards, even
 * on failure. */
bool order_read(const struct json_object *object, struct order *order);

bool order_read_tier(const struct json_object *object, struct order *order);

/* Adds the member `adjustments`, if there is one, to the order's. */
bool order_read_adjustments(const struct json_object *object, struct order *order);

/* Read an array of payments, and then an object of details, into an order that has all else. Either text may
 * be empty. */
bool order_read_payments(struct order *order, struct slice text, struct error *error);
bool order_read_details(struct order *order, struct slice text, struct error *error);
