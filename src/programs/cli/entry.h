/* A way into a job: a subcommand of launchbounds, or a program that fixes the vendor. */
#ifndef LB_PROGRAMS_CLI_ENTRY_H
#define LB_PROGRAMS_CLI_ENTRY_H

#include "launchbounds.h"

struct entry {
    const char *name;      /* as typed, such as "launchbounds tune" or "ptx-tune" */
    enum lb_vendor vendor; /* LB_ANY_VENDOR where the input tells */
    /* Its arguments start at argv[1]. Returns the status to exit with. */
    int (*job)(const struct entry *entry, int argc, char **argv);
};

/* All that a main function does. */
int entry_run(const struct entry *entry, int argc, char **argv);

#endif
