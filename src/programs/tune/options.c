/* The command line, which is the same for every way in, but for the options of each vendor. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/directory.h"
#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/cli/signals.h"
#include "programs/cli/spawn.h"
#include "programs/tune/tuner.h"

static const struct option_spec shared_options[] = {
    {OPTION_KERNEL, 'k', "kernel", "PATTERN", "only kernels that match; repeatable"},
    {OPTION_RULES, 0, "rules", "FILE", "tune for the launches in this file; repeatable"},
    {OPTION_THREADS, 0, "threads", "N[,N...]", "block sizes to explore, where no launch is stated"},
    {OPTION_DYNAMIC_SMEM, 0, "dynamic-smem", "BYTES", "dynamic shared memory per block"},
    {OPTION_GOAL, 0, "goal", "spills|occupancy", "mark trials too"},
    {OPTION_ALL, 0, "all", NULL, "compile and show every candidate"},
    {OPTION_WRITE_RULES, 'o', "write-rules", "FILE", "merge the marked rows into a rules file"},
    {OPTION_WRITE_TRIALS, 0, "write-trials", "DIR", "write rules files to time: 1.yaml to 4.yaml"},
    {OPTION_JSON, 0, "json", NULL, "print JSON Lines"},
    {OPTION_JOBS, 'j', "jobs", "N", "compilers at once; default: one per processor"},
};

static const struct option_spec timing_options[] = {
    {OPTION_TIME, 0, "time", NULL, "run FILE, time its trials, and save the winners"},
    {OPTION_ROUNDS, 0, "rounds", "N", "with --time: runs of each trial; default: 5"},
    {OPTION_PROFILER, 0, "profiler", "nsys|ncu", "with --time; default: one on PATH"},
};

static const struct option_spec nvidia_options[] = {
    {OPTION_PTXAS, 0, "ptxas", "PROGRAM", "the ptxas to run; default: the one on PATH"},
    {OPTION_PTXAS_OPTION, 0, "ptxas-option", "OPTION", "pass this to ptxas; repeatable"},
};

static const struct option_spec amd_options[] = {
    {OPTION_CLANG, 0, "clang", "PROGRAM", "the clang to run; default: the IR's own version"},
};

#define ABOUT_CURES                                                                   \
    "By default only cures are marked and written: bounds that let a stated launch\n" \
    "run, or that remove spills where the author set no register budget."

/* The tuner never edits its input, so its advice is a run of another program. */
static const struct way_in {
    const char *synopsis, *summary, *closing;
    struct option_spec arch;
    struct advice advice[4];
} ways_in[] = {
    [LB_ANY_VENDOR] =
        {"[OPTION]... FILE|DIR...",
         "Compile each kernel with candidate launch bounds, and show those that cure it, or\n"
         "are worth a timing. FILE is PTX, a program or library that holds PTX, or AMDGPU\n"
         "IR. DIR may be what launchbounds wrap --keep saved. No input is ever edited.",
         "Example: launchbounds tune --rules launches.yaml -o tuned.yaml build/\n\n" ABOUT_CURES,
         {OPTION_ARCH, 0, "arch", "ARCH", "tune for this GPU only; default: all with code"},
         {{REMEDY_CLAMP, "; launchbounds edit --clamp lowers it to that", NULL},
          {REMEDY_SET_TARGET, "; launchbounds edit --target ", " would raise it"}}},
    [LB_NVIDIA] = {"[OPTION]... FILE",
                   "Run ptxas over candidate launch bounds, and show the registers, spills and\n"
                   "occupancy that each gives. FILE is PTX, or an object, library or executable\n"
                   "that holds PTX. It is never edited.",
                   "Example: ptx-tune --rules launches.yaml --write-rules tuned.yaml "
                   "build/app\n\n" ABOUT_CURES,
                   {OPTION_ARCH, 0, "arch", "sm_NN", "the GPU to tune for; default: the .target"},
                   {{REMEDY_CLAMP, "; ptx-fix --clamp lowers it to that", NULL},
                    {REMEDY_SET_TARGET, "; ptx-fix --target ", " would raise it"},
                    {REMEDY_AMD_INPUT, "; use amdgpu-tune", NULL}}},
    [LB_AMD] =
        {"[OPTION]... FILE",
         "Run clang over candidate launch bounds, and show the VGPRs, spills, scratch and\n"
         "occupancy that each gives. FILE is LLVM IR, as text or as the bitcode that\n"
         "-save-temps leaves. It is never edited.",
         "Example: amdgpu-tune --rules launches.yaml --write-rules tuned.yaml k.bc\n\n" ABOUT_CURES,
         {OPTION_ARCH, 0, "arch", "gfxNNN", "the GPU, for IR that names none"},
         {{REMEDY_NVIDIA_INPUT, "; use ptx-tune", NULL}}},
};

