/* The options of ptxas, and a reader of its command line. */
#ifndef LB_PROGRAMS_CLI_PTXAS_OPTIONS_H
#define LB_PROGRAMS_CLI_PTXAS_OPTIONS_H

#include "programs/cli/words.h"

enum ptxas_flag {
    PTXAS_TAKES_VALUE = 1,
    /* An option with one of these two touches no file, so it is safe to take from an input. */
    PTXAS_AFFECTS_CODE = 2,
    PTXAS_AFFECTS_MESSAGES = 4,
    PTXAS_BRINGS_INPUT = 8, /* PTX may come through it */
    PTXAS_IS_INPUT = 16     /* no option at all */
};

struct ptxas_argument {
    const char *const *words; /* as they were given */
    size_t word_count;        /* 1 or 2 */
    const char *name;         /* the long one; empty for an input and for an unknown option */
    const char *value;        /* empty if there is none */
    unsigned flags;
};

/* Takes the next argument from *rest, a list without the program's name. False at its end. */
bool ptxas_next_argument(const char *const **rest, struct ptxas_argument *argument);
/* The last value of the option with this long name, as ptxas takes it. Empty if the option has no
 * value, and NULL if it is not there. */
const char *ptxas_option_value(const char *const *list, const char *name);
/* Sorts the options that a fatbin stores, which are as untrusted as any input. Those that are safe
 * and affect the code go to `safe`. The words of those not known to be safe go to `unknown`. */
void ptxas_sort_stored_options(const char *stored, struct words *safe, struct words *unknown);

#endif
