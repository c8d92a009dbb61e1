#include "programs/cli/words.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(readability-non-const-parameter): the type shows that it is handed over. */
void words_take(struct words *words, char *word)
{
    if (words->count + 2 > words->capacity) {
        words->capacity = words->capacity > 0 ? 2 * words->capacity : 16;
        words->list = (const char **)must(
            realloc((void *)words->list, words->capacity * sizeof *words->list));
    }
    words->list[words->count++] = word;
    words->list[words->count] = NULL;
}

void words_add(struct words *words, const char *word)
{
    words_take(words, string_copy(word));
}

void words_add_all(struct words *words, const char *const *list)
{
    for (; list && *list; list++)
        words_add(words, *list);
}

void words_split(struct words *words, const char *text, const char *separators)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        const size_t length = strcspn(text, separators);
        words_take(words, string_of(slice_make(text, length)));
        text += length;
    }
}

void words_drop_last(struct words *words)
{
    words->count--;
    free((void *)words->list[words->count]);
    words->list[words->count] = NULL;
}

void words_free(struct words *words)
{
    while (words->count > 0)
        words_drop_last(words);
    free((void *)words->list);
    *words = (struct words){0};
}

const char *kept(char *text)
{
    static struct words all;

    if (text)
        words_take(&all, text);
    return text;
}

const char *kept_text(struct buf *text)
{
    const char *copy = kept(string_of(buf_slice(text)));

    lbi_buf_free(text);
    return copy;
}

bool has_word(const char *const *list, const char *word)
{
    for (; list && *list; list++)
        if (strcmp(*list, word) == 0)
            return true;
    return false;
}

const char *starts_with_any(struct slice text, const char *const *prefixes)
{
    while (*prefixes && !slice_starts(text, *prefixes))
        prefixes++;
    return *prefixes;
}

const char *value_after(const char *const *list, const char *option)
{
    const char *value = NULL;

    for (; list && *list; list++)
        if (strcmp(*list, option) == 0)
            value = list[1];
    return value;
}
