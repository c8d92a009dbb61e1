/* The options of `clang -cc1` that still count once a source has become LLVM IR. */
#ifndef LB_PROGRAMS_CLI_CLANG_OPTIONS_H
#define LB_PROGRAMS_CLI_CLANG_OPTIONS_H

#include "programs/cli/words.h"

/* Those of a job, with blanks between them, as a new string. */
char *clang_options_to_store(const char *const *job);
/* Stored options are as untrusted as any input. Those that are known to touch no file go to `safe`,
 * in the form for the driver. The others go to `unknown`. */
void clang_sort_stored_options(const char *stored, struct words *safe, struct words *unknown);

#endif
