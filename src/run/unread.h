/* Findings about the parts of an input that may hold kernels, and could not be read. */
#ifndef LB_RUN_UNREAD_H
#define LB_RUN_UNREAD_H

#include "run/run.h"

/* For a host file whose GPU code cannot be read. `where` continues "its GPU code ". */
void lbi_unread_report_code(struct run *run, const char *where);
/* Fails an edit or a gate that passed over what may hold kernels. `modules` were read, and
 * `unread` members were not. */
void lbi_unread_check(struct run *run, size_t modules, size_t unread);

#endif
