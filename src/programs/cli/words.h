/* A list of strings, such as a command line. */
#ifndef LB_PROGRAMS_CLI_WORDS_H
#define LB_PROGRAMS_CLI_WORDS_H

#include "programs/cli/memory.h"

/* Starts zeroed, and owns its words. */
struct words {
    const char **list; /* ends with NULL; is itself NULL until a word is added */
    size_t count, capacity;
};

/* Each `list` below ends with NULL, and may be NULL. This makes one in place. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

void words_add(struct words *words, const char *word);
/* Takes over `word`, which is a new string. */
void words_take(struct words *words, char *word);
#define words_printf(words, ...) words_take((words), string_printf(__VA_ARGS__))
void words_add_all(struct words *words, const char *const *list);
/* Adds the parts of `text` between any of the `separators`, except for empty ones. */
void words_split(struct words *words, const char *text, const char *separators);
void words_drop_last(struct words *words);
void words_free(struct words *words);

/* Takes over a new string, which then lasts until the program ends; NULL stays NULL. This is for
 * the few paths that a run needs, and not for what grows with its input. */
const char *kept(char *text);
/* The same for the contents of a buffer, which is left empty. */
const char *kept_text(struct buf *text);

bool has_word(const char *const *list, const char *word);
/* The first of `prefixes` that `text` starts with, or NULL. */
const char *starts_with_any(struct slice text, const char *const *prefixes);
/* The word after the last `option`, or NULL. */
const char *value_after(const char *const *list, const char *option);

#endif
