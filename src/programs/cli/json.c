#include "programs/cli/json.h"

#include <stdio.h>
#include <stdlib.h>

#include "programs/cli/memory.h"

static void *allocate_for_jansson(size_t size)
{
    return must(malloc(size));
}

void json_start(void)
{
    json_set_alloc_funcs(allocate_for_jansson, free);
}

json_t *record_new(const char *type)
{
    json_start();
    json_t *record = json_object();
    record_set(record, "type", json_text(type));
    return record;
}

json_t *record_set(json_t *object, const char *key, json_t *value)
{
    (void)json_object_set_new_nocheck(object, key, value);
    return value;
}

json_t *record_append(json_t *array, json_t *value)
{
    (void)json_array_append_new(array, value);
    return value;
}

void record_print(json_t *record)
{
    /* ASCII only, so that no control character of any range reaches a terminal. */
    const size_t flags = JSON_COMPACT | JSON_ENSURE_ASCII;
    char usual[4096];
    const size_t length = json_dumpb(record, usual, sizeof usual, flags);

    if (length <= sizeof usual)
        (void)fwrite(usual, 1, length, stdout);
    else
        (void)json_dumpf(record, stdout, flags);
    (void)putchar('\n');
    json_decref(record);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    char *escaped = escaped_copy(text);
    string = json_string(escaped);
    free(escaped);
    return string;
}

json_t *json_number_if(bool present, uint64_t number)
{
    return present && number <= INT64_MAX ? json_integer((json_int_t)number) : json_null();
}
