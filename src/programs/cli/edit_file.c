#include "programs/cli/edit_file.h"

#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/output.h"

enum lb_status edit_file(struct file_job *job, struct lb_rules *rules,
                         const struct lb_options *options, struct reporter *reporter)
{
    const bool in_place = !job->inspect_only && !job->output_path && strcmp(job->path, "-") != 0;
    struct input input;
    struct output output = {.path = job->output_path ? job->output_path : job->path,
                            .source = &input,
                            .only_if_changed = in_place};
    enum lb_status status = LB_ERR_IO;

    job->result = (struct lb_result){.size = sizeof job->result};
    const bool opened = input_open(&input, reporter, job->path, in_place);
    if (opened && in_place && (!input.is_whole_file || path_names_descriptor(job->path)) &&
        !S_ISDIR(input.status.st_mode)) {
        report(reporter, LB_ERROR, "io", job->path,
               "only a regular file, by its own name, can be edited in place; use -o");
    } else if (opened) {
        const struct lb_input from = input_for_library(&input);
        const struct lb_output to = output_for_library(&output);
        status = lb_process(rules, &from, job->inspect_only ? NULL : &to, options, &job->result);
        /* A warning that could not be shown fails the run, so nothing may be replaced. */
        if (status == LB_OK && reporter->lost_output)
            status = LB_ERR_MEMORY;
        if (status == LB_OK && !job->inspect_only && (!in_place || job->result.edits > 0) &&
            !output_commit(&output, reporter))
            status = LB_ERR_IO;
    }
    output_close(&output);
    input_close(&input);
    return status;
}
