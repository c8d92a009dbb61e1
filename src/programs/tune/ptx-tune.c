/* ptx-tune: runs ptxas over candidate bounds, and shows registers, spills and occupancy. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/arguments.h"
#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/cli/signals.h"
#include "programs/cli/spawn.h"
#include "programs/tune/tune.h"

enum { KERNEL = 1, ARCH, THREADS, DYNAMIC_SMEM, JOBS, WRITE_RULES, JSON, PTXAS, PTXAS_OPTION };

static const struct option_spec options[] = {
    {KERNEL, 'k', "kernel", "PATTERN", "only kernels that match; repeatable"},
    {ARCH, 0, "arch", "sm_NN", "the GPU to tune for; default: the .target"},
    {THREADS, 0, "threads", "N[,N...]", "block sizes; default: own bound, or 128,256,512"},
    {DYNAMIC_SMEM, 0, "dynamic-smem", "BYTES", "dynamic shared memory per block"},
    {WRITE_RULES, 0, "write-rules", "FILE", "save the marked rows as a rules file"},
    {JSON, 0, "json", NULL, "print JSON Lines"},
    {JOBS, 'j', "jobs", "N", "ptxas runs at once; default: one per processor"},
    {PTXAS, 0, "ptxas", "PROGRAM", "the ptxas to run; default: the one on PATH"},
    {PTXAS_OPTION, 0, "ptxas-option", "OPTION", "pass this to ptxas; repeatable"},
};

/* The tuner never edits its input, so a cure is a run of another program. */
static const struct advice tuner_advice[] = {
    {REMEDY_CLAMP, "; ptx-fix --clamp lowers it to that", NULL},
    {REMEDY_SET_TARGET, "; ptx-fix --target ", " would raise it"},
    {NULL, NULL, NULL},
};

struct program {
    struct command command;
    struct arguments arguments;
    struct reporter reporter;
    struct tuner tuner;
    const char *path, *rules_path;
    char *ptxas;
};

/* Leaves *number as it is if the option was not given. */
static bool read_number(struct program *program, int id, const char *option, uint32_t least,
                        uint32_t most, uint32_t *number)
{
    const char *text = arguments_first(&program->arguments, id);
    uint64_t value = 0;

    if (!text)
        return true;
    if (!lbi_text_digits(lbi_text_trim(slice_of(text)), 10, &value) || value < least ||
        value > most)
        return report_usage(&program->reporter,
                            "invalid %s '%s': expected a whole number from %" PRIu32 " to %" PRIu32,
                            option, text, least, most);
    *number = (uint32_t)value;
    return true;
}

static void add_thread_count(struct tuner *tuner, uint32_t threads)
{
    for (size_t i = 0; i < tuner->thread_count_count; i++)
        if (tuner->thread_counts[i] == threads)
            return;
    tuner->thread_counts[tuner->thread_count_count++] = threads;
}

/* Why `item` is no block size, or NULL if it is one. */
static const char *fault_of_thread_count(struct slice item, bool follows_a_digit, uint64_t *threads)
{
    if (!lbi_text_digits(item, 10, threads)) {
        const uint8_t next = item.data[strspn((const char *)item.data, "0123456789")];
        if (is_digit(item.data[0]) && item.data[0] != '0' &&
            (next == 'x' || next == 'X' || next == '*'))
            return "only the number of threads matters, so give the product, such as 128 for 16x8";
        return "expected block sizes from 1 to 1024, such as 128,256";
    }
    if (follows_a_digit && item.length == 3 && item.data[0] == '0')
        return "this is a list of block sizes, so write each without a thousands separator";
    if (*threads < 1 || *threads > MOST_BLOCK_THREADS)
        return "a block has from 1 to 1024 threads";
    return NULL;
}

