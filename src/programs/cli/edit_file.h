/* Takes one named file through the library. */
#ifndef LB_PROGRAMS_CLI_EDIT_FILE_H
#define LB_PROGRAMS_CLI_EDIT_FILE_H

#include "programs/cli/report.h"

struct file_job {
    const char *path;
    const char *output_path; /* NULL: in place, or to standard output for "-" */
    const char *ptxas;       /* as in struct tools */
    bool inspect_only;
    struct lb_result result;
};

enum lb_status edit_file(struct file_job *job, struct lb_rules *rules,
                         const struct lb_options *options, struct reporter *reporter);

#endif