static const struct source any_source = {"PTX or AMDGPU IR",
                                         "build under launchbounds wrap --keep DIR, or with nvcc's "
                                         "code=compute_NN or clang's -save-temps"};

/* ---- Values ---- */

/* Leaves *number as it is if the option was not given. */
static bool read_number(struct tuner *tuner, int id, const char *option, uint32_t least,
                        uint32_t most, uint32_t *number)
{
    const char *text = arguments_first(&tuner->arguments, id);
    uint64_t value = 0;

    if (!text)
        return true;
    if (!lbi_text_digits(lbi_text_trim(slice_of(text)), 10, &value) || value < least ||
        value > most)
        return report_usage(&tuner->reporter,
                            "invalid %s '%s': expected a whole number from %" PRIu32 " to %" PRIu32,
                            option, text, least, most);
    *number = (uint32_t)value;
    return true;
}

static void add_block_size(struct tuner *tuner, uint32_t threads)
{
    for (size_t i = 0; i < tuner->block_size_count; i++)
        if (tuner->block_sizes[i] == threads)
            return;
    tuner->block_sizes[tuner->block_size_count++] = threads;
}

/* Why `item` is no block size, or NULL if it is one. */
static const char *fault_of_block_size(struct slice item, bool follows_a_digit, uint64_t *threads)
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
static bool read_block_sizes(struct tuner *tuner, const char *text)
{
    static const char separators[] = ",; \t\r\n";
    const char *const first = text + strspn(text, separators);
    const char *fault = first[0] == '\0' ? "expected block sizes, such as 128,256" : NULL;

    for (const char *rest = first; rest[0] != '\0' && !fault; rest += strspn(rest, separators)) {
        const struct slice item = slice_make(rest, strcspn(rest, separators));
        const bool follows_a_digit = rest > first && is_digit((uint8_t)rest[-2]);
        uint64_t threads = 0;
        fault = fault_of_block_size(item, follows_a_digit, &threads);
        if (!fault && tuner->block_size_count == MOST_BLOCK_SIZES)
            fault = "at most 32 block sizes can be tried";
        if (!fault)
            add_block_size(tuner, (uint32_t)threads);
        rest += item.length;
    }
    if (fault)
        return report_usage(&tuner->reporter, "invalid --threads '%s': %s", text, fault);
    return true;
}

static uint32_t default_jobs(void)
{
    const long processors = sysconf(_SC_NPROCESSORS_ONLN);
    return processors > 1 ? (uint32_t)smaller((uint64_t)processors, MOST_CHILDREN) : 1;
}

static bool read_numbers(struct tuner *tuner)
{
    const struct arguments *arguments = &tuner->arguments;

    tuner->jobs = default_jobs();
    if (!read_number(tuner, OPTION_DYNAMIC_SMEM, "--dynamic-smem", 0, 1U << 30,
                     &tuner->dynamic_shared))
        return false;
    if (!read_number(tuner, OPTION_JOBS, "--jobs", 1, MOST_CHILDREN, &tuner->jobs))
        return false;
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->list[i].id == OPTION_THREADS &&
            !read_block_sizes(tuner, arguments->list[i].value))
            return false;
    return true;
}

static bool read_goal(struct tuner *tuner)
{
    const char *text = arguments_first(&tuner->arguments, OPTION_GOAL);

    if (!text)
        return true;
    const struct slice word = lbi_text_trim(slice_of(text));
    if (slice_is(word, "spills"))
        tuner->goal = GOAL_SPILLS;
    else if (slice_is(word, "occupancy"))
        tuner->goal = GOAL_OCCUPANCY;
    else
        return report_usage(&tuner->reporter, "invalid --goal '%s': expected spills or occupancy",
                            text);
    return true;
}

/* ---- The whole line ---- */

