#include "proto/activity.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/crypto/crypto.h"
#include "common/json/write.h"
#include "proto/order_json.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

/* What changed is found by comparing the JSON from before and after, so a new field needs no code here. */

static const char *const unlogged_members[] = {"id", "version", "updated_at", "buyer", NULL};

/* The lists whose elements are compared one by one, and the member that names each. */
static const struct {
    const char *list, *name;
} named_lists[] = {{"items", "sku"}, {"lines", "sku"}, {"quotas", "id"}, {"payments", "id"}};

struct path {
    const char *step;
    const struct path *parent;
};

struct changes {
    struct buffer *out;
    int64_t omitted;
};

static void write_path(struct buffer *out, const struct path *path) {
    if (path->parent != NULL) write_path(out, path->parent);
    json_put_string(out, NULL, path->step);
}

static bool is_member(const cJSON *node, const char *name) {
    return node != NULL && node->string != NULL && strcmp(node->string, name) == 0;
}

/* Metadata becomes the list of its keys. The values that make a buyer eligible, which may be names, become
 * their number. */
static void hide_personal_data(cJSON *node) {
    if (cJSON_IsArray(node) && is_member(node, "any_of")) {
        cJSON_SetNumberValue(node, cJSON_GetArraySize(node));
        node->type = cJSON_Number;
    } else if (cJSON_IsObject(node) && is_member(node, "metadata")) {
        node->type = cJSON_Array;
        for (cJSON *entry = node->child; entry != NULL; entry = entry->next)
            must(cJSON_SetValuestring(entry, entry->string));
    } else {
        for (cJSON *child = node->child; child != NULL; child = child->next) hide_personal_data(child);
    }
}

static void write_value(struct buffer *out, const char *name, const cJSON *value) {
    cJSON *shown = cJSON_Duplicate(value, true);
    if (shown != NULL) hide_personal_data(shown);
    json_put_node(out, name, shown);
    cJSON_Delete(shown);
}

static void write_change(struct changes *changes, const struct path *path, const cJSON *from,
                         const cJSON *to) {
    struct buffer *out = changes->out;
    if (out->len > ACTIVITY_MAX_CHANGES_BYTES) {
        changes->omitted++;
        return;
    }
    json_begin_object(out, NULL);
    json_begin_array(out, "path");
    write_path(out, path);
    json_end_array(out);
    write_value(out, "from", from);
    write_value(out, "to", to);
    json_end_object(out);
}

/* A member's name or, if `naming` is given, that member of an element. */
static const char *name_of(const cJSON *child, const char *naming) {
    return naming != NULL ? cJSON_GetObjectItemCaseSensitive(child, naming)->valuestring : child->string;
}

/* `likely` is tried first: two versions of a long list are mostly in step. */
static const cJSON *find_child(const cJSON *parent, const cJSON *likely, const char *name,
                               const char *naming) {
    if (likely != NULL && text_equals(name_of(likely, naming), name)) return likely;
    const cJSON *child;
    cJSON_ArrayForEach (child, parent) {
        if (text_equals(name_of(child, naming), name)) return child;
    }
    return NULL;
}

static void compare(struct changes *changes, const struct path *path, const cJSON *from, const cJSON *to);

static void compare_children(struct changes *changes, const struct path *path, const cJSON *from,
                             const cJSON *to, const char *naming) {
    const cJSON *child, *match = NULL;
    cJSON_ArrayForEach (child, to) {
        const struct path inner = {name_of(child, naming), path};
        match = find_child(from, match != NULL ? match->next : NULL, inner.step, naming);
        if (path != NULL || text_find_choice(unlogged_members, inner.step) < 0)
            compare(changes, &inner, match, child);
    }
    match = NULL;
    cJSON_ArrayForEach (child, from) {
        const struct path inner = {name_of(child, naming), path};
        match = find_child(to, match != NULL ? match->next : NULL, inner.step, naming);
        if (match == NULL) compare(changes, &inner, child, NULL);
    }
}

/* cJSON_Compare would take two large amounts that differ by one for equal. NULL is null. */
static bool are_equal(const cJSON *a, const cJSON *b) {
    if (a == NULL || b == NULL) return a == b || cJSON_IsNull(a) || cJSON_IsNull(b);
    if (a->type != b->type) return false;
    if (a->type == cJSON_Number) return a->valuedouble == b->valuedouble;
    if (a->type == cJSON_String) return strcmp(a->valuestring, b->valuestring) == 0;
    for (a = a->child, b = b->child; a != NULL && b != NULL; a = a->next, b = b->next) {
        if ((a->string != NULL && strcmp(a->string, b->string) != 0) || !are_equal(a, b)) return false;
    }
    return a == b;
}

static void compare(struct changes *changes, const struct path *path, const cJSON *from, const cJSON *to) {
    if (are_equal(from, to)) return;
    for (size_t i = 0; path->parent == NULL && i < COUNT_OF(named_lists); i++) {
        if (strcmp(path->step, named_lists[i].list) != 0) continue;
        compare_children(changes, path, from, to, named_lists[i].name);
        return;
    }
    if (cJSON_IsObject(from) && cJSON_IsObject(to) && !is_member(to, "metadata")) {
        compare_children(changes, path, from, to, NULL);
    } else {
        write_change(changes, path, from, to);
    }
}