/* Lists come with commas, with CMake's semicolons and with the shell's spaces. */
static bool read_thread_counts(struct tuner *tuner, const char *text)
{
    static const char separators[] = ",; \t\r\n";
    const char *const first = text + strspn(text, separators);
    const char *fault = first[0] == '\0' ? "expected block sizes, such as 128,256" : NULL;

    for (const char *rest = first; rest[0] != '\0' && !fault; rest += strspn(rest, separators)) {
        const struct slice item = slice_make(rest, strcspn(rest, separators));
        const bool follows_a_digit = rest > first && is_digit((uint8_t)rest[-2]);
        uint64_t threads = 0;
        fault = fault_of_thread_count(item, follows_a_digit, &threads);
        if (!fault && tuner->thread_count_count == MOST_THREAD_COUNTS)
            fault = "at most 32 block sizes can be tried";
        if (!fault)
            add_thread_count(tuner, (uint32_t)threads);
        rest += item.length;
    }
    if (fault)
        return report_usage(tuner->reporter, "invalid --threads '%s': %s", text, fault);
    return true;
}

static uint32_t default_jobs(void)
{
    const long processors = sysconf(_SC_NPROCESSORS_ONLN);
    return processors > 1 ? (uint32_t)smaller((uint64_t)processors, MOST_CHILDREN) : 1;
}

static bool read_options(struct program *program)
{
    static const int single[] = {WRITE_RULES, PTXAS, ARCH, DYNAMIC_SMEM, JOBS};
    const struct arguments *arguments = &program->arguments;
    struct tuner *tuner = &program->tuner;
    struct reporter *reporter = &program->reporter;
    uint32_t jobs = default_jobs();

    if (arguments_count(arguments, OPERAND) != 1)
        return report_usage(reporter, "expected one PTX file; see --help");
    if (!arguments_check_once(arguments, &program->command, reporter, single, COUNT_OF(single)))
        return false;
    program->path = arguments_first(arguments, OPERAND);
    program->rules_path = arguments_first(arguments, WRITE_RULES);
    tuner->ptxas = arguments_first(arguments, PTXAS);
    if (!read_number(program, DYNAMIC_SMEM, "--dynamic-smem", 0, 1U << 30, &tuner->dynamic_shared))
        return false;
    if (!read_number(program, JOBS, "--jobs", 1, MOST_CHILDREN, &jobs))
        return false;
    tuner->jobs = jobs;
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->list[i].id == THREADS &&
            !read_thread_counts(tuner, arguments->list[i].value))
            return false;
    if (program->rules_path && tuner->thread_count_count > 1)
        return report_usage(
            reporter,
            "--write-rules takes one --threads value: the size that the kernels are launched with");
    if (program->rules_path && output_is_stdout(program->rules_path))
        return report_usage(reporter,
                            "--write-rules needs a file, since the results go to standard output");
    reporter->json = arguments_count(&program->arguments, JSON) > 0;
    return true;
}

static bool prepare(struct program *program)
{
    struct tuner *tuner = &program->tuner;
    const char *name = tuner->ptxas ? tuner->ptxas : "ptxas";
    const char *value = NULL;

    if (!input_open(&tuner->input, &program->reporter, program->path, false))
        return false;
    if (program->rules_path && output_path_hits(program->rules_path, program->path))
        return report_usage(&program->reporter,
                            "--write-rules '%s' is the input; name another file",
                            program->rules_path);
    if (program->rules_path && !tune_check_may_replace(&program->reporter, program->rules_path))
        return false;
    tuner->ptxas = program->ptxas = spawn_find(name, NULL);
    if (!tuner->ptxas) {
        report(&program->reporter, LB_ERROR, "tool", NULL,
               "cannot find %s: %s; put the CUDA toolkit's bin directory on PATH, or use --ptxas",
               name, strerror(errno));
        return false;
    }
    tuner->ptxas_options =
        (const char **)calloc(program->arguments.count, sizeof *tuner->ptxas_options);
    if (!tuner->ptxas_options)
        return report_no_memory(&program->reporter);
    for (size_t cursor = 0; (value = arguments_next(&program->arguments, PTXAS_OPTION, &cursor));) {
        tuner->ptxas_options[tuner->ptxas_option_count++] = value;
        tuner->is_relocatable |= strcmp(value, "-c") == 0 || strcmp(value, "--compile-only") == 0;
    }
    if (tuner->is_relocatable)
        report(&program->reporter, LB_WARNING, "relocatable", tuner->input.name,
               "with -c, the figures leave out the functions that a kernel calls; nvlink -v has "
               "the final ones");
    return input_make_seekable(&tuner->input);
}

