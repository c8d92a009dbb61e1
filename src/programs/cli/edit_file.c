#include "programs/cli/edit_file.h"

#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/output.h"

static bool is_in_place(const struct file_job *job)
{
    return !job->inspect_only && !job->output_path && strcmp(job->path, "-") != 0;
}

static bool check_can_edit_in_place(const struct input *input, struct reporter *reporter)
{
    /* Reading a directory fails, with the better message. */
    if (S_ISDIR(input->status.st_mode))
        return true;
    if (input->is_whole_file && !path_names_descriptor(input->name))
        return true;
    report(reporter, LB_ERROR, "io", input->name,
           "only a regular file, by its own name, can be edited in place; use -o");
    return false;
}

static enum lb_status process(struct file_job *job, struct input *input, struct lb_rules *rules,
                              const struct lb_options *options, struct reporter *reporter)
{
    struct output output = {.path = job->output_path ? job->output_path : job->path,
                            .source = input,
                            .only_if_changed = is_in_place(job)};
    const struct lb_input from = input_for_library(input);
    const struct lb_output to = output_for_library(&output);
    enum lb_status status =
        lb_process(rules, &from, job->inspect_only ? NULL : &to, options, &job->result);

    /* A warning that could not be shown fails the run, so nothing may be replaced. */
    if (status == LB_OK && reporter->lost_output)
        status = LB_ERR_MEMORY;
    const bool has_result = is_in_place(job) ? job->result.edits > 0 : !job->inspect_only;
    if (status == LB_OK && has_result)
        status = output_commit(&output, reporter) ? LB_OK : LB_ERR_IO;
    output_close(&output);
    return status;
}

enum lb_status edit_file(struct file_job *job, struct lb_rules *rules,
                         const struct lb_options *options, struct reporter *reporter)
{
    struct input input;
    enum lb_status status = LB_ERR_IO;

    job->result = (struct lb_result){.size = sizeof job->result};
    bool ok = input_open(&input, reporter, job->path, is_in_place(job));
    if (ok && is_in_place(job))
        ok = check_can_edit_in_place(&input, reporter);
    if (ok)
        status = process(job, &input, rules, options, reporter);
    input_close(&input);
    return status;
}
