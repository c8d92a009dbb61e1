/* For code that the wrapper cannot edit, such as LTO IR and assembly. A rule that would change it
 * is lost, and that must not pass in silence. */
#ifndef LB_PROGRAMS_WRAP_UNREACHABLE_H
#define LB_PROGRAMS_WRAP_UNREACHABLE_H

#include "programs/wrap/apply.h"

/* Reads the file of `pass`, which shows that code's kernels, and reports an error for each that a
 * rule would change. `why` ends that error. Returns 0 to go on, or else the status to exit with. */
int check_needs_no_edit(struct applier *applier, struct pass *pass, const char *why);

#endif
