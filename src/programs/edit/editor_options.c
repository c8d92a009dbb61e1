/* The options of ptx-fix and amdgpu-note-patch, and the request that they make. */
#include <string.h>

#include "programs/cli/sources.h"
#include "programs/edit/editor.h"

#define SETS(key) (OPTION_SET + (int)(key))

static const struct option_spec nvidia_options[] = {
    {OPTION_LAUNCH_BOUNDS, 0, "launch-bounds", "T[,B[,C]]",
     "as CUDA's __launch_bounds__; 0 skips a slot"},
    {SETS(LB_MAX_THREADS), 0, "maxntid", "X[,Y[,Z]]", "the most threads per block"},
    {SETS(LB_REQUIRED_THREADS), 0, "reqntid", "X[,Y[,Z]]", "the exact block size"},
    {SETS(LB_MIN_BLOCKS), 0, "minnctapersm", "N", "the fewest blocks that must fit one SM"},
    {SETS(LB_MAX_REGISTERS), 0, "maxnreg", "N", "the most registers per thread"},
    {SETS(LB_MAX_CLUSTER_BLOCKS), 0, "maxclusterrank", "N", "the most blocks per cluster"},
    {SETS(LB_REQUIRED_CLUSTER_BLOCKS), 0, "reqnctapercluster", "X[,Y[,Z]]",
     "the exact cluster size"},
    {OPTION_ARCH, 0, "arch", "sm_NN", "check for this ptxas -arch; repeatable"},
    {OPTION_CLAMP, 0, "clamp", NULL, "lower a .minnctapersm that does not fit"},
    {OPTION_TARGET, 0, "target", "sm_NN", "rewrite .target, raising .version if needed"},
};

static const struct option_spec amd_options[] = {
    {SETS(LB_REQUIRED_THREADS), 0, "reqd-workgroup-size", "X[,Y[,Z]]", "the exact work-group size"},
    {SETS(LB_REQUIRED_THREADS), 0, "reqd", "X[,Y[,Z]]", "the same"},
    {SETS(LB_MAX_THREADS), 0, "max-flat-workgroup-size", "N", "the most work-items per group"},
    {SETS(LB_HINT_THREADS), 0, "workgroup-size-hint", "X[,Y[,Z]]", "the likely work-group size"},
    {OPTION_OCCUPANCY, 0, "occupancy", NULL, "with --list: registers, LDS and waves per SIMD"},
};

static const struct option_spec common_options[] = {
    {OPTION_STRIP, 0, "strip", "KEY[,KEY...]", "remove these keys, or 'all'"},
    {OPTION_RULES, 0, "rules", "FILE", "take bounds from a rules file; repeatable"},
    {OPTION_FROM_IR, 0, "from-ir", "FILE", "take bounds from LLVM IR; repeatable"},
    {OPTION_KERNEL, 'k', "kernel", "PATTERN", "only kernels that match; repeatable"},
    {OPTION_IF_UNSET, 0, "if-unset", NULL, "set a key only where none of its kind is set"},
    {OPTION_SYCL_ORDER, 0, "sycl-order", NULL, "sizes are in SYCL's order: 4,32 is 32,4,1"},
    {OPTION_FORCE, 0, "force", NULL, "allow edits that loosen a bound"},
    {OPTION_OUTPUT, 'o', "output", "FILE", "write there, not in place; - is stdout"},
    {OPTION_CHECK, 0, "check", NULL, "write nothing; fail if anything would change"},
    {OPTION_LIST, 0, "list", NULL, "write nothing; print each kernel's bounds"},
    {OPTION_JSON, 0, "json", NULL, "print JSON Lines on standard output"},
    {OPTION_VERBOSE, 'v', "verbose", NULL, "print each edit, and the rule behind it"},
    {OPTION_QUIET, 'q', "quiet", NULL, "print only errors"},
    {OPTION_WARNING, 'W', NULL, "NAME", "as in gcc: -Werror, -Wno-NAME, -Wno-error=NAME"},
};

static bool has_option(const struct option_spec *options, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(options[i].name, name) == 0)
            return true;
    return false;
}

