/* Reads ptxas's command line as ptxas does, to tell its inputs from the values of its options. */
#ifndef LB_PROGRAMS_WRAP_PTXAS_ARGUMENTS_H
#define LB_PROGRAMS_WRAP_PTXAS_ARGUMENTS_H

#include <stdbool.h>

enum ptxas_role {
    PTXAS_INPUT,
    PTXAS_HIDDEN_INPUT, /* PTX may come through it, but not in a file that could be edited */
    PTXAS_OUTPUT,
    PTXAS_ARCH,
    PTXAS_MAXNTID,
    PTXAS_MINNCTAPERSM,
    PTXAS_MAXRREGCOUNT,
    PTXAS_OVERRIDE, /* --override-directive-values */
    PTXAS_OTHER
};

struct ptxas_word {
    enum ptxas_role role;
    const char *word;
    const char *value; /* of an option; empty if it has none */
};

/* `rest` starts as argv + 1. */
struct ptxas_arguments {
    char *const *rest;
};

/* Whether there was another argument. */
bool ptxas_arguments_next(struct ptxas_arguments *arguments, struct ptxas_word *argument);

#endif
