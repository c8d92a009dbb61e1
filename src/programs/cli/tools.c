#include "programs/cli/tools.h"

#include <stdlib.h>

#include "programs/cli/memory.h"

struct tools tools_new(struct reporter *reporter)
{
    return (struct tools){.reporter = reporter, .output = new_buf()};
}

void tools_free(struct tools *tools)
{
    lbi_buf_free(&tools->output);
    free(tools->failure);
}

static char *run_job(struct tools *tools, struct lb_tool_job *job)
{
    switch (job->tool) {
    case LB_PTXAS:
        return tools_run_ptxas(tools, job);
    case LB_LLVM_DIS:
    case LB_LLVM_AS:
        return tools_run_llvm(tools, job);
    default:
        return string_copy("this program cannot run that tool");
    }
}

void tools_run(void *user, struct lb_tool_job *job)
{
    struct tools *tools = user;

    tools->output.length = 0;
    free(tools->failure);
    tools->failure = run_job(tools, job);
    job->failure = tools->failure;
    if (!job->failure)
        job->output = (struct lb_span){buf_slice(&tools->output).data, tools->output.length};
}
