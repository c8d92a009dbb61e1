/* The file alone does not tell a rule's bound from the kernel's own, which the user may well mean
 * to override, and an earlier run may have written the rule's. So the bounds are stripped from a
 * copy, and the rules are applied to that: whatever comes back is theirs. */
#include "programs/wrap/overrides.h"

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/input.h"
#include "programs/wrap/ptxas_arguments.h"

/* ptxas reads the leading decimal digits, so 0x80 is 0. */
static uint32_t leading_number(struct slice text)
{
    size_t length = 0;
    uint64_t value = 0;

    while (is_digit(slice_at(text, length)))
        length++;
    lbi_text_digits(slice_range(text, 0, length), 10, &value);
    return (uint32_t)smaller(value, UINT32_MAX);
}

/* As for any list in ptxas, a second --maxntid adds to the first. */
static void add_dimensions(uint32_t size[3], size_t *count, const char *text)
{
    struct slice rest = slice_of(text);
    struct slice item;

    while (*count < 3 && lbi_text_next_item(&rest, ',', &item)) {
        size[*count] = leading_number(item);
        (*count)++;
    }
}

/* "archmax", like a missing number, stands for the most that a GPU has. */
static uint32_t register_count(const char *text)
{
    enum { FEWEST_REGISTERS = 24, MOST_REGISTERS = 255 };
    uint64_t count = 0;

    if (strcmp(text, "archmin") == 0)
        return FEWEST_REGISTERS;
    if (!lbi_text_integer(slice_of(text), &count))
        return MOST_REGISTERS;
    return count == 0 ? FEWEST_REGISTERS : (uint32_t)smaller(count, MOST_REGISTERS);
}

struct overrides overrides_read(char *const *words)
{
    struct ptxas_arguments arguments = {words};
    struct ptxas_argument argument;
    struct overrides given = {.maxntid = {0, 1, 1}};
    size_t dimensions = 0;
    bool is_on = false;

    while (ptxas_arguments_next(&arguments, &argument)) {
        if (argument.role == PTXAS_OVERRIDE)
            is_on = true;
        else if (argument.role == PTXAS_MAXNTID)
            add_dimensions(given.maxntid, &dimensions, argument.value);
        else if (argument.role == PTXAS_MINNCTAPERSM)
            given.minnctapersm = leading_number(slice_of(argument.value));
        else if (argument.role == PTXAS_MAXRREGCOUNT)
            given.maxrregcount = register_count(argument.value);
    }
    if (!is_on)
        return (struct overrides){0};
    /* Beside --maxrregcount, ptxas ignores the other two. */
    if (given.maxrregcount > 0)
        return (struct overrides){.maxrregcount = given.maxrregcount};
    return given;
}

bool overrides_exist(const struct overrides *overrides)
{
    return overrides->maxntid[0] > 0 || overrides->minnctapersm > 0 || overrides->maxrregcount > 0;
}

struct comparison {
    const struct overrides *overrides;
    struct reporter *reporter;
    bool found_conflict;
};

static void report_conflict(struct comparison *comparison, struct lb_kernel *kernel,
                            enum lb_key key, const char *option)
{
    report(comparison->reporter, LB_ERROR, "conflict", lb_kernel_location(kernel)->file,
           "a rule sets %s of '%.200s', but under --override-directive-values ptxas would follow "
           "%s instead; "
           "drop one of those options, or change the rule",
           lb_key_name(key), lb_kernel_name(kernel), option);
    comparison->found_conflict = true;
}

/* Where the limits of the GPU are not known, it is taken to fit. */
static bool block_fits(const struct lb_kernel *kernel, const uint32_t size[3], uint32_t registers)
{
    const struct lb_resources resources = {
        .size = sizeof resources, .threads = size[0] * size[1] * size[2], .registers = registers};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    if (lb_occupancy_compute(lb_kernel_arch(kernel), &resources, &occupancy) != LB_OK)
        return true;
    return occupancy.blocks > 0;
}