static const char *hint_other_program(const struct command *command, const char *name)
{
    if (strcmp(command->program, "ptx-fix") == 0)
        return has_option(amd_options, COUNT_OF(amd_options), name)
                   ? "that is an option of amdgpu-note-patch"
                   : NULL;
    return has_option(nvidia_options, COUNT_OF(nvidia_options), name)
               ? "that is an option of ptx-fix"
               : NULL;
}

#define EXIT_STATUSES                                                                 \
    "Exit status: 0 done or clean; 1 an error finding, a refused edit, or a change\n" \
    "that --check found; 2 bad usage, unreadable input, or a failed write."

void editor_describe(enum lb_vendor vendor, struct command *command)
{
    *command = (struct command){.synopsis = "[OPTION]... FILE...", .hint = hint_other_program};
    if (vendor == LB_NVIDIA) {
        command->program = "ptx-fix";
        command->summary =
            "Set, strip, repair, check and list the launch bounds of kernels in PTX.\n"
            "Files are edited in place; - reads standard input and writes standard output.";
        command->closing = "Example: ptx-fix -k 'app::gemm<*>' --launch-bounds 256,2 k.ptx -o "
                           "out.ptx\n\n" EXIT_STATUSES;
        command_add(command, nvidia_options, COUNT_OF(nvidia_options));
    } else {
        command->program = "amdgpu-note-patch";
        command->summary =
            "Set, strip, repair, check and list the launch bounds of kernels in AMDGPU code\n"
            "objects, assembly and offload bundles. Files are edited in place; - reads\n"
            "standard input and writes standard output.";
        command->closing = "Example: amdgpu-note-patch -k scale --reqd 64,2 k.hsaco -o "
                           "out.hsaco\n\n" EXIT_STATUSES;
        command_add(command, amd_options, COUNT_OF(amd_options));
    }
    command_add(command, common_options, COUNT_OF(common_options));
}

static enum lb_status apply_option(const struct argument *argument, enum lb_vendor vendor,
                                   struct lb_rules *rules)
{
    switch (argument->id) {
    case OPTION_KERNEL:
        return lb_rules_select(rules, argument->value);
    case OPTION_ARCH:
        return lb_rules_add_arch(rules, argument->value);
    case OPTION_TARGET:
        return lb_rules_set_target(rules, argument->value);
    case OPTION_STRIP:
        return lb_rules_parse_strip(rules, argument->value, vendor);
    case OPTION_LAUNCH_BOUNDS:
        return lb_rules_parse_launch_bounds(rules, argument->value);
    default:
        return argument->id >= OPTION_SET
                   ? lb_rules_parse(rules, (enum lb_key)(argument->id - OPTION_SET),
                                    argument->value)
                   : LB_OK;
    }
}

/* In passes, so that the order of options does not matter. */
enum exit_status editor_build_request(const struct arguments *arguments, enum lb_vendor vendor,
                                      struct lb_ctx *ctx, struct lb_rules *rules,
                                      struct reporter *reporter)
{
    static const struct {
        int option;
        unsigned flag;
    } flag_options[] = {{OPTION_FORCE, LB_FORCE},
                        {OPTION_IF_UNSET, LB_IF_UNSET},
                        {OPTION_CLAMP, LB_CLAMP},
                        {OPTION_SYCL_ORDER, LB_SYCL_ORDER}};
    enum exit_status status = EXIT_CLEAN;
    const char *value = NULL;
    unsigned flags = 0;

    for (size_t i = 0; i < COUNT_OF(flag_options); i++)
        flags |= arguments_count(arguments, flag_options[i].option) > 0 ? flag_options[i].flag : 0;
    lb_rules_set_flags(rules, flags);
    for (size_t cursor = 0;
         status == EXIT_CLEAN && (value = arguments_next(arguments, OPTION_WARNING, &cursor));)
        status = exit_status_of(lb_ctx_set_warning(ctx, value));
    for (size_t i = 0; status == EXIT_CLEAN && i < arguments->count; i++)
        status = exit_status_of(apply_option(&arguments->list[i], vendor, rules));
    for (size_t cursor = 0;
         status == EXIT_CLEAN && (value = arguments_next(arguments, OPTION_RULES, &cursor));)
        status = sources_read_rules(rules, reporter, value);
    for (size_t cursor = 0;
         status == EXIT_CLEAN && (value = arguments_next(arguments, OPTION_FROM_IR, &cursor));)
        status = sources_read_ir(rules, reporter, value);
    return status;
}
