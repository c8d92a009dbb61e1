/* A device job goes from source to object, and no IR reaches a file. So it is run as two:
 *
 *     clang -cc1 ... -emit-llvm -disable-llvm-passes -o k.ll -x hip k.hip      the front end
 *     (the rules are applied to k.ll)
 *     clang -cc1 ... -emit-obj -o k.o -x ir - < k.ll                           all the rest
 *
 * Nothing has been optimised when the bounds are written, so they reach callees and fold into the
 * code just as an attribute in the source does. Each part of the compiler still runs only once. */
#include <fcntl.h>
#include <unistd.h>

#include "programs/cli/clang_options.h"
#include "programs/cli/output.h"
#include "programs/wrap/clang.h"

/* One job on its way through both halves. */
struct split {
    struct stand_in *stand_in;
    struct reporter *reporter;
    const char *const *job;
    const char *ir;
    int messages;            /* a file that holds what the halves print */
    const char *header_list; /* where the front end names its headers, for --keep; or NULL */
};

static int run_front_end(const struct split *split)
{
    const char *output = job_output(split->job);
    struct words command = {0};

    for (const char *const *word = split->job; *word; word++) {
        if (is_code_action(*word))
            words_add(&command, "-emit-llvm");
        else
            words_add(&command, *word == output ? split->ir : *word);
    }
    /* The order of a value's uses steers the optimiser, and text keeps it only when asked to. */
    words_add_all(&command, WORDS("-disable-llvm-passes", "-emit-llvm-uselists"));
    if (split->header_list)
        words_add_all(&command,
                      WORDS("-sys-header-deps", "-header-include-file", split->header_list));
    const int status = job_run(split->reporter, command.list, (int[]){-1, -1, split->messages, -1});
    words_free(&command);
    return status;
}

/* Whether the second half must do without this option and its value. */
static bool is_only_for_front_end(const char *const *job, const char *option)
{
    /* The device libraries are in the IR, unless they are to be linked after the optimiser too. */
    if (strcmp(option, "-mlink-builtin-bitcode") == 0)
        return !has_word(job, "-mlink-builtin-bitcode-postopt");
    return has_word(WORDS("-dependency-file", "-serialize-diagnostic-file", "-mlink-bitcode-file"),
                    option);
}

/* It reads standard input, so that the name of a temporary file cannot get into the output.
 * `option` is added to the job. */
static int run_back_end(const struct split *split, const char *option, int errors)
{
    const char *source = job_input(split->job);
    const int ir = open(split->ir, O_RDONLY | O_CLOEXEC);
    struct words command = {0};

    if (ir < 0) {
        report_io(split->reporter, split->ir, "open it");
        return EXIT_TROUBLE;
    }
    for (const char *const *word = split->job; *word; word++) {
        if (word[1] && is_only_for_front_end(split->job, *word))
            word++;
        else if (word[1] == source)
            words_add(&command, "ir");
        else if (strcmp(*word, "-v") != 0)
            words_add(&command, *word == source ? "-" : *word);
    }
    words_add(&command, option);
    const int status = job_run(split->reporter, command.list, (int[]){ir, -1, errors, -1});
    words_free(&command);
    close(ir);
    return status;
}

/* Returns `status`, unless they cannot be read. */
static int show_messages(const struct split *split, int status)
{
    struct buf text = new_buf();
    const bool ok = read_fully(split->messages, &text) ||
                    report_errno(split->reporter, NULL, "read the compiler's messages");

    print_text(&text, stderr);
    lbi_buf_free(&text);
    return ok ? status : EXIT_TROUBLE;
}

/* The whole job is run, for its verdict and its messages. If it passes, the failure was a warning
 * that the source turns off, or else it will come again. */
static int retry_after_whole_job(const struct split *split)
{
    const char *output = job_output(split->job);
    const char *unused = scratch_name(split->reporter, "unused");
    struct words command = {0};

    if (!unused)
        return EXIT_TROUBLE;
    for (const char *const *word = split->job; *word; word++)
        words_add(&command, *word == output ? unused : *word);
    const int status = job_run(split->reporter, command.list, NULL);
    words_free(&command);
    return status != 0 ? status : run_back_end(split, "-w", -1);
}

/* A pipe gives its source only once, and would get the output twice. */
static bool can_run_again(const char *const *job)
{
    const char *output = job_output(job);

    return path_is_regular_file(job_input(job)) && output && !output_is_descriptor(output);
}

/* The second half has no source. What it says lacks its place, and the pragmas that turn a warning
 * off are gone. So where it says anything, the whole job is run to say it as clang does. */
static int generate_code(const struct split *split, bool is_edited)
{
    const off_t before = lseek(split->messages, 0, SEEK_CUR);
    /* The front end has named any warning option that it does not know. */
    const int status = run_back_end(split, "-Wno-unknown-warning-option", split->messages);
    const bool has_spoken = lseek(split->messages, 0, SEEK_CUR) != before;

    if (!has_spoken || !can_run_again(split->job))
        return show_messages(split, status);
    if (!is_edited)
        return job_run(split->reporter, split->job, NULL);
    if (status != 0)
        return retry_after_whole_job(split);
    /* Remarks on the code without its bounds would be wrong. */
    return show_messages(split, status);
}

