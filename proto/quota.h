/* Quotas: capacity that items share, as adults and children share a hall. A unit needs room in its item and
 * in each of that item's quotas. What a quota has taken is what its items have. */
#pragma once

#include "proto/sale.h"

/* Reads the member `quotas`, once the sale has its items. */
bool quotas_read(const struct json_object *object, struct sale *sale);

/* Writes them as a JSON array, whose `name` is as in common/json/write.h. `counts` may be NULL. */
void quotas_write(const struct sale *sale, const struct sale_counts *counts, const char *name,
                  struct buffer *out);

const struct quota *quota_find(const struct sale *sale, const char *id); /* Or NULL. */

/* Whether a quota of a new definition is new, has a lower stock, or has gained one of the stored items. */
bool quota_is_tightened(const struct sale *stored, const struct quota *next);

/* The units that each of a sale's quotas has left. */
struct quota_room {
    int64_t of[SALE_MAX_QUOTAS];
};

void quota_room_fill(struct quota_room *room, const struct sale *sale); /* As if nothing were taken. */
void quota_room_count(struct quota_room *room, const struct sale *sale, const struct sale_counts *counts);
void quota_room_take(struct quota_room *room, const struct item *item, int64_t units);

/* As many of these units of the item as its quotas have room for. */
int64_t quota_room_allows(const struct quota_room *room, const struct item *item, int64_t units);

/* What the shop sees as an item's `available`: of its own stock or, if that is null, of its quotas. */
int64_t quota_room_shown_for(const struct quota_room *room, const struct item *item, int64_t taken);
