/* What a program adds to a message of the library: its own option or command for the remedy. */
#ifndef LB_PROGRAMS_CLI_ADVICE_H
#define LB_PROGRAMS_CLI_ADVICE_H

#include "base/remedy.h"
#include "launchbounds.h"

/* A table of these ends with a row of NULLs. */
struct advice {
    const char *remedy;
    const char *text;          /* continues the message */
    const char *after_subject; /* unless NULL, the remedy's subject and then this follow `text` */
};

/* The message with the advice of `table`, which may be NULL. The result may lie in `buffer`. */
const char *advice_add(const struct advice *table, const struct lb_diag *diag, char *buffer,
                       size_t capacity);

#endif