/* The tuner takes PTX for NVIDIA, so the second half is run once more, before the edit. */
static int make_plain_ptx(const struct split *split, const char *path)
{
    const char *output = job_output(split->job);
    const int unshown = scratch_file(split->reporter);
    struct split plain = *split;
    struct words job = {0};

    if (unshown < 0)
        return EXIT_TROUBLE;
    for (const char *const *word = split->job; *word; word++)
        if (!has_word(WORDS("-disable-llvm-passes", "-emit-llvm-uselists"), *word))
            words_add(&job, is_code_action(*word) ? "-S" : *word == output ? path : *word);
    plain.job = job.list;
    const int status = run_back_end(&plain, "-w", unshown);
    words_free(&job);
    close(unshown);
    return status;
}

static int keep_unedited(const struct split *split, const char *source)
{
    const char *output = job_output(split->job);
    struct made_module made = {.path = split->ir,
                               .known_as = split->ir,
                               .source = source,
                               .header_list = split->header_list,
                               .arch = value_after(split->job, "-target-cpu")};

    if (!keep_is_wanted() || !output)
        return 0;
    if (slice_starts(slice_of(value_after(split->job, "-triple")), "nvptx")) {
        made.path = scratch_name(split->reporter, "plain.ptx");
        made.known_as = output;
        if (!made.path)
            return EXIT_TROUBLE;
        const int status = make_plain_ptx(split, made.path);
        /* A mistake in the source fails the real run too, which says best why. */
        if (status != 0)
            return status == 1 ? 0 : status;
    } else {
        made.compiler = split->job[0][0] == '/' ? split->job[0] : NULL;
        made.options = kept(clang_options_to_store(split->job));
    }
    return keep_module(split->stand_in, &made);
}

static int run_halves(const struct split *split, const char *source)
{
    /* Under -save-temps the input is a preprocessed file. */
    const char *input = job_input(split->job);
    const char *main_file = value_after(split->job, "-main-file-name");
    const bool is_renamed = main_file && !slice_ends(slice_of(input), main_file);
    struct pass pass = {.path = split->ir,
                        .output = split->ir,
                        .source = is_renamed ? main_file : input,
                        .member = value_after(split->job, "-target-cpu")};
    int status = run_front_end(split);

    /* An action such as -Xclang -ast-dump wins over the driver's, and writes no output at all. */
    if (status != 0 || (job_output(split->job) && access(split->ir, F_OK) != 0))
        return show_messages(split, status);
    status = keep_unedited(split, source);
    if (status == 0)
        status = pass_run(split->stand_in, &pass);
    return status == 0 ? generate_code(split, pass.edits > 0) : show_messages(split, status);
}

int device_compile(struct stand_in *stand_in, const char *const *job, const char *source)
{
    const char *ir = scratch_name(stand_in->reporter, "device.ll");
    const int messages = ir ? scratch_file(stand_in->reporter) : -1;

    if (messages < 0)
        return EXIT_TROUBLE;
    /* A list that the user has asked for stays theirs. */
    const char *headers = keep_is_wanted() && !has_word(job, "-header-include-file")
                              ? scratch_name(stand_in->reporter, "headers")
                              : NULL;
    const int status = run_halves(
        &(struct split){stand_in, stand_in->reporter, job, ir, messages, headers}, source);
    close(messages);
    return status;
}

static const char *past_code_generation(const struct stand_in *stand_in, const char *what,
                                        const char *editor)
{
    return kept(string_printf(
        "%s is past code generation; compile its source through the wrapper, or edit it with %s",
        what, stand_in->is_subcommand ? "launchbounds edit" : editor));
}

static int check_ptx(struct stand_in *stand_in, const char *path)
{
    struct pass pass = {.path = path,
                        .vendor = LB_NVIDIA,
                        .why_unreachable = past_code_generation(stand_in, "PTX", "ptx-fix")};

    if (!path_is_regular_file(path))
        return refuse(stand_in, path,
                      "PTX can be checked against the rules only if it comes from a regular file");
    return pass_run(stand_in, &pass);
}

/* For AMDGPU the object is checked, since the assembler has expanded the macros and found any
 * mistake. */
int device_assemble(struct stand_in *stand_in, const char *const *job)
{
    const char *main_file = value_after(job, "-main-file-name");
    struct pass pass = {.path = job_output(job),
                        .source = main_file ? main_file : job_input(job),
                        .member = value_after(job, "-target-cpu"),
                        .why_unreachable =
                            past_code_generation(stand_in, "assembly", "amdgpu-note-patch")};
    const int status = job_run(stand_in->reporter, job, NULL);

    if (status != 0)
        return status;
    if (job_is_ptxas(job))
        return check_ptx(stand_in, job_input(job));
    if (!pass.path || !path_is_regular_file(pass.path))
        return refuse(stand_in, pass.source,
                      "assembly can be checked against the rules only if its object goes to a "
                      "regular file");
    return pass_run(stand_in, &pass);
}
