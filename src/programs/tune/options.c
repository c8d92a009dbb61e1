#include "programs/tune/options.h"

#include <unistd.h>

#include "base/text.h"
#include "programs/cli/output.h"
#include "programs/cli/signals.h"

static const struct option_spec shared_options[] = {
    {OPTION_KERNEL, 'k', "kernel", "PATTERN", "only kernels that match; repeatable"},
    {OPTION_RULES, 0, "rules", "FILE", "tune for the launches in this file; repeatable"},
    {OPTION_THREADS, 0, "threads", "N[,N...]", "block sizes to explore, where no launch is stated"},
    {OPTION_DYNAMIC_SMEM, 0, "dynamic-smem", "BYTES", "dynamic shared memory per block"},
    {OPTION_GOAL, 0, "goal", "GOAL", "mark trials too: for spills or for occupancy"},
    {OPTION_ALL, 0, "all", NULL, "compile every candidate"},
    {OPTION_WRITE_RULES, 0, "write-rules", "FILE", "merge the marked rows into a rules file"},
    {OPTION_JSON, 0, "json", NULL, "print JSON Lines"},
    {OPTION_JOBS, 'j', "jobs", "N", "compilers at once; default: one per processor"},
};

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
        return report_usage(tuner->reporter,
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
        return report_usage(tuner->reporter, "invalid --threads '%s': %s", text, fault);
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
    uint32_t jobs = default_jobs();

    if (!read_number(tuner, OPTION_DYNAMIC_SMEM, "--dynamic-smem", 0, 1U << 30,
                     &tuner->dynamic_shared))
        return false;
    if (!read_number(tuner, OPTION_JOBS, "--jobs", 1, MOST_CHILDREN, &jobs))
        return false;
    tuner->jobs = jobs;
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
        return report_usage(tuner->reporter, "invalid --goal '%s': expected spills or occupancy",
                            text);
    return true;
}

static bool check_paths(const struct tuner *tuner)
{
    size_t readers_of_stdin = 0;

    for (size_t i = 0; i < tuner->arguments.count; i++) {
        const struct argument *argument = &tuner->arguments.list[i];
        const bool is_read = argument->id == OPERAND || argument->id == OPTION_RULES;
        if (is_read && strcmp(argument->value, "-") == 0)
            readers_of_stdin++;
    }
    if (readers_of_stdin > 1)
        return report_usage(tuner->reporter, "standard input can be read only once");
    if (tuner->rules_path && tuner->block_size_count > 1)
        return report_usage(
            tuner->reporter,
            "--write-rules takes one --threads value: the size that the kernels are launched with");
    if (tuner->rules_path && output_is_stdout(tuner->rules_path))
        return report_usage(tuner->reporter,
                            "--write-rules needs a file, since the results go to standard output");
    return true;
}

static bool read_settings(struct tuner *tuner, const struct command *command)
{
    static const int single[] = {OPTION_WRITE_RULES,  OPTION_COMPILER, OPTION_ARCH,
                                 OPTION_DYNAMIC_SMEM, OPTION_JOBS,     OPTION_GOAL};
    const struct arguments *arguments = &tuner->arguments;

    if (arguments_count(arguments, OPERAND) != 1)
        return report_usage(tuner->reporter, "expected one file that holds %s; see --help",
                            tuner->back_end->source_name);
    if (!arguments_check_once(arguments, command, tuner->reporter, single, COUNT_OF(single)))
        return false;
    tuner->input_path = arguments_first(arguments, OPERAND);
    tuner->rules_path = arguments_first(arguments, OPTION_WRITE_RULES);
    tuner->has_dynamic_shared = arguments_count(arguments, OPTION_DYNAMIC_SMEM) > 0;
    tuner->has_launch_files = arguments_count(arguments, OPTION_RULES) > 0;
    tuner->tries_all = arguments_count(arguments, OPTION_ALL) > 0;
    if (!read_numbers(tuner) || !read_goal(tuner) || !check_paths(tuner))
        return false;
    tuner->reporter->json = arguments_count(arguments, OPTION_JSON) > 0;
    return true;
}

enum arguments_outcome options_read(struct tuner *tuner, int argc, char **argv)
{
    const struct back_end *back_end = tuner->back_end;
    struct command command = {.program = back_end->program,
                              .synopsis = back_end->synopsis,
                              .summary = back_end->summary,
                              .closing = back_end->closing};

    command_add(&command, shared_options, COUNT_OF(shared_options));
    command_add(&command, back_end->options, back_end->option_count);
    const enum arguments_outcome outcome =
        arguments_read(&tuner->arguments, &command, tuner->reporter, argc, argv);
    if (outcome == ARGUMENTS_READ && !read_settings(tuner, &command))
        return ARGUMENTS_WRONG;
    return outcome;
}

bool options_select_kernels(const struct tuner *tuner, struct lb_rules *rules)
{
    for (size_t i = 0; i < tuner->arguments.count; i++) {
        const struct argument *argument = &tuner->arguments.list[i];
        if (argument->id == OPTION_KERNEL && lb_rules_select(rules, argument->value) != LB_OK)
            return false;
    }
    return true;
}

/* Among parameters, a '*' that follows a type is a pointer. */
static bool has_wildcard(const char *pattern)
{
    bool in_parameters = false;
    uint8_t last = 0;

    for (const char *next = pattern; *next != '\0'; next++) {
        const bool follows_type = is_letter(last) || is_digit(last) || last == '*' || last == '>';
        if (*next == '?' || (*next == '*' && !(in_parameters && follows_type)))
            return true;
        if (*next == '\\' && next[1] != '\0')
            next++;
        else if (*next == '(' || *next == ')')
            in_parameters = *next == '(';
        if (!is_space((uint8_t)*next))
            last = (uint8_t)*next;
    }
    return false;
}

bool options_select_exact(const struct tuner *tuner, struct lb_ctx *ctx, struct lb_rules **exact)
{
    for (size_t i = 0; tuner->block_size_count == 1 && i < tuner->arguments.count; i++) {
        const struct argument *argument = &tuner->arguments.list[i];
        if (argument->id != OPTION_KERNEL || has_wildcard(argument->value))
            continue;
        if (!*exact)
            *exact = lb_rules_new(ctx);
        if (!*exact)
            return report_no_memory(tuner->reporter);
        if (lb_rules_select(*exact, argument->value) != LB_OK)
            return false;
    }
    return true;
}
