/* The options of ptx-fix and amdgpu-note-patch, and the request that they make. */
#include <string.h>

#include "base/typo.h"
#include "programs/cli/sources.h"
#include "programs/edit/editor.h"

#define SETS(key) (OPTION_SET + (int)(key))

enum { LONGEST_OPTION = 48 };

static const struct option_spec nvidia_options[] = {
    {OPTION_LAUNCH_BOUNDS, 0, "launch-bounds", "T[,B[,C]]",
     "as CUDA's __launch_bounds__; 0 skips a slot"},
    {OPTION_ARCH, 0, "arch", "sm_NN", "check for this ptxas -arch; repeatable"},
    {OPTION_CLAMP, 0, "clamp", NULL, "lower a .minnctapersm that does not fit"},
    {OPTION_TARGET, 0, "target", "sm_NN", "rewrite .target, raising .version if needed"},
};

static const struct option_spec amd_options[] = {
    {SETS(LB_REQUIRED_THREADS), 0, "reqd", "X[,Y[,Z]]", "short for --reqd-workgroup-size"},
    {OPTION_ARCH, 0, "arch", "gfxNNN", "the GPU of IR that names none"},
    {OPTION_CLAMP, 0, "clamp", NULL, "in IR: lower a waves_per_eu that does not fit"},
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
    {OPTION_RESOURCES, 0, "resources", NULL, "with --list: registers, spills and occupancy"},
    {OPTION_AUDIT, 0, "audit", NULL, "--check for a finished build: all rules must hold"},
    {OPTION_BASELINE, 0, "baseline", "FILE", "fail if worse than this saved JSON listing"},
    {OPTION_JSON, 0, "json", NULL, "print JSON Lines on standard output"},
    {OPTION_VERBOSE, 'v', "verbose", NULL, "print each edit, and the rule behind it"},
    {OPTION_QUIET, 'q', "quiet", NULL, "print only errors"},
    {OPTION_WARNING, 'W', NULL, "NAME", "as in gcc: -Werror, -Wno-NAME, -Wno-error=NAME"},
};

/* The reverse of SETS. */
static bool sets_key(int option)
{
    return option >= OPTION_SET;
}

static enum lb_key key_set_by(int option)
{
    return (enum lb_key)(option - OPTION_SET);
}

bool editor_asks_for_edits(const struct arguments *arguments)
{
    static const int editing[] = {OPTION_STRIP,         OPTION_RULES, OPTION_FROM_IR,
                                  OPTION_LAUNCH_BOUNDS, OPTION_CLAMP, OPTION_TARGET};

    for (size_t i = 0; i < COUNT_OF(editing); i++)
        if (arguments_count(arguments, editing[i]) > 0)
            return true;
    for (size_t i = 0; i < arguments->count; i++)
        if (sets_key(arguments->list[i].id))
            return true;
    return false;
}

