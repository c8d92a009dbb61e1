/* Runs the programs that the library asks for through lb_options.run_tool. */
#ifndef LB_PROGRAMS_CLI_TOOLS_H
#define LB_PROGRAMS_CLI_TOOLS_H

#include "programs/cli/report.h"

struct tools {
    struct reporter *reporter;
    const char *ptxas;     /* the user's choice, or NULL for the one on PATH */
    const char *clang;     /* a path beside which LLVM's tools may lie, or NULL */
    bool takes_later_llvm; /* for want of the llvm-dis of the version that wrote the bitcode */
    bool takes_clang;      /* likewise, to read AMDGPU's; for a caller that writes no bitcode */

    bool knows_ptxas_release;
    unsigned ptxas_release;

    /* What the latest job was given. */
    struct buf output;
    char *failure;
};

struct tools tools_new(struct reporter *reporter);
void tools_free(struct tools *tools);
/* For lb_options.run_tool, with a struct tools as its tool_user. */
void tools_run(void *user, struct lb_tool_job *job);

/* Each tool has a function in a file of its own. It fills tools->output, which starts empty, and
 * returns NULL; or else it returns the job's failure, as a new string. */
char *tools_run_ptxas(struct tools *tools, struct lb_tool_job *job);
char *tools_run_llvm(struct tools *tools, struct lb_tool_job *job);

#endif
