/* An order as Redis and the outbox store it, without its id and sale. Integers are little-endian, and widths
 * are in bytes:
 *
 *     struct packed_head, then the SKU, amount 7, currency 3, buyer 1+n
 *     past version 0: status 1, reason 1, updated_at 6, pay_by + 1 6, payment count 1
 *     each payment:   id 1+n, status 1, amount + 1 7, at 6
 *     with details:   for each payment: reason 1, is_awaited 1
 *                     line count 1, adjustment count 1, refund count 1, metadata 2+n
 *                     each adjustment: name 1+n, amount 8
 *                     each refund: id 1+n, payment 1, amount 7, at 6, and 4 for each line's restocked units
 *                     each line: struct packed_order_line, then its SKU
 *                     the length of those lines 2, so that a script can find them from the end
 *     with the line:  struct packed_line
 *
 * A field that may be none (-1) is stored plus one. The last two parts are there only if the order needs
 * them, and their flags make the formats 2 to 4. */
#pragma once

#include "common/base/pack.h"
#include "proto/order.h"

#define TIME_BYTES 6
#define VERSION_BYTES 4
#define PACKED_WITH_LINE 16 /* The flags that are added to the holding. */
#define PACKED_WITH_DETAILS 32
#define LINES_LENGTH_BYTES 2
#define PACKED_EXPIRED 4 /* ORDER_EXPIRED, for Lua. */
#define AMOUNT_BYTES 7

/* The part that Redis's scripts read too. They take its layout from here: see common/embed.cmake. */
struct packed_head {
    uint8_t created_at[TIME_BYTES];
    uint8_t version[VERSION_BYTES]; /* The order's. */
    /* The low four bits are an `enum holding`, and the high four the record's format less one. So to any
     * reader, a record of a later format has an invalid holding, and is unreadable. */
    uint8_t holding[1];
    uint8_t quantity[4]; /* Of the first line. */
    uint8_t sku[1];      /* Its length. */
};

/* One of the order's own lines, in a record with details. The scripts count these, and not the head's units.
 */
struct packed_order_line {
    uint8_t quantity[4];
    uint8_t kept[4];
    uint8_t price[AMOUNT_BYTES];
    uint8_t sku[1]; /* Its length. */
};

/* The last bytes of a record of an order that has used the line, which the scripts read too. */
struct packed_line {
    uint8_t place[6];
    uint8_t tier[1];
    uint8_t was_served[1];
    uint8_t is_given_up[1];
};

/* Reads or writes an integer field of a record's struct. */
#define FIELD_GET(field)                                                                                     \
    unpack_integer(&(struct unpacker){.rest = slice_bytes(field, sizeof(field))}, sizeof(field))
#define FIELD_SET(field, value) memcpy(field, &(uint64_t){htole64((uint64_t)(value))}, sizeof(field))

void order_pack(const struct order *order, struct buffer *out);

/* Sets all but the id and the sale. Clear the order afterwards, even if `in` has failed. */
void order_unpack(struct unpacker *in, struct order *order);
