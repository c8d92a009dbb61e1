/* The wrapper applies rules inside a build that knows nothing of them. It is run in two ways: by
 * its user, to make a toolkit; and by the build, in the place of a compiler or one of its steps.
 *
 *     toolkit.h     making a toolkit
 *     stand_in.h    what each call by a build has: its settings, its passes, and the stamp
 *     nvcc.h        nvcc's toolkit, and the stand-ins for nvcc, cicc, ptxas and fatbinary
 *     clang.h       the toolkit of clang or hipcc, and its one stand-in */
#ifndef LB_PROGRAMS_WRAP_WRAP_H
#define LB_PROGRAMS_WRAP_WRAP_H

#include <stdbool.h>

#include "programs/cli/entry.h"

int wrap_main(const struct entry *entry, int argc, char **argv);

/* nvcc's steps are links to the program that made the toolkit, so they bring no subcommand. The
 * first function tells such a call by its argv[0], and the second serves it. */
bool wrap_is_called_as_step(const char *name);
int wrap_step_main(const struct entry *entry, int argc, char **argv);

#endif
