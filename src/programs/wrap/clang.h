/* clang runs its steps by full path, or within its own process, so no step can be replaced. The one
 * stand-in asks the driver for its jobs, and runs them itself. */
#ifndef LB_PROGRAMS_WRAP_CLANG_H
#define LB_PROGRAMS_WRAP_CLANG_H

#include "programs/wrap/toolkit.h"

/* ---- clang_toolkit.c ---- */

bool clang_toolkit_find(struct maker *maker);

/* ---- clang.c ---- */

/* Returns the status to exit with, unless the process becomes the real compiler. */
int stand_in_for_clang(struct stand_in *stand_in);

/* ---- clang_job.c: a job is one command of the driver's, and has at least one word ---- */

enum job_kind {
    JOB_OTHER,           /* host code, a bundler or a linker */
    JOB_DEVICE_TEXT,     /* reads device code, but generates none: -E, -fsyntax-only, a PCH */
    JOB_DEVICE_CODE,     /* compiles a source or IR for AMDGPU or NVPTX */
    JOB_DEVICE_ASSEMBLY, /* assembles for AMDGPU, or is ptxas */
    JOB_FOREIGN_CODE     /* compiles device code to a form that has no bounds that we know */
};

enum job_kind job_kind_of(const char *const *job);
/* Whether it is clang -cc1. */
bool job_is_compiler(const char *const *job);
bool job_is_ptxas(const char *const *job);
/* Whether the word chooses a form of code as the output of -cc1. */
bool is_code_action(const char *word);
/* Of -cc1, -cc1as and ptxas. The output may be NULL. */
const char *job_input(const char *const *job);
const char *job_output(const char *const *job);
/* Prints it as -v does. */
void job_print(const char *const *job);
/* As spawn_run, with the driver's way of failing: a message where the job has printed none of its
 * own, and status 1 after a signal. */
int job_run(struct reporter *reporter, const char *const *job, const int fds[CHILD_DESCRIPTORS]);

/* ---- clang_plan.c: the driver's answer to -### ---- */

struct plan {
    struct words *jobs;
    size_t job_count;
    int status;        /* as the driver would exit before its first job; 0 if it would go on */
    struct buf output; /* its standard output */
    struct buf messages;
    struct buf banner;         /* the lines that only -v shows */
    struct buf fatbin_wrapper; /* see DRIVER_FILE_OPTION */
};

/* `option` goes before the `arguments`; it may be NULL. The jobs' temporary files will be in the
 * scratch directory. Free the plan even after a failure. */
bool plan_read(struct plan *plan, const char *compiler, const char *option,
               const char *const *arguments, struct reporter *reporter);
/* Whether the jobs that were read are all that the compiler would run. */
bool plan_is_understood(const struct plan *plan);
bool plan_has_job(const struct plan *plan, enum job_kind kind);
/* Prints what the driver would have printed before its first job. */
void plan_show_messages(const struct plan *plan, bool is_verbose);
/* To link relocatable device code, the older driver itself writes an assembly file that includes
 * the fat binary. It has removed that file by now, but prints it under this option. Newer versions
 * refuse the option, so it is only for a plan that lacks the file. */
#define DRIVER_FILE_OPTION "-fhip-dump-offload-linker-script"
bool plan_lacks_driver_file(const struct plan *plan);
bool plan_write_driver_file(const struct plan *plan, struct reporter *reporter);
void plan_free(struct plan *plan);

/* ---- clang_device.c: runs the jobs that make device code, with the rules applied ---- */

/* `source` is the user's file, from which an earlier job may have made this one's input. */
int device_compile(struct stand_in *stand_in, const char *const *job, const char *source);
/* Fails if a rule would change one of its kernels. */
int device_assemble(struct stand_in *stand_in, const char *const *job);

#endif
