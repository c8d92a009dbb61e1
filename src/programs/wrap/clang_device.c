/* A device job goes from source to object, and no IR reaches a file. So it is run as two:
 *
 *     clang -cc1 ... -emit-llvm -disable-llvm-passes -o k.ll -x hip k.hip      the front end
 *     (the rules are applied to k.ll)
 *     clang -cc1 ... -emit-obj -o k.o -x ir - < k.ll                           all the rest
 *
 * Nothing has been optimised when the bounds are written, so they reach callees and fold into the
 * code just as an attribute in the source does. Each part of the compiler still runs only once. */
#include "programs/wrap/clang_device.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/wrap/clang_job.h"
#include "programs/wrap/entries.h"
#include "programs/wrap/unreachable.h"

static void build_front_end(struct strings *command, const struct strings *job, const char *ir)
{
    const char *output = job_output(job);

    for (size_t i = 0; i < job->count; i++) {
        const char *word = job->list[i];
        if (is_code_action(word))
            strings_add(command, "-emit-llvm");
        else
            strings_add(command, word == output ? ir : word);
    }
    strings_add(command, "-disable-llvm-passes");
    /* The order of a value's uses steers the optimiser, and text keeps it only when asked to. */
    strings_add(command, "-emit-llvm-uselists");
}

/* How many words to leave out of the second job, from this one on. */
static size_t words_only_for_front_end(const struct strings *job, const char *word)
{
    static const char *const with_values[] = {"-dependency-file", "-serialize-diagnostic-file",
                                              "-mlink-bitcode-file", NULL};

    if (strcmp(word, "-v") == 0)
        return 1;
    if (is_among(word, with_values))
        return 2;
    /* The device libraries are in the IR, unless they are to be linked after the optimiser too. */
    if (strcmp(word, "-mlink-builtin-bitcode") == 0)
        return has_string(job->list, "-mlink-builtin-bitcode-postopt") ? 0 : 2;
    return 0;
}

/* It reads standard input, so that the name of a temporary file cannot get into the output. */
static void build_back_end(struct strings *command, const struct strings *job)
{
    const char *input = job_input(job);

    for (size_t i = 0; i < job->count;) {
        const size_t skipped = words_only_for_front_end(job, job->list[i]);
        if (skipped > 0) {
            i += skipped;
            continue;
        }
        if (job->list[i] == input)
            strings_add(command, "-");
        else if (job->list[i + 1] == input)
            strings_add(command, "ir");
        else
            strings_add(command, job->list[i]);
        i++;
    }
}

/* One job on its way through both halves. */
struct split {
    struct stand_in *stand_in;
    const struct strings *job;
    const char *ir;
    int messages; /* a file that holds what the halves print */
    bool is_edited;
};

static int run_front_end(const struct split *split)
{
    struct strings command = {0};

    build_front_end(&command, split->job, split->ir);
    const int status =
        job_run(&command, (struct streams){-1, split->messages}, split->stand_in->reporter);
    strings_free(&command);
    return status;
}

/* `option` is added to the job. */
static int run_back_end(const struct split *split, const char *option, int errors)
{
    struct reporter *reporter = split->stand_in->reporter;
    const int input = open(split->ir, O_RDONLY | O_CLOEXEC);
    struct strings command = {0};

    if (input < 0) {
        report_io(reporter, split->ir, "open it");
        return EXIT_TROUBLE;
    }
    build_back_end(&command, split->job);
    strings_add(&command, option);
    const int status = job_run(&command, (struct streams){input, errors}, reporter);
    strings_free(&command);
    close(input);
    return status;
}

/* Returns `status`, unless they cannot be read. */
static int show_messages(const struct split *split, int status)
{
    struct gathered text;
    const bool ok = gathered_from_file(&text, split->messages);

    if (ok)
        (void)fwrite(text.data, 1, text.length, stderr);
    else
        report_io(split->stand_in->reporter, NULL, "read the compiler's messages");
    gathered_free(&text);
    return ok ? status : EXIT_TROUBLE;
}

/* The whole job is run, for its verdict and its messages. If it passes, the failure was a warning
 * that the source turns off, or else it will come again. */
