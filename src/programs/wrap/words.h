/* A command line: builds it, searches it and runs it. No shell is involved. */
#ifndef LB_PROGRAMS_WRAP_WORDS_H
#define LB_PROGRAMS_WRAP_WORDS_H

#include "programs/cli/spawn.h"

/* Starts zeroed, and owns its words. A failure to grow is remembered until the command is run. */
struct strings {
    char **list; /* ends with NULL, once a word has been added */
    size_t count, capacity;
    bool is_out_of_memory;
};

void strings_add(struct strings *words, const char *word);
/* Takes over `word`, which is a new string, or NULL if there was no memory for one. */
void strings_take(struct strings *words, char *word);
void strings_add_all(struct strings *words, char *const *list);
void strings_free(struct strings *words);

/* Each `list` ends with NULL. */
bool is_among(const char *word, const char *const *list);
bool has_string(char *const *list, const char *word);
/* The word after the last `option`, or NULL. */
const char *string_after(char *const *list, const char *option);

/* Descriptors for a child's standard input and error, where -1 is ours. */
struct streams {
    int input, errors;
};

#define OUR_STREAMS ((struct streams){-1, -1})

/* Runs the command and waits for it. Returns its exit status, or as a shell does, 128 plus the
 * number of the signal that ended it. A failure to run it is reported, and gives EXIT_TROUBLE. */
int strings_run(const struct strings *words, struct streams streams, struct reporter *reporter);
/* Replaces this process with the program `path`. Returns only after reporting a failure. */
int strings_become(const struct strings *words, const char *path, struct reporter *reporter);
/* The same two, for the program `path` with the arguments of `argv`. */
int run_with_arguments(const char *path, char *const *argv, struct reporter *reporter);
int become_with_arguments(const char *path, char *const *argv, struct reporter *reporter);

enum { LAST_SIGNAL_STATUS = 192 };

#endif
