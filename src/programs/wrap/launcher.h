/* `launchbounds wrap ... -- COMPILER ARGUMENT...`, and what it does under --keep. */
#ifndef LB_PROGRAMS_WRAP_LAUNCHER_H
#define LB_PROGRAMS_WRAP_LAUNCHER_H

#include "programs/wrap/toolkit.h"

/* ---- launcher.c ---- */

/* `request` has all but its directory and its compiler. `keep` may be NULL. Returns the status to
 * exit with, unless the process becomes the compiler's stand-in. */
int launcher_run(struct toolkit_request *request, const char *keep, const char *const *command,
                 struct reporter *reporter);

/* ---- keep.c ---- */

/* Runs a toolkit's compiler, and saves in `directory` the modules that its steps have set aside. */
int keep_compile(const char *directory, const char *const *command, enum toolkit_kind kind,
                 struct reporter *reporter);

#endif