/* Takes the next member, and the comma after it, off an object that this program wrote. */
static struct slice take_member(struct slice *members) {
    const struct slice text = *members;
    size_t len = 0;
    for (int depth = 0; len < text.len && (text.data[len] != ',' || depth > 0); len++) {
        char c = text.data[len];
        depth += (c == '{' || c == '[') - (c == '}' || c == ']');
        while (c == '"') {
            len += 1 + text_plain_ascii_len(slice_after(text, len + 1));
            if (text.data[len] == '"') break;
            len += text.data[len] == '\\';
        }
    }
    struct slice member = slice_bytes(text.data, len);
    *members = slice_after(*members, MIN(len + 1, members->len));
    return member;
}

/* Takes two objects that have been left open, of which `before` may be empty. Parsing is most of an entry's
 * cost, so the members that are written the same in both are left out first. */
static void compare_texts(struct changes *changes, const struct buffer *before, const struct buffer *after) {
    struct slice rest[2] = {slice_after(buffer_slice(before), MIN(1, before->len)),
                            slice_after(buffer_slice(after), 1)};
    struct buffer differing[2] = {0};
    for (int side = 0; side < 2; side++) json_begin(&differing[side]);
    while (rest[0].len + rest[1].len > 0) {
        struct slice members[2] = {take_member(&rest[0]), take_member(&rest[1])};
        for (int side = 0; side < 2; side++) {
            if (members[side].len > 0 && !slice_equals(members[0], members[1]))
                json_put_raw(&differing[side], NULL, members[side]);
        }
    }
    cJSON *documents[2];
    for (int side = 0; side < 2; side++) {
        json_end_object(&differing[side]);
        documents[side] = must(cJSON_ParseWithLength(differing[side].data, differing[side].len));
        buffer_free(&differing[side]);
    }
    compare_children(changes, NULL, documents[0], documents[1], NULL);
    for (int side = 0; side < 2; side++) cJSON_Delete(documents[side]);
}

/* Frees the two texts, which are as for compare_texts. */
static void write_entry(struct activity *activity, const char *key, const char *action, int64_t version,
                        struct buffer before, struct buffer after) {
    uint8_t random[6];
    crypto_random(random, sizeof random);
    int len = snprintf(activity->id, sizeof activity->id, "%012" PRIx64 "%08" PRIx32,
                       (uint64_t)activity->at_ms & UINT64_C(0xffffffffffff), (uint32_t)version);
    crypto_hex_encode(random, sizeof random, activity->id + len);

    struct buffer *out = &activity->json;
    struct changes changes = {out, 0};
    json_begin(out);
    json_put_string(out, "id", activity->id);
    json_put_time(out, "at", activity->at_ms);
    json_put_string(out, "key", key);
    json_put_string(out, "action", action);
    json_put_string(out, "sale", activity->sale);
    json_put_string(out, "order", activity->order[0] != '\0' ? activity->order : NULL);
    json_put_integer(out, "version", version);
    json_begin_array(out, "changes");
    compare_texts(&changes, &before, &after);
    json_end_array(out);
    json_put_integer(out, "changes_omitted", changes.omitted);
    json_end_object(out);
    buffer_free(&before);
    buffer_free(&after);
}

static struct buffer text_of_sale(const struct sale *sale) {
    struct buffer text = {0};
    if (sale == NULL) return text;
    json_begin(&text);
    sale_write(sale, NULL, &text);
    return text;
}

static struct buffer text_of_order(const struct order *order) {
    struct buffer text = {0};
    json_begin(&text);
    order_write(order, &text);
    return text;
}

void activity_of_sale(struct activity *activity, const char *key, const char *action,
                      const struct sale *before, const struct sale *after) {
    /* A transaction that began earlier may have had the sale's lock later. */
    *activity =
        (struct activity){.at_ms = MAX(after->updated_at_ms, before != NULL ? before->updated_at_ms : 0)};
    memcpy(activity->sale, after->id, sizeof activity->sale);
    write_entry(activity, key, action, after->version, text_of_sale(before), text_of_sale(after));
}

void activity_of_order(struct activity *activity, const char *key, const char *action,
                       const struct order *before, const struct order *after) {
    *activity = (struct activity){.at_ms = after->updated_at_ms};
    memcpy(activity->sale, after->sale, sizeof activity->sale);
    order_id_format(&after->id, activity->order);
    write_entry(activity, key, action, after->version, text_of_order(before), text_of_order(after));
}

bool activity_id_is_valid(const char *id) {
    return strlen(id) == ACTIVITY_ID_SIZE - 1 && id[strspn(id, "0123456789abcdef")] == '\0';
}

bool activity_read(const struct json_object *object, struct activity *activity) {
    const char *id, *order = "";
    if (!json_expect_object(object, NULL) ||
        !json_read_text(object, "id", JSON_REQUIRED, ACTIVITY_ID_SIZE - 1, &id) ||
        !json_read_time(object, "at", JSON_REQUIRED, &activity->at_ms) ||
        !name_read(object, "sale", activity->sale) ||
        !json_read_text(object, "order", JSON_NULLABLE, ORDER_ID_SIZE - 1, &order))
        return false;
    if (!activity_id_is_valid(id)) return json_refuse(object, "id", "is not that of an entry");
    slice_copy(slice_of(id), activity->id, sizeof activity->id);
    slice_copy(slice_of(order), activity->order, sizeof activity->order);
    json_put_node(&activity->json, NULL, object->node);
    return true;
}

void activity_clear(struct activity *activity) {
    buffer_free(&activity->json);
}
