/* Under --override-directive-values, ptxas's own options win over the directives in the PTX. A rule
 * would then be in the embedded PTX and not in the cubin. */
#include "base/text.h"
#include "programs/cli/ptxas_options.h"
#include "programs/wrap/nvcc.h"

/* ptxas reads the leading decimal digits, so 0x80 is 0. */
static uint32_t leading_number(struct slice text)
{
    return (uint32_t)smaller(lbi_text_leading_number(text), UINT32_MAX);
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

struct overrides overrides_read(const char *const *arguments)
{
    const char *registers = ptxas_option_value(arguments, "--maxrregcount");
    struct overrides given = {.maxntid = {0, 1, 1}};
    struct ptxas_argument argument;
    size_t dimensions = 0;

    if (!ptxas_option_value(arguments, "--override-directive-values"))
        return (struct overrides){0};
    /* Beside --maxrregcount, ptxas ignores the other two. */
    if (registers)
        return (struct overrides){.maxrregcount = register_count(registers)};
    while (ptxas_next_argument(&arguments, &argument)) {
        if (strcmp(argument.name, "--maxntid") == 0)
            add_dimensions(given.maxntid, &dimensions, argument.value);
        else if (strcmp(argument.name, "--minnctapersm") == 0)
            given.minnctapersm = leading_number(slice_of(argument.value));
    }
    return given;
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

/* The kernel's own bound is another matter: the user may well mean to override that. An earlier
 * step may have written a rule's, so `if_unset` counts wherever the kernel has the rule's value. */
static bool has_bound_of_rule(const struct lb_kernel *kernel, enum lb_key key, uint32_t value[3])
{
    struct lb_request request = {.size = sizeof request};

    if (lb_kernel_request(kernel, key, &request) != LB_OK ||
        lb_kernel_bound(kernel, LB_AFTER, key, value) != LB_PRESENT)
        return false;
    return !request.if_unset || memcmp(request.setting.value, value, 3 * sizeof *value) == 0;
}

/* The option that ptxas would follow in place of this bound, or NULL. --maxrregcount also takes the
 * place of the register caps that the other two bounds imply. */
static const char *option_against(const struct overrides *given, const struct lb_kernel *kernel,
                                  enum lb_key key, const uint32_t bound[3])
{
    const uint32_t registers = given->maxrregcount;

    switch (key) {
    case LB_MAX_THREADS:
        if (given->maxntid[0] > 0 && memcmp(given->maxntid, bound, sizeof given->maxntid) != 0)
            return "--maxntid";
        return registers > 0 && !block_fits(kernel, bound, registers) ? "--maxrregcount" : NULL;
    case LB_MIN_BLOCKS:
        if (given->minnctapersm > 0 && given->minnctapersm != bound[0])
            return "--minnctapersm";
        return registers > 0 ? "--maxrregcount" : NULL;
    case LB_MAX_REGISTERS:
        return registers > 0 && registers != bound[0] ? "--maxrregcount" : NULL;
    default:
        return NULL;
    }
}

enum lb_status overrides_check(const struct pass *pass, struct lb_kernel *kernel,
                               struct reporter *reporter)
{
    enum lb_status status = LB_OK;

    for (enum lb_key key = 0; lb_key_name(key); key++) {
        uint32_t bound[3];
        if (!has_bound_of_rule(kernel, key, bound))
            continue;
        const char *option = option_against(pass->check_data, kernel, key, bound);
        if (!option)
            continue;
        report(reporter, LB_ERROR, "conflict", pass->path,
               "a rule sets %s of '%.200s', but under --override-directive-values ptxas would "
               "follow %s instead; drop one of those options, or change the rule",
               lb_key_name(key), lb_kernel_name(kernel), option);
        status = LB_ERR_FINDING;
    }
    return status;
}
