/* Tells what one of the driver's jobs does, and runs it as the driver would. */
#ifndef LB_PROGRAMS_WRAP_CLANG_JOB_H
#define LB_PROGRAMS_WRAP_CLANG_JOB_H

#include "programs/wrap/words.h"

enum job_kind {
    JOB_OTHER,           /* host code, a bundler or a linker */
    JOB_DEVICE_TEXT,     /* reads device code, but generates none: -E, -fsyntax-only, a PCH */
    JOB_DEVICE_CODE,     /* compiles a source or IR for AMDGPU or NVPTX */
    JOB_DEVICE_ASSEMBLY, /* assembles for AMDGPU, or is ptxas */
    JOB_FOREIGN_CODE     /* compiles device code to a form that has no bounds that we know */
};

enum job_kind job_kind_of(const struct strings *job);
/* Whether it is clang -cc1. */
bool job_is_compiler(const struct strings *job);
bool job_is_ptxas(const struct strings *job);
/* Whether the word chooses a form of code as the output of -cc1. */
bool is_code_action(const char *word);
/* Of -cc1, -cc1as and ptxas. */
const char *job_input(const struct strings *job);
/* May be NULL. */
const char *job_output(const struct strings *job);
/* Prints it as -v does. */
void job_print(const struct strings *job);
/* As words_run, with the driver's way of failing: a message where the job has printed none of its
 * own, and status 1 after a signal. */
int job_run(const struct strings *job, struct streams streams, struct reporter *reporter);

#endif