static bool check_paths(struct tuner *tuner)
{
    if (!arguments_check_stdin(&tuner->arguments, &tuner->reporter, (int[]){OPTION_RULES}, 1) ||
        !arguments_check_stdout(&tuner->arguments, &tuner->reporter, OPERAND, "input") ||
        !arguments_check_stdout(&tuner->arguments, &tuner->reporter, OPTION_RULES, "rules file"))
        return false;
    if (tuner_writes_rules(tuner) && tuner->block_size_count > 1)
        return report_usage(
            &tuner->reporter,
            "--write-%s takes one --threads value: the size that the kernels are launched with",
            tuner->rules_path ? "rules" : "trials");
    if (tuner->rules_path && output_is_stdout(tuner->rules_path))
        return report_usage(&tuner->reporter,
                            "--write-rules needs a file, since the results go to standard output");
    return true;
}

/* The words after "--" are then the program's, and no inputs. */
static bool read_timing(struct tuner *tuner, const struct command *command)
{
    static const int single[] = {OPTION_ROUNDS, OPTION_PROFILER};
    static const int unfit[] = {OPTION_THREADS, OPTION_GOAL, OPTION_WRITE_TRIALS, OPTION_CLANG};
    struct arguments *arguments = &tuner->arguments;
    struct reporter *reporter = &tuner->reporter;

    tuner->is_for_timing = arguments_has(arguments, OPTION_TIME);
    if (!tuner->is_for_timing)
        return !(arguments_first(arguments, OPTION_ROUNDS) ||
                 arguments_first(arguments, OPTION_PROFILER)) ||
               report_usage(reporter, "--rounds and --profiler need --time");
    arguments_drop_after_dashes(arguments);
    if (arguments_count(arguments, OPERAND) != 1 || !arguments_first(arguments, OPTION_WRITE_RULES))
        return report_usage(reporter, "expected --time -o FILE PROGRAM [-- ARGUMENT...]");
    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        if (arguments_has(arguments, unfit[i]))
            return report_usage(reporter, "--%s has no use with --time; leave it out",
                                command_option(command, unfit[i])->name);
    const char *path = NULL;
    for (size_t cursor = 0; (path = arguments_next(arguments, OPTION_RULES, &cursor));)
        if (access(path, F_OK) == 0 ? !path_is_regular_file(path) : strcmp(path, "-") == 0)
            return report_usage(reporter, "--time reads '%s' many times, so it must be a file",
                                path);
    path = arguments_first(arguments, OPTION_WRITE_RULES);
    if (access(path, F_OK) == 0 && !path_is_regular_file(path))
        return report_usage(reporter, "--time reads '%s' back, so it must be a file", path);
    return arguments_check_once(arguments, command, reporter, single, COUNT_OF(single));
}

static bool read_settings(struct tuner *tuner, const struct command *command)
{
    static const int single[] = {OPTION_WRITE_RULES, OPTION_PTXAS,        OPTION_CLANG,
                                 OPTION_ARCH,        OPTION_DYNAMIC_SMEM, OPTION_JOBS,
                                 OPTION_GOAL,        OPTION_WRITE_TRIALS};
    const struct arguments *arguments = &tuner->arguments;
    const size_t inputs = arguments_count(arguments, OPERAND);
    const bool takes_many = tuner->entry->vendor == LB_ANY_VENDOR;

    if (inputs == 0 || (inputs > 1 && !takes_many))
        return report_usage(&tuner->reporter, "expected %s %s; see --help",
                            takes_many ? "files or directories that hold" : "one file that holds",
                            tuner->sought->name);
    if (!arguments_check_once(arguments, command, &tuner->reporter, single, COUNT_OF(single)))
        return false;
    if (inputs == 1 && !(takes_many && is_directory(arguments_first(arguments, OPERAND))))
        tuner->only_file = arguments_first(arguments, OPERAND);
    tuner->rules_path = arguments_first(arguments, OPTION_WRITE_RULES);
    tuner->trials_path = arguments_first(arguments, OPTION_WRITE_TRIALS);
    tuner->has_dynamic_shared = arguments_has(arguments, OPTION_DYNAMIC_SMEM);
    tuner->tries_all = arguments_has(arguments, OPTION_ALL);
    if (!read_numbers(tuner) || !read_goal(tuner) || !check_paths(tuner))
        return false;
    tuner->reporter.json = arguments_has(arguments, OPTION_JSON);
    tuner->is_brief = takes_many && !tuner->reporter.json && !tuner->tries_all &&
                      tuner->block_size_count == 0 && !arguments_has(arguments, OPTION_KERNEL);
    return true;
}

enum arguments_outcome options_read(struct tuner *tuner, int argc, char **argv)
{
    const enum lb_vendor vendor = tuner->entry->vendor;
    const struct way_in *way_in = &ways_in[vendor];
    struct command command = {.program = tuner->entry->name,
                              .synopsis = way_in->synopsis,
                              .summary = way_in->summary,
                              .closing = way_in->closing};

