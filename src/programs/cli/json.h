/* Builds one line of JSON. */
#ifndef LB_PROGRAMS_CLI_JSON_H
#define LB_PROGRAMS_CLI_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* From here on, jansson allocates as memory.h does. record_new calls it. */
void json_start(void);

json_t *record_new(const char *type);
/* Each takes over `value`, and returns it to be filled. */
json_t *record_set(json_t *object, const char *key, json_t *value);
json_t *record_append(json_t *array, json_t *value);
/* Prints to standard output, and frees the record. */
void record_print(json_t *record);

/* null for NULL. Text that is not UTF-8 gets \xNN escapes. */
json_t *json_text(const char *text);
/* null unless `present`. */
json_t *json_number_if(bool present, uint64_t number);

static inline json_t *json_count(uint64_t number)
{
    return json_number_if(true, number);
}

#endif