static void take_arch(void *user, struct lb_kernel *kernel)
{
    tune_set_gpu(user, lb_kernel_arch(kernel));
}

/* The library reads an architecture in more spellings than ptxas does. The name that it writes as
 * the .target of a module is one that ptxas knows. */
static enum exit_status set_arch(struct tuner *tuner, const char *typed)
{
    static const char module[] = ".version 6.0\n.target sm_50\n.entry k() {}\n";
    const struct lb_input input = {.size = sizeof input, .data = module, .length = strlen(module)};
    const struct lb_options listing = {
        .size = sizeof listing, .on_kernel = take_arch, .user = tuner};
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum lb_status status = rules ? lb_rules_set_target(rules, typed) : LB_ERR_MEMORY;

    if (status == LB_OK)
        status = lb_process(rules, &input, NULL, &listing, NULL);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    if (tuner->arch[0] != '\0')
        return EXIT_CLEAN;
    if (status == LB_ERR_MEMORY)
        report_no_memory(tuner->reporter);
    else
        report(tuner->reporter, LB_ERROR, "usage", NULL,
               "--arch '%s' is not one GPU; name one, such as sm_90", typed);
    return EXIT_TROUBLE;
}

static enum exit_status tune(struct program *program)
{
    struct tuner *tuner = &program->tuner;
    struct lb_ctx *ctx = lb_ctx_new(report_diag, &program->reporter);
    struct lb_rules *selection = lb_rules_new(ctx);
    enum exit_status status =
        selection || report_no_memory(&program->reporter) ? EXIT_CLEAN : EXIT_TROUBLE;
    const char *arch = arguments_first(&program->arguments, ARCH);
    const bool has_arch = arch && arch[0];
    const char *pattern = NULL;

    for (size_t cursor = 0;
         status == EXIT_CLEAN && (pattern = arguments_next(&program->arguments, KERNEL, &cursor));)
        status = exit_status_of(lb_rules_select(selection, pattern));
    if (status == EXIT_CLEAN && has_arch)
        status = exit_status_of(lb_rules_add_arch(selection, arch));
    if (status == EXIT_CLEAN && has_arch)
        status = set_arch(tuner, arch);
    if (status == EXIT_CLEAN)
        status = tune_plan(tuner, selection);
    lb_rules_free(selection);
    lb_ctx_free(ctx);
    if (status != EXIT_CLEAN)
        return status;
    if (!tune_measure(tuner))
        return EXIT_TROUBLE;
    tune_choose(tuner);
    tune_print(tuner);
    (void)fflush(stdout);
    return !program->rules_path || tune_write_rules(tuner, program->rules_path) ? EXIT_CLEAN
                                                                                : EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
    struct program program = {
        .command =
            {.program = "ptx-tune",
             .synopsis = "[OPTION]... FILE.ptx",
             .summary = "Run ptxas over candidate launch bounds, and show the registers, spills "
                        "and\noccupancy that each gives. The input is never edited.",
             .closing =
                 "Example: ptx-tune --threads 256 --write-rules tuned.yaml k.ptx\n\nOccupancy is "
                 "not speed: time the kernel before you keep a bound."},
        .reporter = reporter_new("ptx-tune", tuner_advice),
        .tuner = {.reporter = &program.reporter, .input = {.fd = -1}},
    };

    if (!reserve_standard_descriptors())
        return EXIT_TROUBLE;
    command_add(&program.command, options, COUNT_OF(options));
    const enum arguments_outcome outcome =
        arguments_read(&program.arguments, &program.command, &program.reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    if (outcome == ARGUMENTS_READ && read_options(&program) && prepare(&program))
        status = tune(&program);
    tune_free(&program.tuner);
    input_close(&program.tuner.input);
    free((void *)program.tuner.ptxas_options);
    free(program.ptxas);
    free(program.arguments.list);
    return report_finish(&program.reporter, status);
}