static void compare_kernel(void *user, struct lb_kernel *kernel)
{
    struct comparison *comparison = user;
    const struct overrides *given = comparison->overrides;
    uint32_t asked[3];

    /* --maxrregcount also takes the place of the register caps that these two bounds imply. */
    if (lb_kernel_bound(kernel, LB_AFTER, LB_MAX_THREADS, asked) == LB_PRESENT) {
        if (given->maxntid[0] > 0 && memcmp(given->maxntid, asked, sizeof asked) != 0)
            report_conflict(comparison, kernel, LB_MAX_THREADS, "--maxntid");
        if (given->maxrregcount > 0 && !block_fits(kernel, asked, given->maxrregcount))
            report_conflict(comparison, kernel, LB_MAX_THREADS, "--maxrregcount");
    }
    if (lb_kernel_bound(kernel, LB_AFTER, LB_MIN_BLOCKS, asked) == LB_PRESENT) {
        if (given->minnctapersm > 0 && given->minnctapersm != asked[0])
            report_conflict(comparison, kernel, LB_MIN_BLOCKS, "--minnctapersm");
        if (given->maxrregcount > 0)
            report_conflict(comparison, kernel, LB_MIN_BLOCKS, "--maxrregcount");
    }
    if (lb_kernel_bound(kernel, LB_AFTER, LB_MAX_REGISTERS, asked) == LB_PRESENT) {
        if (given->maxrregcount > 0 && given->maxrregcount != asked[0])
            report_conflict(comparison, kernel, LB_MAX_REGISTERS, "--maxrregcount");
    }
}

/* Writes the input to `fd`, without the bounds that ptxas's options can override. */
static enum lb_status write_stripped(struct input *input, int fd)
{
    static const enum lb_key keys[] = {LB_MAX_THREADS, LB_MIN_BLOCKS, LB_MAX_REGISTERS};
    const struct lb_input from = input_for_library(input);
    const struct lb_output to = scratch_output(&fd);
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *strip = lb_rules_new(ctx);
    enum lb_status status = strip ? LB_OK : LB_ERR_MEMORY;

    for (size_t i = 0; status == LB_OK && i < COUNT_OF(keys); i++)
        status = lb_rules_strip(strip, "*", keys[i]);
    if (status == LB_OK)
        status = lb_process(strip, &from, &to, NULL, NULL);
    lb_rules_free(strip);
    lb_ctx_free(ctx);
    return status;
}

static enum lb_status compare_stripped(struct comparison *comparison, struct lb_rules *rules,
                                       struct input *input)
{
    const struct lb_options options = {
        .size = sizeof options, .on_kernel = compare_kernel, .user = comparison};
    const int copy = scratch_file(comparison->reporter);

    if (copy < 0)
        return LB_ERR_IO;
    enum lb_status status = write_stripped(input, copy);
    if (!input_adopt(input, copy))
        return LB_ERR_IO;
    if (status != LB_OK)
        return status;
    const struct lb_input from = input_for_library(input);
    status = lb_process(rules, &from, NULL, &options, NULL);
    /* A finding about the copy says nothing of the file. */
    return status == LB_ERR_FINDING ? LB_OK : status;
}

enum lb_status overrides_check(const struct overrides *overrides, struct lb_rules *rules,
                               const char *path, struct reporter *reporter)
{
    struct comparison comparison = {.overrides = overrides, .reporter = reporter};
    struct input input;
    enum lb_status status = LB_ERR_IO;

    if (input_open(&input, reporter, path, false))
        status = compare_stripped(&comparison, rules, &input);
    input_close(&input);
    if (status != LB_OK) {
        report(reporter, LB_ERROR, "io", path,
               "cannot compare the rules with --override-directive-values: %s",
               lb_status_string(status));
        return LB_ERR_IO;
    }
    return comparison.found_conflict ? LB_ERR_FINDING : LB_OK;
}
