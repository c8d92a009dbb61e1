/* Reads a command line against a table of options, which also gives --help. */
#ifndef LB_PROGRAMS_CLI_ARGUMENTS_H
#define LB_PROGRAMS_CLI_ARGUMENTS_H

#include "programs/cli/report.h"

struct option_spec {
    int id;                 /* above 0 */
    char letter;            /* or 0 */
    const char *name;       /* or NULL */
    const char *value_name; /* NULL if it takes none */
    const char *help;
};

enum { OPERAND = 0, MOST_OPTIONS = 64 };

struct argument {
    int id;
    const char *value;
};

struct command {
    const char *program;
    const char *synopsis, *summary, *closing;
    struct option_spec options[MOST_OPTIONS];
    size_t option_count;
    /* Says more about an unknown option; may be NULL, and may return NULL. */
    const char *(*hint)(const struct command *command, const char *name);
};

struct arguments {
    struct argument *list;
    size_t count;
    char **after_dashes; /* the words after "--", which are also operands; or NULL */
};

void command_add(struct command *command, const struct option_spec *options, size_t count);
/* The first option with this id, or with this long name; or NULL. */
const struct option_spec *command_option(const struct command *command, int id);
const struct option_spec *command_find(const struct command *command, struct slice name);

enum arguments_outcome {
    ARGUMENTS_READ,
    ARGUMENTS_ANSWERED, /* --help or --version was printed, and the program is done */
    ARGUMENTS_WRONG     /* an error was reported */
};

/* Free `list` whatever the outcome. */
enum arguments_outcome arguments_read(struct arguments *arguments, const struct command *command,
                                      struct reporter *reporter, int argc, char **argv);
void arguments_add(struct arguments *arguments, int id, const char *value);
/* Leaves the words after "--" only in `after_dashes`, for a command that passes them on. */
void arguments_drop_after_dashes(struct arguments *arguments);
size_t arguments_count(const struct arguments *arguments, int id);
bool arguments_has(const struct arguments *arguments, int id);
/* The value of the next argument `id` from *cursor on, or NULL. */
const char *arguments_next(const struct arguments *arguments, int id, size_t *cursor);
/* The value of the first argument `id`, or NULL. */
const char *arguments_first(const struct arguments *arguments, int id);
/* Fails if one of the options `ids` was given twice. */
bool arguments_check_once(const struct arguments *arguments, const struct command *command,
                          struct reporter *reporter, const int *ids, size_t count);
/* Fails if "-" is given twice among the operands and the options `ids`, which name files to read.
 */
bool arguments_check_stdin(const struct arguments *arguments, struct reporter *reporter,
                           const int *ids, size_t count);
/* Fails if standard output goes to a file that an argument `id` names, as with `diff a b >>b`.
 * `role` is what the message calls such a file. Call it before JSON is on, which would send that
 * message into the very file. */
bool arguments_check_stdout(const struct arguments *arguments, struct reporter *reporter, int id,
                            const char *role);

#endif