    tuner->reporter.advice = way_in->advice;
    tuner->sought = vendor == LB_ANY_VENDOR ? &any_source : &back_end_of(vendor)->source;
    command_add(&command, shared_options, COUNT_OF(shared_options));
    command_add(&command, &way_in->arch, 1);
    if (vendor == LB_ANY_VENDOR)
        command_add(&command, timing_options, COUNT_OF(timing_options));
    if (vendor != LB_AMD)
        command_add(&command, nvidia_options, COUNT_OF(nvidia_options));
    if (vendor != LB_NVIDIA)
        command_add(&command, amd_options, COUNT_OF(amd_options));
    const enum arguments_outcome outcome =
        arguments_read(&tuner->arguments, &command, &tuner->reporter, argc, argv);
    if (outcome == ARGUMENTS_READ &&
        !(read_timing(tuner, &command) && read_settings(tuner, &command)))
        return ARGUMENTS_WRONG;
    return outcome;
}

/* ---- What it means for the run ---- */

/* Features, as in gfx90a:xnack-, are those of the IR. */
static bool take_arch(struct tuner *tuner, struct lb_rules *rules, const char *typed)
{
    const enum lb_vendor vendor = tuner->entry->vendor;
    struct lb_gpu gpu = {.size = sizeof gpu};

    if (vendor == LB_AMD || (vendor == LB_ANY_VENDOR && strpbrk(typed, "gG"))) {
        if (lb_gpu_describe(typed, &gpu) != LB_OK || gpu.vendor != LB_AMD || !gpu.has_limits)
            return report_usage(
                &tuner->reporter,
                "--arch '%s' is not one AMD GPU that we know; name one, such as gfx90a", typed);
        typed = gpu.name;
    }
    if (lb_rules_add_arch(rules, typed) != LB_OK)
        return false;
    if (gpu.vendor != LB_AMD &&
        (lb_rules_arch(rules, 1) || lb_gpu_describe(lb_rules_arch(rules, 0), &gpu) != LB_OK))
        return report_usage(&tuner->reporter, "--arch '%s' is not one GPU; name one, such as sm_90",
                            typed);
    tuner->arch = tuner_keep(tuner, gpu.name);
    tuner->sought = &back_end_of(gpu.vendor)->source;
    return true;
}

bool options_apply(struct tuner *tuner, struct lb_rules *rules)
{
    const char *arch = arguments_first(&tuner->arguments, OPTION_ARCH);
    const char *pattern = NULL;

    for (size_t cursor = 0; (pattern = arguments_next(&tuner->arguments, OPTION_KERNEL, &cursor));)
        if (lb_rules_select(rules, pattern) != LB_OK)
            return false;
    return !arch || arch[0] == '\0' || take_arch(tuner, rules, arch);
}

const char *options_named_compiler(const struct tuner *tuner, const struct back_end *back_end)
{
    return arguments_first(&tuner->arguments,
                           back_end->vendor == LB_AMD ? OPTION_CLANG : OPTION_PTXAS);
}

const char *options_compiler(struct tuner *tuner, const struct back_end *back_end)
{
    const char *chosen = options_named_compiler(tuner, back_end);
    const char *name = chosen ? chosen : back_end->compiler;
    struct compiler *compiler = &tuner->compilers[back_end->vendor];

    if (compiler->was_sought)
        return compiler->path;
    *compiler = (struct compiler){true, spawn_find(name, NULL)};
    if (!compiler->path)
        report(&tuner->reporter, LB_ERROR, "tool", NULL, "cannot find %s: %s; %s", name,
               strerror(errno), back_end->how_to_find_compiler);
    return compiler->path;
}

static bool check_vendor(struct tuner *tuner, const struct back_end *back_end,
                         const struct option_spec *options, size_t count)
{
    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels)
        if (kernel->module->back_end == back_end)
            return true;
    for (size_t i = 0; i < count; i++)
        if (arguments_has(&tuner->arguments, options[i].id))
            return report_usage(&tuner->reporter,
                                "--%s is for %s code, and none is tuned here; leave it out",
                                options[i].name, back_end->vendor == LB_AMD ? "AMD" : "NVIDIA");
    return true;
}

bool options_check_vendors(struct tuner *tuner)
{
    return check_vendor(tuner, &ptxas_back_end, nvidia_options, COUNT_OF(nvidia_options)) &&
           check_vendor(tuner, &clang_back_end, amd_options, COUNT_OF(amd_options));
}
