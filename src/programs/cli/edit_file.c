#include "programs/cli/edit_file.h"

#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/cli/tools.h"

static bool is_in_place(const struct file_job *job)
{
    return !job->inspect_only && !job->output_path && strcmp(job->path, "-") != 0;
}

static const char *output_path_of(const struct file_job *job)
{
    return job->output_path ? job->output_path : job->path;
}

/* An output that names the input is an edit in place, and needs the same care. */
static bool replaces_input(const struct file_job *job)
{
    if (!job->output_path)
        return is_in_place(job);
    if (output_is_descriptor(job->output_path) || access(job->output_path, F_OK) != 0)
        return false;
    /* What is left of a file that someone has begun to read is not that file. */
    if (strcmp(job->path, "-") == 0 && lseek(STDIN_FILENO, 0, SEEK_CUR) != 0)
        return false;
    return output_path_hits(job->output_path, job->path);
}

static bool writes_to_a_file(const struct file_job *job)
{
    const char *path = output_path_of(job);
    struct stat status;

    if (job->inspect_only)
        return false;
    if (strcmp(path, "-") == 0)
        return fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode);
    return stat(path, &status) != 0 || S_ISREG(status.st_mode);
}

static bool check_can_edit_in_place(const struct input *input)
{
    /* Reading a directory fails, with the better message. */
    if (S_ISDIR(input->status.st_mode))
        return true;
    if (input->is_whole_file && !path_names_descriptor(input->name))
        return true;
    report(input->reporter, LB_ERROR, "io", input->name,
           "only a regular file, by its own name, can be edited in place; use -o");
    return false;
}

static bool open_input(const struct file_job *job, struct input *input, struct reporter *reporter,
                       bool is_replaced)
{
    const char *path = job->path;

    /* The lock follows a name from each file to the next, and standard input has none. */
    if (is_replaced && strcmp(path, "-") == 0)
        path = job->output_path;
    if (!input_open(input, reporter, path, is_replaced))
        return false;
    if (!input->is_whole_file)
        input->is_kept = writes_to_a_file(job);
    if (is_in_place(job))
        return check_can_edit_in_place(input);
    return true;
}

static enum lb_status process(struct file_job *job, struct input *input, struct output *output,
                              struct lb_rules *rules, const struct lb_options *options)
{
    const struct lb_input from = input_for_library(input);
    const struct lb_output to = output_for_library(output);
    struct tools tools = tools_new(input->reporter);
    struct lb_options with_tools = *options;

    tools.ptxas = job->ptxas;
    with_tools.run_tool = tools_run;
    with_tools.tool_user = &tools;
    enum lb_status status =
        lb_process(rules, &from, job->inspect_only ? NULL : &to, &with_tools, &job->result);
    tools_free(&tools);
    /* A failed write of the library's last words has left a cause that nobody asked for. */
    report_forget_io_cause(input->reporter);
    status = input_confirm(input, status);
    if (status != LB_OK)
        return status;
    if (job->inspect_only || (is_in_place(job) && job->result.edits == 0))
        return LB_OK;
    return output_commit(output) ? LB_OK : LB_ERR_IO;
}

enum lb_status edit_file(struct file_job *job, struct lb_rules *rules,
                         const struct lb_options *options, struct reporter *reporter)
{
    struct input input;
    struct output output = {.reporter = reporter,
                            .path = output_path_of(job),
                            .source = &input,
                            .replaces_source = replaces_input(job),
                            .only_if_changed = is_in_place(job)};
    enum lb_status status = LB_ERR_IO;

    job->result = (struct lb_result){.size = sizeof job->result};
    if (open_input(job, &input, reporter, output.replaces_source))
        status = process(job, &input, &output, rules, options);
    output_close(&output);
    input_close(&input);
    return status;
}
