#include "proto/metadata.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/json/write.h"

#include <stdio.h>
#include <stdlib.h>

static int compare_keys(const void *a, const void *b) {
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

static char *print_sorted(const cJSON **members, size_t count) {
    qsort(members, count, sizeof *members, compare_keys);
    cJSON *sorted = must(cJSON_CreateObject());
    for (size_t i = 0; i < count; i++)
        must(cJSON_AddStringToObject(sorted, members[i]->string, members[i]->valuestring));
    char *text = must(cJSON_PrintUnformatted(sorted));
    cJSON_Delete(sorted);
    return text;
}

bool metadata_read(const struct json_object *object, char **text) {
    char path[64];
    snprintf(path, sizeof path, "%s%smetadata", object->path, object->path[0] != '\0' ? "." : "");
    const struct json_object metadata = {json_member(object, "metadata"), path, object->error};
    if (metadata.node == NULL || cJSON_IsNull(metadata.node)) return true;
    if (!json_expect_object(&metadata, NULL)) return false;

    const cJSON *members[METADATA_MAX_KEYS], *member;
    size_t count = 0, bytes = 0;
    cJSON_ArrayForEach (member, metadata.node) {
        struct slice key = slice_of(member->string);
        if (count == METADATA_MAX_KEYS)
            return json_refuse(object, "metadata", "must have at most %d keys", METADATA_MAX_KEYS);
        if (key.len == 0 || key.len > METADATA_MAX_KEY_BYTES || !text_is_printable(key))
            return json_refuse(object, "metadata",
                               "must have keys of 1 to %d bytes, without control characters",
                               METADATA_MAX_KEY_BYTES);
        if (!cJSON_IsString(member)) return json_refuse(&metadata, member->string, "must be a string");
        bytes += key.len + strlen(member->valuestring);
        members[count++] = member;
    }
    if (bytes > METADATA_MAX_BYTES)
        return json_refuse(object, "metadata", "has %zu bytes in its keys and values, and may have %d", bytes,
                           METADATA_MAX_BYTES);
    if (count > 0) *text = print_sorted(members, count);
    return true;
}

bool metadata_is_readable(struct slice text) {
    struct error ignored;
    cJSON *document = json_parse(text, &ignored);
    bool is_object = cJSON_IsObject(document) && text.data[0] == '{';
    cJSON_Delete(document);
    return is_object;
}

void metadata_write(const char *text, struct buffer *out) {
    json_put_raw(out, "metadata", text != NULL ? slice_of(text) : SLICE("{}"));
}