/* The option for a key is its spelling: --maxntid, --reqd-workgroup-size. */
static void add_key_option(struct command *command, enum lb_key key, const struct lb_key_info *info,
                           char name[LONGEST_OPTION])
{
    static const char *const value_names[] = {[1] = "N", [2] = "MIN[,MAX]", [3] = "X[,Y[,Z]]"};
    const char *spelling = info->spelling + strspn(info->spelling, ".");

    (void)snprintf(name, LONGEST_OPTION, "%s", spelling);
    for (char *underscore = name; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    command_add(command,
                &(struct option_spec){SETS(key), 0, name, value_names[info->values], info->summary},
                1);
}

static void add_vendor_options(struct command *command, enum lb_vendor vendor)
{
    /* A command only points at the names of its options. */
    static char nvidia_names[MOST_OPTIONS][LONGEST_OPTION];
    static char amd_names[MOST_OPTIONS][LONGEST_OPTION];
    struct lb_key_info info = {.size = sizeof info};

    for (enum lb_key key = (enum lb_key)0; lb_key_describe(key, vendor, &info) == LB_OK; key++)
        if (info.can_set)
            add_key_option(command, key, &info,
                           vendor == LB_NVIDIA ? nvidia_names[key] : amd_names[key]);
    if (vendor == LB_NVIDIA)
        command_add(command, nvidia_options, COUNT_OF(nvidia_options));
    else
        command_add(command, amd_options, COUNT_OF(amd_options));
}

static bool vendor_has_option(enum lb_vendor vendor, const char *name)
{
    struct command command = {0};

    add_vendor_options(&command, vendor);
    for (size_t i = 0; i < command.option_count; i++)
        if (strcmp(command.options[i].name, name) == 0)
            return true;
    return false;
}

/* For a key's name in a rules file, such as --max-threads. */
static const char *hint_option_for_key(const struct command *command, const char *typed)
{
    static char hint[2 * LONGEST_OPTION];

    for (size_t i = 0; i < command->option_count; i++) {
        const struct option_spec *option = &command->options[i];
        if (sets_key(option->id) &&
            lbi_is_spelling_of(slice_of(typed), slice_of(lb_key_name(key_set_by(option->id))))) {
            (void)snprintf(hint, sizeof hint, "did you mean --%s?", option->name);
            return hint;
        }
    }
    return NULL;
}

static const char *hint_for_option(const struct command *command, const char *name)
{
    const bool is_for_nvidia = strcmp(command->program, "ptx-fix") == 0;

    if (is_for_nvidia && vendor_has_option(LB_AMD, name))
        return "that is an option of amdgpu-note-patch";
    if (!is_for_nvidia && vendor_has_option(LB_NVIDIA, name))
        return "that is an option of ptx-fix";
    if (!is_for_nvidia && strcmp(name, "maxrregcount") == 0)
        return "that is an option of ptxas; in AMDGPU IR, --waves-per-eu limits the registers";
    return hint_option_for_key(command, name);
}

#define EXIT_STATUSES                                                                 \
    "Exit status: 0 done or clean; 1 an error finding, a refused edit, or a change\n" \
    "that --check found; 2 bad usage, unreadable input, or a failed write."

void editor_describe(enum lb_vendor vendor, struct command *command)
{
    *command = (struct command){.synopsis = "[OPTION]... FILE...", .hint = hint_for_option};
    if (vendor == LB_NVIDIA) {
        command->program = "ptx-fix";
        command->summary =
            "Set, strip, repair, check and list the launch bounds of kernels in PTX.\n"
            "Files are edited in place; - reads standard input and writes standard output.";
        command->closing = "Example: ptx-fix -k 'app::gemm<*>' --launch-bounds 256,2 k.ptx -o "
                           "out.ptx\n\n" EXIT_STATUSES;
    } else {
        command->program = "amdgpu-note-patch";
        command->summary =
            "Set, strip, repair, check and list the launch bounds of kernels in AMDGPU code\n"
            "objects, assembly and offload bundles. Files are edited in place; - reads\n"
            "standard input and writes standard output.";
        command->closing = "Example: amdgpu-note-patch -k scale --reqd 64,2 k.hsaco -o "
                           "out.hsaco\n\n" EXIT_STATUSES;
    }
    add_vendor_options(command, vendor);
    command_add(command, common_options, COUNT_OF(common_options));
}

static enum lb_status apply_option(const struct argument *argument, enum lb_vendor vendor,
                                   struct lb_rules *rules)
{
    if (sets_key(argument->id))
        return lb_rules_parse(rules, key_set_by(argument->id), argument->value);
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
        return LB_OK;
    }
}

static unsigned rules_flags(const struct arguments *arguments)
{
    static const struct {
        int option;
        unsigned flag;
    } flag_options[] = {{OPTION_FORCE, LB_FORCE},
                        {OPTION_IF_UNSET, LB_IF_UNSET},
                        {OPTION_CLAMP, LB_CLAMP},
                        {OPTION_AUDIT, LB_AUDIT},
                        {OPTION_SYCL_ORDER, LB_SYCL_ORDER}};
    unsigned flags = 0;

    for (size_t i = 0; i < COUNT_OF(flag_options); i++)
        if (arguments_count(arguments, flag_options[i].option) > 0)
            flags |= flag_options[i].flag;
    return flags;
}

/* In passes, so that the order of options does not matter. */
enum exit_status editor_build_request(const struct arguments *arguments, enum lb_vendor vendor,
                                      struct lb_ctx *ctx, struct lb_rules *rules,
                                      struct reporter *reporter)
{
    const struct argument *list = arguments->list;
    enum exit_status status = EXIT_CLEAN;

    lb_rules_set_flags(rules, rules_flags(arguments));
    for (size_t i = 0; status == EXIT_CLEAN && i < arguments->count; i++)
        if (list[i].id == OPTION_WARNING)
            status = exit_status_of(lb_ctx_set_warning(ctx, list[i].value));
    for (size_t i = 0; status == EXIT_CLEAN && i < arguments->count; i++)
        status = exit_status_of(apply_option(&list[i], vendor, rules));
    for (size_t i = 0; status == EXIT_CLEAN && i < arguments->count; i++)
        if (list[i].id == OPTION_RULES)
            status = sources_read_rules(rules, reporter, list[i].value);
    for (size_t i = 0; status == EXIT_CLEAN && i < arguments->count; i++)
        if (list[i].id == OPTION_FROM_IR)
            status = sources_read_ir(rules, reporter, list[i].value);
    return status;
}
