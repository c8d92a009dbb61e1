/* Makes a directory of links that mirrors a CUDA toolkit, with the wrapper as its ptxas.
 * nvcc runs the ptxas beside the path that it was called by, whatever PATH says. */
#ifndef LB_PROGRAMS_WRAP_TOOLKIT_H
#define LB_PROGRAMS_WRAP_TOOLKIT_H

#include "programs/wrap/settings.h"

struct toolkit_request {
    const char *directory, *cuda;
    const char *log;  /* may be NULL */
    const char *self; /* the wrapper */
    const char *rules[MOST_RULES_FILES];
    size_t rules_count;
};

enum exit_status wrap_make_toolkit(const struct toolkit_request *request,
                                   struct reporter *reporter);

#endif
