/* What a program exits with. */
#ifndef LB_PROGRAMS_CLI_STATUS_H
#define LB_PROGRAMS_CLI_STATUS_H

#include "launchbounds.h"

enum exit_status { EXIT_CLEAN = 0, EXIT_FINDING = 1, EXIT_TROUBLE = 2 };

static inline enum exit_status exit_status_of(enum lb_status status)
{
    if (status == LB_OK)
        return EXIT_CLEAN;
    return status == LB_ERR_FINDING ? EXIT_FINDING : EXIT_TROUBLE;
}

static inline enum exit_status exit_worse(enum exit_status a, enum exit_status b)
{
    return a > b ? a : b;
}

#endif
