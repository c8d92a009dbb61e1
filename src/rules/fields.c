#include "rules/fields.h"

#include <stdio.h>

#include "base/text.h"
#include "base/typo.h"

size_t lbi_field_find(const struct node *key, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (lbi_is_spelling_of(key->text, slice_of(names[i])))
            return i;
    return NO_INDEX;
}

bool lbi_field_take(struct rules_file *file, const struct node *key, const struct node **slot)
{
    const char *advice = "";

    if (!*slot) {
        *slot = key;
        return true;
    }
    if (lbi_is_one_of(key->text, "kernel symbol"))
        advice = "; start each rule with '- '";
    else if (slice_is(key->text, "block"))
        advice = "; start each launch with '- '";
    lbi_diag_begin(file->ctx, AS_FATAL, DIAG_SYNTAX, file_place(file, key),
                   "'%.*s' is given twice%s", SLICE_ARGS(key->text), advice);
    lbi_diag_note(file->ctx, file_place(file, *slot), "it is first given here");
    return diag_end_false(file->ctx);
}

/* In {max_threads: 1,024}, YAML sees the value 1 and then the key 024. */
static bool continues_number(const struct node *previous, const struct node *key)
{
    char both[32];

    if (!previous || node_value(previous)->end + 1 != key->start)
        return false;
    (void)snprintf(both, sizeof both, "%.*s,%.*s", SLICE_ARGS(node_value(previous)->text),
                   SLICE_ARGS(key->text));
    return lbi_has_digit_groups(slice_of(both), false);
}

bool lbi_field_fail_unknown(struct rules_file *file, const struct node *map,
                            const struct node *previous, const struct node *key, const char *advice)
{
    const struct lb_location at = file_place(file, key);
    const struct node *value = node_value(key);

    if (slice_is(key->text, "<<"))
        return lbi_document_fail_on_merge(file->ctx, at);
    lbi_diag_begin(file->ctx, AS_FATAL, DIAG_UNKNOWN_KEY, at, "unknown key '%.*s'%s",
                   SLICE_ARGS(key->text), advice);
    if (slice_find(key->text, 0, ':') < key->text.length && !is_digit(key->text.data[0]))
        lbi_diag_note(file->ctx, at, "put a space after the colon");
    else if (map->flow && continues_number(previous, key))
        lbi_diag_note(file->ctx, at,
                      "inside { }, a comma ends a value: write a number without a thousands "
                      "separator, and a size in quotes");
    else if (map->flow && value->kind == NODE_SCALAR && value->text.length == 0)
        lbi_diag_note(file->ctx, at,
                      "inside { }, a comma ends a value: put a pattern or size that holds one in "
                      "quotes");
    return diag_end_false(file->ctx);
}

static bool append_scalar(struct rules_file *file, const struct node *key, const struct node *item)
{
    if (item->kind != NODE_SCALAR)
        return diag_fail(file->ctx, DIAG_INVALID_VALUE, file_place(file, item),
                         "'%.*s' takes a value or a list of values", SLICE_ARGS(key->text));
    return lbi_buf_append_slice(&file->joined, item->text);
}

bool lbi_field_join(struct rules_file *file, const struct node *key, struct slice *text)
{
    const struct node *value = node_value(key);

    file->joined.length = 0;
    if (value->kind == NODE_LIST) {
        for (const struct node *item = node_first(value); item; item = node_next(item)) {
            if (item != node_first(value))
                lbi_buf_append_text(&file->joined, ",");
            if (!append_scalar(file, key, item))
                return false;
        }
    } else {
        append_scalar(file, key, value);
    }
    *text = buf_slice(&file->joined);
    return ctx_can_go_on(file->ctx);
}

bool lbi_field_read_number(struct rules_file *file, const struct node *key,
                           struct number_range range, uint64_t *value)
{
    struct slice text;

    if (!key)
        return true;
    if (!lbi_field_join(file, key, &text))
        return false;
    return lbi_number_parse(file->ctx, file_place(file, node_value(key)),
                            (const char *)key->text.data, text, range, value);
}

bool lbi_is_one_of(struct slice word, const char *words)
{
    struct slice candidate;

    for (struct slice rest = slice_of(words); lbi_text_next_item(&rest, ' ', &candidate);) {
        size_t same = 0;
        while (same < word.length && to_lower(word.data[same]) == slice_at(candidate, same))
            same++;
        if (same == word.length && same == candidate.length)
            return true;
    }
    return false;
}

bool lbi_field_read_choice(struct rules_file *file, const struct node *key, const char *yes,
                           const char *no, bool *answer)
{
    if (!key)
        return true;
    const struct node *value = node_value(key);
    *answer = lbi_is_one_of(value->text, yes);
    if (*answer || lbi_is_one_of(value->text, no))
        return true;
    return diag_fail(file->ctx, DIAG_INVALID_VALUE, file_place(file, value),
                     "'%.*s' takes %.*s or %.*s", SLICE_ARGS(key->text), (int)strcspn(yes, " "),
                     yes, (int)strcspn(no, " "), no);
}
