/* Asks clang's driver, with -###, which jobs it would run for a command line. The driver alone
 * knows what its options, response files and configuration files mean, and hipcc passes -### on. */
#ifndef LB_PROGRAMS_WRAP_CLANG_PLAN_H
#define LB_PROGRAMS_WRAP_CLANG_PLAN_H

#include "programs/wrap/clang_job.h"
#include "programs/wrap/gathered.h"

/* It must not move between read and free. */
struct plan {
    struct strings *jobs; /* each has at least one word */
    size_t job_count;
    int status;             /* as the driver would exit before its first job; 0 if it would go on */
    bool has_banner;        /* so it was clang's driver that answered */
    struct gathered output; /* its standard output */
    struct gathered messages;
    struct gathered banner;         /* the lines that only -v shows */
    struct gathered fatbin_wrapper; /* see plan_write_driver_files */
};

/* The jobs' temporary files are to be in `directory`. Free the plan even after a failure. */
bool plan_read(struct plan *plan, const char *compiler, char *const *arguments,
               const char *directory, struct reporter *reporter);
/* Whether the jobs that were read are all that the compiler would run. */
bool plan_is_understood(struct plan *plan);
bool plan_has_job(const struct plan *plan, enum job_kind kind);
/* Prints what the driver would have printed before its first job. */
void plan_show_messages(struct plan *plan, bool is_verbose);
/* To link relocatable device code, the older driver itself writes an assembly file that includes
 * the fat binary. It has removed that file by now, but prints it under this option. Newer versions
 * refuse the option, so it is only for a plan that lacks the file. */
#define DRIVER_FILE_OPTION "-fhip-dump-offload-linker-script"
bool plan_lacks_driver_file(const struct plan *plan);
bool plan_write_driver_files(struct plan *plan, struct reporter *reporter);
void plan_free(struct plan *plan);

#endif