static int retry_after_whole_job(const struct split *split)
{
    struct reporter *reporter = split->stand_in->reporter;
    const char *output = job_output(split->job);
    const char *unused = scratch_name(reporter, "unused");
    struct strings command = {0};

    if (!unused)
        return EXIT_TROUBLE;
    for (char *const *word = split->job->list; *word; word++)
        strings_add(&command, *word == output ? unused : *word);
    const int status = job_run(&command, OUR_STREAMS, reporter);
    strings_free(&command);
    return status != 0 ? status : run_back_end(split, "-w", -1);
}

/* A pipe gives its source only once, and would get the output twice. */
static bool can_run_again(const struct strings *job)
{
    const char *output = job_output(job);

    return path_is_regular_file(job_input(job)) && output && !output_is_descriptor(output);
}

/* The second half has no source. What it says lacks its place, and the pragmas that turn a warning
 * off are gone. So where it says anything, the whole job is run to say it as clang does. */
static int generate_code(const struct split *split)
{
    const struct strings *job = split->job;
    const off_t before = lseek(split->messages, 0, SEEK_CUR);
    /* The front end has named any warning option that it does not know. */
    const int status = run_back_end(split, "-Wno-unknown-warning-option", split->messages);
    const bool has_spoken = lseek(split->messages, 0, SEEK_CUR) != before;

    if (!has_spoken || !can_run_again(job))
        return show_messages(split, status);
    if (!split->is_edited)
        return job_run(job, OUR_STREAMS, split->stand_in->reporter);
    if (status != 0)
        return retry_after_whole_job(split);
    /* Remarks on the code without its bounds would be wrong. */
    return show_messages(split, status);
}

static int edit_ir(struct split *split)
{
    struct stand_in *stand_in = split->stand_in;
    const struct strings *job = split->job;
    /* Under -save-temps the input is a preprocessed file. */
    const char *input = job_input(job);
    const char *main_file = string_after(job->list, "-main-file-name");
    const bool is_named = main_file && !slice_ends(slice_of(input), main_file);
    struct pass pass = {.path = split->ir,
                        .source = is_named ? main_file : input,
                        .member = string_after(job->list, "-target-cpu")};

    const int status = apply_pass(&stand_in->applier, &pass);
    split->is_edited = pass.edits > 0;
    return status;
}

static int run_halves(struct split *split)
{
    int status = run_front_end(split);

    /* An action such as -Xclang -ast-dump wins over the driver's, and writes no output at all. */
    if (status == 0 && job_output(split->job) && access(split->ir, F_OK) != 0)
        return show_messages(split, status);
    if (status == 0)
        status = edit_ir(split);
    return status == 0 ? generate_code(split) : show_messages(split, status);
}

int device_compile(struct stand_in *stand_in, const struct strings *job)
{
    struct split split = {.stand_in = stand_in, .job = job, .messages = -1};
    int status = EXIT_TROUBLE;

    split.ir = scratch_name(stand_in->reporter, "device.ll");
    if (split.ir)
        split.messages = scratch_file(stand_in->reporter);
    if (split.messages >= 0)
        status = run_halves(&split);
    close_if_open(split.messages);
    return status;
}

static int check_ptx_source(struct stand_in *stand_in, const struct strings *job)
{
    struct pass pass = {.path = job_input(job), .vendor = LB_NVIDIA};

    if (!path_is_regular_file(pass.path))
        return apply_refuse(&stand_in->applier, pass.path,
                            "PTX can be checked against the rules only if it comes from "
                            "a regular file");
    return check_needs_no_edit(&stand_in->applier, &pass,
                               "PTX is past code generation; compile its source through the "
                               "wrapper, or edit it with ptx-fix");
}

/* For AMDGPU the object is checked, since the assembler has expanded the macros and found any
 * mistake. */
int device_assemble(struct stand_in *stand_in, const struct strings *job)
{
    const char *output = job_output(job);
    const char *main_file = string_after(job->list, "-main-file-name");
    struct pass pass = {.path = output,
                        .source = main_file ? main_file : job_input(job),
                        .member = string_after(job->list, "-target-cpu")};
    const int status = job_run(job, OUR_STREAMS, stand_in->reporter);

    if (status != 0)
        return status;
    if (job_is_ptxas(job))
        return check_ptx_source(stand_in, job);
    if (!output || !path_is_regular_file(output))
        return apply_refuse(&stand_in->applier, pass.source,
                            "assembly can be checked against the rules only if its "
                            "object goes to a regular file");
    return check_needs_no_edit(&stand_in->applier, &pass,
                               "assembly is past code generation; compile its source through the "
                               "wrapper, or edit it with amdgpu-note-patch");
}
