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
#include <sys/stat.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/wrap/clang_job.h"

static void build_front_end(struct words *command, const struct words *job, const char *ir)
{
    const char *output = job_output(job);

    for (size_t i = 0; i < job->count; i++) {
        const char *word = job->list[i];
        if (is_code_action(word))
            words_add(command, "-emit-llvm");
        else
            words_add(command, word == output ? ir : word);
    }
    words_add(command, "-disable-llvm-passes");
    /* The order of a value's uses steers the optimiser, and text keeps it only when asked to. */
    words_add(command, "-emit-llvm-uselists");
}

/* How many words to leave out of the second job, from this one on. */
static size_t words_only_for_front_end(const struct words *job, const char *word)
{
    static const char *const with_values[] = {"-dependency-file", "-serialize-diagnostic-file",
                                              "-mlink-bitcode-file", NULL};

    if (strcmp(word, "-v") == 0)
        return 1;
    if (is_among(word, with_values))
        return 2;
    /* The device libraries are in the IR, unless they are to be linked after the optimiser too. */
    if (strcmp(word, "-mlink-builtin-bitcode") == 0)
        return has_word(job->list, "-mlink-builtin-bitcode-postopt") ? 0 : 2;
    return 0;
}

/* It reads standard input, so that the name of a temporary file cannot get into the output. */
static void build_back_end(struct words *command, const struct words *job)
{
    const char *input = job_input(job);

    for (size_t i = 0; i < job->count;) {
        const size_t skipped = words_only_for_front_end(job, job->list[i]);
        if (skipped > 0) {
            i += skipped;
            continue;
        }
        if (job->list[i] == input)
            words_add(command, "-");
        else if (job->list[i + 1] == input)
            words_add(command, "ir");
        else
            words_add(command, job->list[i]);
        i++;
    }
    /* The front end has said so. */
    words_add(command, "-Wno-unknown-warning-option");
}

static int run_front_end(struct stand_in *stand_in, const struct words *job, const char *ir)
{
    struct words command = {0};

    build_front_end(&command, job, ir);
    const int status = job_run(&command, OUR_STREAMS, stand_in->reporter);
    words_free(&command);
    return status;
}

static int run_back_end(struct stand_in *stand_in, const struct words *job, const char *ir,
                        int errors)
{
    const int input = open(ir, O_RDONLY | O_CLOEXEC);
    struct words command = {0};

    if (input < 0) {
        report_io(stand_in->reporter, ir, "open it");
        return EXIT_TROUBLE;
    }
    build_back_end(&command, job);
    const int status = job_run(&command, (struct streams){input, errors}, stand_in->reporter);
    words_free(&command);
    close(input);
    return status;
}

/* An error that is found in IR, such as one in inline assembly, has lost its place in the source.
 * If the whole job fails too, that says it as clang does. Its output goes to `unused`. */
static bool fails_as_one_job(struct stand_in *stand_in, const struct words *job, const char *unused)
{
    const char *output = job_output(job);
    struct words command = {0};

    if (strcmp(job_input(job), "-") == 0)
        return false;
    for (size_t i = 0; i < job->count; i++)
        words_add(&command, job->list[i] == output ? unused : job->list[i]);
    /* The front end has shown its warnings. */
    words_add(&command, "-w");
    const int status = words_run(&command, OUR_STREAMS, stand_in->reporter);
    words_free(&command);
    return status != 0;
}

static bool show_file(int fd, struct reporter *reporter)
{
    struct gathered text;
    const bool ok = gathered_from_file(&text, fd);

    if (ok)
        (void)fwrite(text.data, 1, text.length, stderr);
    else
        report_io(reporter, NULL, "read the compiler's messages");
    gathered_free(&text);
    return ok;
}

static int generate_code(struct stand_in *stand_in, const struct words *job, const char *ir)
{
    const int errors = scratch_file(stand_in->reporter);

    if (errors < 0)
        return EXIT_TROUBLE;
    int status = run_back_end(stand_in, job, ir, errors);
    const bool is_explained = status == 1 && fails_as_one_job(stand_in, job, ir);
    if (!is_explained && !show_file(errors, stand_in->reporter))
        status = EXIT_TROUBLE;
    close(errors);
    return status;
}

/* For code that a rule cannot reach. `why` continues the error for a kernel that one names. */
static int check_needs_no_edit(struct stand_in *stand_in, struct pass *pass, const char *why)
{
    struct applier *applier = &stand_in->applier;

    pass->inspect_only = true;
    if (!apply_begin(applier, pass))
        return EXIT_TROUBLE;
    if (pass->status == LB_OK && pass->edits > 0) {
        report(apply_reporter(applier), LB_ERROR, "unsupported",
               pass->source ? pass->source : pass->path,
               "a rule would change a kernel here, but %s", why);
        pass->status = LB_ERR_INPUT;
    }
    return apply_end(applier, pass, pass->status, true);
}

/* Older versions of clang have the shorter name. */
static bool is_openmp_device(const struct words *job)
{
    return has_word(job->list, "-fopenmp-is-target-device") ||
           has_word(job->list, "-fopenmp-is-device");
}

static int edit_ir(struct stand_in *stand_in, const struct words *job, const char *ir)
{
    /* Under -save-temps the input is a preprocessed file. */
    const char *input = job_input(job);
    const char *main_file = value_after(job->list, "-main-file-name");
    const bool is_named = main_file && !slice_ends(slice_of(input), main_file);
    struct pass pass = {.path = ir,
                        .source = is_named ? main_file : input,
                        .member = value_after(job->list, "-target-cpu")};

    if (is_openmp_device(job))
        return check_needs_no_edit(stand_in, &pass,
                                   "OpenMP's runtime chooses the launch and would not see the "
                                   "bound; use thread_limit in the source");
    return apply_pass(&stand_in->applier, &pass);
}

int device_compile(struct stand_in *stand_in, const struct words *job)
{
    char *ir = scratch_name(&stand_in->scratch, "device.ll", stand_in->reporter);

    if (!ir)
        return EXIT_TROUBLE;
    int status = run_front_end(stand_in, job, ir);
    if (status == 0)
        status = edit_ir(stand_in, job, ir);
    if (status == 0)
        status = generate_code(stand_in, job, ir);
    free(ir);
    return status;
}

/* The object is checked, since the assembler has expanded the macros and found any mistake. */
int device_assemble(struct stand_in *stand_in, const struct words *job)
{
    const char *output = job_output(job);
    const char *main_file = value_after(job->list, "-main-file-name");
    struct pass pass = {.path = output,
                        .source = main_file ? main_file : job_input(job),
                        .member = value_after(job->list, "-target-cpu")};
    struct stat file;
    const int status = job_run(job, OUR_STREAMS, stand_in->reporter);

    if (status != 0)
        return status;
    if (!output || stat(output, &file) != 0 || !S_ISREG(file.st_mode))
        return apply_report_unreached(&stand_in->applier, LB_ERROR, pass.source,
                                      "assembly can be checked against the rules only if its "
                                      "object goes to a regular file");
    return check_needs_no_edit(stand_in, &pass,
                               "assembly is past code generation; compile its source through the "
                               "wrapper, or edit it with amdgpu-note-patch");
}
