/* The wrapper applies rules inside a build that knows nothing of them. It is run in three ways: by
 * its user, to make a toolkit; by the build, in the place of a compiler or one of its steps; and as
 * a launcher, which does the first and then leads to the second.
 *
 *     toolkit.h     making a toolkit
 *     launcher.h    the launcher, and --keep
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
/* With `sccache launchbounds wrap ...`, sccache first calls the command with no subcommand. Returns
 * whether this was that call. */
bool wrap_answers_cache(char **argv);

#endif
