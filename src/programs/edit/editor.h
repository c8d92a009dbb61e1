/* The editor, which has six ways in. A subcommand is the editor with some options implied, and
 * with only those on offer that make sense beside them. */
#ifndef LB_PROGRAMS_EDIT_EDITOR_H
#define LB_PROGRAMS_EDIT_EDITOR_H

#include "programs/cli/arguments.h"

enum way { WAY_PTX_FIX, WAY_NOTE_PATCH, WAY_EDIT, WAY_CHECK, WAY_AUDIT, WAY_LIST, WAY_COUNT };

enum editor_option {
    OPTION_OUTPUT = 1,
    OPTION_KERNEL,
    OPTION_SYCL_ORDER,
    OPTION_IF_UNSET,
    OPTION_FORCE,
    OPTION_CHECK,
    OPTION_LIST,
    OPTION_JSON,
    OPTION_VERBOSE,
    OPTION_QUIET,
    OPTION_WARNING,
    OPTION_ARCH,
    OPTION_RESOURCES,
    OPTION_SORT,
    OPTION_AUDIT,
    OPTION_BASELINE,
    OPTION_STRIP,
    OPTION_RULES,
    OPTION_FROM_IR,
    OPTION_LAUNCH_BOUNDS,
    OPTION_CLAMP,
    OPTION_TARGET,
    OPTION_PTXAS,
    OPTION_SET /* plus an enum lb_key, so it stays the last */
};

#define OPTION_FOR_KEY(key) (OPTION_SET + (int)(key))

/* In editor_help.c. */
void editor_describe(enum way way, struct command *command);
const struct advice *editor_advice(enum lb_vendor vendor);

/* In editor_request.c. */
bool editor_asks_for_edits(const struct arguments *arguments);
enum exit_status editor_build_request(const struct arguments *arguments, enum lb_vendor vendor,
                                      struct lb_ctx *ctx, struct lb_rules *rules,
                                      struct reporter *reporter);

/* In editor_usage.c. */
bool editor_writes_files(const struct arguments *arguments);
/* Also sets the reporter to --json and --quiet, as soon as that is safe. */
bool editor_check_usage(const struct arguments *arguments, const struct command *command,
                        struct reporter *reporter);

#endif
