#include "programs/cli/json.h"

#include <errno.h>
#include <stdlib.h>

#include "programs/cli/memory.h"

struct record record_new(const char *type)
{
    struct record record = {json_object(), false};
    record_set(&record, record.root, "type", json_text(type));
    return record;
}

json_t *record_set(struct record *record, json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value) != 0)
        record->failed = true;
    return record->failed ? NULL : value;
}

json_t *record_append(struct record *record, json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) != 0)
        record->failed = true;
    return record->failed ? NULL : value;
}

static bool print_object(const json_t *object)
{
    /* ASCII only, so that no control character of any range reaches a terminal. */
    const size_t flags = JSON_COMPACT | JSON_ENSURE_ASCII;
    char usual[4096];
    char *line = usual;

    /* json_dumps can lose part of a line when memory runs out; a buffer of ours cannot. */
    size_t length = json_dumpb(object, usual, sizeof usual, flags);
    if (length > sizeof usual) {
        line = malloc(length);
        if (!line)
            return false;
        length = json_dumpb(object, line, length, flags);
    }
    if (length > 0) {
        (void)fwrite(line, 1, length, stdout);
        (void)putchar('\n');
    }
    if (line != usual)
        free(line);
    return length > 0;
}

bool record_print(struct record *record)
{
    bool ok = !record->failed;

    if (ok)
        ok = print_object(record->root);
    json_decref(record->root);
    return ok;
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    errno = 0;
    json_t *string = json_string(text);
    if (string || errno == ENOMEM)
        return string;
    char *escaped = escaped_copy(text);
    string = escaped ? json_string(escaped) : NULL;
    free(escaped);
    return string;
}

json_t *json_number_if(bool present, uint64_t number)
{
    return present && number <= INT64_MAX ? json_integer((json_int_t)number) : json_null();
}
