/* What ptxas-wrap and hip-wrap have in common as programs. Each is called in one of two ways: by
 * its user, to make a toolkit; or by a build, in the place of a compiler or one of its steps. */
#ifndef LB_PROGRAMS_WRAP_WRAPPER_H
#define LB_PROGRAMS_WRAP_WRAPPER_H

#include "programs/cli/arguments.h"
#include "programs/cli/scratch.h"
#include "programs/wrap/apply.h"
#include "programs/wrap/toolkit.h"
#include "programs/wrap/words.h"

/* Set for the real tool. If a wrapper sees it, what was taken for that tool has led back. */
#define GUARD_VARIABLE "LAUNCHBOUNDS_WRAPPING"

/* One call by a build. */
struct stand_in {
    char *const *argv;
    const char *self; /* the path that it was called by */
    bool is_compiler; /* it was called as the toolkit's nvcc, clang or hipcc */
    struct reporter *reporter;
    struct wrap_settings settings;
    struct applier applier;
};

enum { OPTION_MAKE_TOOLKIT = 1, OPTION_SOURCE, OPTION_RULES, OPTION_LOG };

/* One vendor's part. */
struct back_end {
    const char *program, *synopsis, *summary, *closing;
    const char *toolkit_usage; /* the options that --make-toolkit needs */
    struct option_spec toolkit_option, source_option;
    struct wrapped_tool tool;
    const struct toolkit_steps *toolkit_steps;
    /* Whether a call that does not come through a toolkit's compiler is a build's all the same. */
    bool (*is_called_by_build)(const struct command *command, char *const *argv);
    /* Returns the status to exit with. */
    int (*stand_in)(struct stand_in *stand_in);
};

int wrapper_main(const struct back_end *back_end, int argc, char **argv);

#endif
