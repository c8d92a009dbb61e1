#include "programs/wrap/clang_job.h"

#include <string.h>

#include "programs/cli/files.h"

bool job_is_compiler(const struct strings *job)
{
    return job->count > 1 && strcmp(job->list[1], "-cc1") == 0;
}

static bool is_assembler(const struct strings *job)
{
    return job->count > 1 && strcmp(job->list[1], "-cc1as") == 0;
}

/* Told by its options, since --ptxas-path may give it any name. */
bool job_is_ptxas(const struct strings *job)
{
    return has_string(job->list, "--gpu-name") && string_after(job->list, "--output-file");
}

bool is_code_action(const char *word)
{
    static const char *const actions[] = {"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc", NULL};
    return is_among(word, actions);
}

static bool generates_code(const struct strings *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (is_code_action(job->list[i]))
            return true;
    return false;
}

/* Such as -emit-cir. A later version may add more, which must not pass for text. */
static bool emits_other_code(const struct strings *job)
{
    static const char *const without_code[] = {"-emit-pch",
                                               "-emit-module",
                                               "-emit-header-",
                                               "-emit-reduced-module",
                                               "-emit-interface-stubs",
                                               "-emit-llvm-uselists",
                                               "-emit-symbol-graph"};

    for (size_t i = 0; i < job->count; i++) {
        const struct slice word = slice_of(job->list[i]);
        bool is_code = slice_starts(word, "-emit-");
        for (size_t j = 0; is_code && j < COUNT_OF(without_code); j++)
            is_code = !slice_starts(word, without_code[j]);
        if (is_code)
            return true;
    }
    return false;
}

enum job_kind job_kind_of(const struct strings *job)
{
    const char *triple = string_after(job->list, "-triple");
    const struct slice target = slice_of(triple ? triple : "");
    const bool is_amdgpu = slice_starts(target, "amdgcn") || slice_starts(target, "amdgpu");
    const bool is_known = is_amdgpu || slice_starts(target, "nvptx");

    if (is_assembler(job))
        return is_amdgpu ? JOB_DEVICE_ASSEMBLY : JOB_OTHER;
    if (!job_is_compiler(job))
        return job_is_ptxas(job) ? JOB_DEVICE_ASSEMBLY : JOB_OTHER;
    const bool is_device = is_known || slice_starts(target, "spir") ||
                           slice_starts(target, "r600") ||
                           has_string(job->list, "-fcuda-is-device");
    if (!is_device)
        return JOB_OTHER;
    if (!generates_code(job))
        return emits_other_code(job) ? JOB_FOREIGN_CODE : JOB_DEVICE_TEXT;
    return is_known ? JOB_DEVICE_CODE : JOB_FOREIGN_CODE;
}

/* The driver puts it after "-x LANGUAGE" for -cc1, after the output for ptxas, and last for
 * -cc1as. */
const char *job_input(const struct strings *job)
{
    const char *before = job_is_ptxas(job) ? "--output-file" : "-x";
    const char *input = job->list[job->count - 1];

    for (size_t i = 0; i + 2 < job->count; i++)
        if (strcmp(job->list[i], before) == 0)
            input = job->list[i + 2];
    return input;
}

const char *job_output(const struct strings *job)
{
    return string_after(job->list, job_is_ptxas(job) ? "--output-file" : "-o");
}

/* CMake reads these lines, for the libraries that a link adds. */
void job_print(const struct strings *job)
{
    for (size_t i = 0; i < job->count; i++) {
        const char *word = job->list[i];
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

int job_run(const struct strings *job, struct streams streams, struct reporter *reporter)
{
    const int status = strings_run(job, streams, reporter);

    if (status == 0 || job->is_out_of_memory)
        return status;
    const char *name = path_last_name(job->list[0]);
    if (status > FIRST_SIGNAL_STATUS && status <= LAST_SIGNAL_STATUS) {
        report(reporter, LB_ERROR, "tool", NULL, "%s was killed by signal %d", name,
               status - FIRST_SIGNAL_STATUS);
        return 1;
    }
    if (status != 1 || !(job_is_compiler(job) || is_assembler(job)))
        report(reporter, LB_ERROR, "tool", NULL, "%s failed with status %d", name, status);
    return status;
}
