/* Tells what one of the driver's jobs does, and runs it as the driver would. */
#include "programs/wrap/clang.h"

bool job_is_compiler(const char *const *job)
{
    return job[1] && strcmp(job[1], "-cc1") == 0;
}

static bool is_assembler(const char *const *job)
{
    return job[1] && strcmp(job[1], "-cc1as") == 0;
}

/* Told by its options, since --ptxas-path may give it any name. */
bool job_is_ptxas(const char *const *job)
{
    return has_word(job, "--gpu-name") && value_after(job, "--output-file");
}

bool is_code_action(const char *word)
{
    return has_word(WORDS("-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"), word);
}

/* Such as -emit-cir. A later version may add more, which must not pass for text. */
static bool is_foreign_action(const char *word)
{
    return slice_starts(slice_of(word), "-emit-") &&
           !starts_with_any(slice_of(word), WORDS("-emit-pch", "-emit-module", "-emit-header-",
                                                  "-emit-reduced-module", "-emit-interface-stubs",
                                                  "-emit-llvm-uselists", "-emit-symbol-graph"));
}

enum job_kind job_kind_of(const char *const *job)
{
    const char *triple = value_after(job, "-triple");
    const struct slice target = slice_of(triple ? triple : "");
    const bool is_amdgpu = starts_with_any(target, WORDS("amdgcn", "amdgpu")) != NULL;
    const bool is_known = is_amdgpu || slice_starts(target, "nvptx");
    enum job_kind kind = JOB_DEVICE_TEXT;

    if (is_assembler(job))
        return is_amdgpu ? JOB_DEVICE_ASSEMBLY : JOB_OTHER;
    if (!job_is_compiler(job))
        return job_is_ptxas(job) ? JOB_DEVICE_ASSEMBLY : JOB_OTHER;
    if (!is_known && !starts_with_any(target, WORDS("spir", "r600")) &&
        !has_word(job, "-fcuda-is-device"))
        return JOB_OTHER;
    for (; *job; job++) {
        if (is_code_action(*job))
            return is_known ? JOB_DEVICE_CODE : JOB_FOREIGN_CODE;
        if (is_foreign_action(*job))
            kind = JOB_FOREIGN_CODE;
    }
    return kind;
}

/* The driver puts it after "-x LANGUAGE" for -cc1, after the output for ptxas, and last for
 * -cc1as. */
const char *job_input(const char *const *job)
{
    const char *before = job_is_ptxas(job) ? "--output-file" : "-x";
    const char *input = NULL;

    for (; job[1]; job++)
        if (job[2] && strcmp(job[0], before) == 0)
            input = job[2];
    return input ? input : job[0];
}

const char *job_output(const char *const *job)
{
    return value_after(job, job_is_ptxas(job) ? "--output-file" : "-o");
}

/* CMake reads these lines, for the libraries that a link adds. */
void job_print(const char *const *job)
{
    for (size_t i = 0; job[i]; i++) {
        const char *word = job[i];
        if (i > 0 && !strpbrk(word, " \"\\$")) {
            (void)fprintf(stderr, " %s", word);
            continue;
        }
        (void)fputs(" \"", stderr);
        for (; *word; word++)
            (void)fprintf(stderr, "%s%c", strchr("\"\\$", *word) ? "\\" : "", *word);
        (void)fputc('"', stderr);
    }
    (void)fputc('\n', stderr);
}

int job_run(struct reporter *reporter, const char *const *job, const int fds[CHILD_DESCRIPTORS])
{
    enum { MOST_SIGNALS = 64 };
    const char *name = path_last_name(job[0]);
    const int status = spawn_run(reporter, job, fds);

    if (status > FIRST_SIGNAL_STATUS && status <= FIRST_SIGNAL_STATUS + MOST_SIGNALS) {
        report(reporter, LB_ERROR, "tool", NULL, "%s was killed by signal %d", name,
               status - FIRST_SIGNAL_STATUS);
        return 1;
    }
    if (status > 1 || (status == 1 && !job_is_compiler(job) && !is_assembler(job)))
        report(reporter, LB_ERROR, "tool", NULL, "%s failed with status %d", name, status);
    return status;
}
