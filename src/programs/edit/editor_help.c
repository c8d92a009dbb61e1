/* What each way into the editor offers, and the words in which it gives advice. */
#include <string.h>

#include "programs/edit/editor.h"

/* Sets of ways. A check is an edit that is not written, so it takes whatever an edit does. */
enum {
    PTX_FIX = 1 << WAY_PTX_FIX,
    NOTE_PATCH = 1 << WAY_NOTE_PATCH,
    EDIT = 1 << WAY_EDIT,
    CHECK = 1 << WAY_CHECK,
    AUDIT = 1 << WAY_AUDIT,
    LIST = 1 << WAY_LIST,
    FIXED = PTX_FIX | NOTE_PATCH,
    EDITS = EDIT | CHECK,
    WITH_BOUNDS = EDITS | AUDIT,
    ALL = FIXED | WITH_BOUNDS | LIST
};

static const struct {
    unsigned ways;
    struct option_spec spec;
} editor_options[] = {
    {NOTE_PATCH,
     {OPTION_FOR_KEY(LB_REQUIRED_THREADS), 0, "reqd", "X[,Y[,Z]]",
      "short for --reqd-workgroup-size"}},
    {PTX_FIX | WITH_BOUNDS,
     {OPTION_LAUNCH_BOUNDS, 0, "launch-bounds", "T[,B[,C]]",
      "as CUDA's __launch_bounds__; 0 skips a slot"}},
    {PTX_FIX, {OPTION_ARCH, 0, "arch", "sm_NN", "check for this ptxas -arch; repeatable"}},
    {NOTE_PATCH, {OPTION_ARCH, 0, "arch", "gfxNNN", "the GPU of IR that names none"}},
    {WITH_BOUNDS,
     {OPTION_ARCH, 0, "arch", "ARCH", "select code for it, or check a PTX file for it"}},
    {LIST, {OPTION_ARCH, 0, "arch", "ARCH", "only this GPU's code; repeatable"}},
    {PTX_FIX, {OPTION_CLAMP, 0, "clamp", NULL, "lower a .minnctapersm that does not fit"}},
    {NOTE_PATCH, {OPTION_CLAMP, 0, "clamp", NULL, "in IR: lower a waves_per_eu that does not fit"}},
    {WITH_BOUNDS,
     {OPTION_CLAMP, 0, "clamp", NULL, "lower min_blocks or waves_per_eu until it fits"}},
    {PTX_FIX | EDITS,
     {OPTION_TARGET, 0, "target", "sm_NN", "rewrite .target, raising .version if needed"}},
    {FIXED | WITH_BOUNDS,
     {OPTION_STRIP, 0, "strip", "KEY[,KEY...]", "remove these keys, or 'all'"}},
    {FIXED | WITH_BOUNDS,
     {OPTION_RULES, 0, "rules", "FILE", "take bounds from a rules file; repeatable"}},
    {LIST, {OPTION_RULES, 0, "rules", "FILE", "occupancy at these launches; repeatable"}},
    {FIXED | WITH_BOUNDS,
     {OPTION_FROM_IR, 0, "from-ir", "FILE", "take bounds from LLVM IR; repeatable"}},
    {ALL, {OPTION_KERNEL, 'k', "kernel", "PATTERN", "only kernels that match; repeatable"}},
    {FIXED | WITH_BOUNDS,
     {OPTION_IF_UNSET, 0, "if-unset", NULL, "set a key only where none of its kind is set"}},
    {FIXED | WITH_BOUNDS,
     {OPTION_SYCL_ORDER, 0, "sycl-order", NULL, "sizes are in SYCL's order: 4,32 is 32,4,1"}},
    {FIXED | EDITS, {OPTION_FORCE, 0, "force", NULL, "allow edits that loosen a bound"}},
    {FIXED | EDIT,
     {OPTION_OUTPUT, 'o', "output", "FILE", "write there, not in place; - is stdout"}},
    {PTX_FIX | EDIT, {OPTION_PTXAS, 0, "ptxas", "PROGRAM", "assembles a fatbin's cubins again"}},
    {FIXED, {OPTION_CHECK, 0, "check", NULL, "write nothing; fail if anything would change"}},
    {FIXED, {OPTION_LIST, 0, "list", NULL, "write nothing; print each kernel's bounds"}},
    {FIXED,
     {OPTION_RESOURCES, 0, "resources", NULL, "with --list: registers, spills and occupancy"}},
    {LIST, {OPTION_SORT, 0, "sort", "spills|registers|occupancy|name", "worst first, or by name"}},
    {FIXED, {OPTION_AUDIT, 0, "audit", NULL, "--check for a finished build: all rules must hold"}},
    {FIXED | CHECK | AUDIT,
     {OPTION_BASELINE, 0, "baseline", "FILE", "fail if worse than this saved JSON listing"}},
    {ALL, {OPTION_JSON, 0, "json", NULL, "print JSON Lines on standard output"}},
    {FIXED | WITH_BOUNDS,
     {OPTION_VERBOSE, 'v', "verbose", NULL, "print each edit, and the rule behind it"}},
    {ALL, {OPTION_QUIET, 'q', "quiet", NULL, "print only errors"}},
    {ALL, {OPTION_WARNING, 'W', NULL, "NAME", "as in gcc: -Werror, -Wno-NAME, -Wno-error=NAME"}},
};

#define FILES "[OPTION]... FILE..."
#define PATHS "[OPTION]... FILE|DIRECTORY..."
#define TROUBLE "2 bad usage, or unreadable input."
#define FIXED_STATUSES                                                                \
    "Exit status: 0 done or clean; 1 an error finding, a refused edit, or a change\n" \
    "that --check found; 2 bad usage, unreadable input, or a failed write."

static const struct {
    const char *name, *synopsis, *summary, *closing;
} ways[WAY_COUNT] = {
    [WAY_PTX_FIX] =
        {"ptx-fix", FILES,
         "Set, strip, repair, check and list the launch bounds of kernels in PTX.\n"
         "Files are edited in place; - reads standard input and writes standard output.",
         "Example: ptx-fix -k 'app::gemm<*>' --launch-bounds 256,2 k.ptx -o "
         "out.ptx\n\n" FIXED_STATUSES},
    [WAY_NOTE_PATCH] =
        {"amdgpu-note-patch", FILES,
         "Set, strip, repair, check and list the launch bounds of kernels in AMDGPU code\n"
         "objects and assembly, also inside bundles, libraries and programs. Files are\n"
         "edited in place; - reads standard input and writes standard output.",
         "Example: amdgpu-note-patch -k scale --reqd 64,2 k.hsaco -o out.hsaco\n\n" FIXED_STATUSES},
    [WAY_EDIT] =
        {"launchbounds edit", FILES,
         "Set, strip and repair launch bounds in PTX, LLVM IR and AMDGPU code.\n"
         "Files are edited in place; - reads standard input and writes standard output.",
         "Example: launchbounds edit -k 'app::gemm<*>' --max-threads 256 k.ptx -o out.ptx\n\n"
         "Exit status: 0 done; 1 an error finding or a refused edit; 2 bad usage,\n"
         "unreadable input, or a failed write."},
    [WAY_CHECK] =
        {"launchbounds check", PATHS,
         "Find problems with launch bounds, and what an edit would change. Writes nothing.",
         "Example: launchbounds check -Wall --rules launches.yaml build/\n\n"
         "Exit status: 0 clean; 1 an error finding, or a change that is due;\n" TROUBLE},
    [WAY_AUDIT] =
        {"launchbounds audit", PATHS,
         "Confirm that a finished build obeys its rules, or is no worse than a baseline.",
         "Example: launchbounds audit --rules tuned.yaml build/app\n\n"
         "Exit status: 0 confirmed; 1 a rule is broken, or cannot be confirmed;\n" TROUBLE},
    [WAY_LIST] =
        {"launchbounds list", PATHS,
         "Print each GPU kernel's registers, spills, occupancy and bounds. Writes nothing.",
         "Example: launchbounds list --sort spills --arch sm_90 build/\n\n"
         "Exit status: 0 listed; 1 nothing matched, or a rule is broken;\n" TROUBLE},
};

enum { LONGEST_TEXT = 64 };

static void write_dashed(char out[LONGEST_TEXT], const char *name)
{
    (void)snprintf(out, LONGEST_TEXT, "%s", name);
    for (char *underscore = out; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
}

/* The option for a key is its name in the rules or, with the vendor fixed, that vendor's spelling:
 * --max-threads, --maxntid, --max-flat-workgroup-size. */
static void add_key_option(struct command *command, enum way way, enum lb_key key)
{
    static const char *const value_names[] = {[1] = "N", [2] = "MIN[,MAX]", [3] = "X[,Y[,Z]]"};
    /* A command only points at the texts of its options. */
    static char texts[WAY_COUNT][LB_KEY_ROOM][2][LONGEST_TEXT];
    char *name = texts[way][key][0];
    char *help = texts[way][key][1];
    struct lb_key_info nvidia = {.size = sizeof nvidia};
    struct lb_key_info amd = {.size = sizeof amd};

    lb_key_describe(key, LB_NVIDIA, &nvidia);
    lb_key_describe(key, LB_AMD, &amd);
    const bool has_vendor = (FIXED >> way & 1) != 0;
    const bool is_amds = has_vendor ? way == WAY_NOTE_PATCH : !nvidia.can_set;
    const struct lb_key_info *info = is_amds ? &amd : &nvidia;
    if (!info->can_set)
        return;
    const char *only = is_amds ? "AMD: " : "NVIDIA: ";
    (void)snprintf(help, LONGEST_TEXT, "%s%s",
                   has_vendor || (nvidia.can_set && amd.can_set) ? "" : only, info->summary);
    write_dashed(name,
                 has_vendor ? info->spelling + strspn(info->spelling, ".") : lb_key_name(key));
    command_add(
        command,
        &(struct option_spec){OPTION_FOR_KEY(key), 0, name, value_names[info->values], help}, 1);
}

static bool is_fixed(const char *way_name)
{
    return !slice_starts(slice_of(way_name), "launchbounds");
}

/* For an option that another way has, as `theirs`. Who types one vendor's spelling into the other
 * vendor's program has probably mistaken the program. */
static const char *hint_from(const struct command *command, enum way way,
                             const struct option_spec *theirs)
{
    static char hint[96];
    const struct option_spec *ours = command_option(command, theirs->id);

    if (ours && (!is_fixed(command->program) || !is_fixed(ways[way].name) ||
                 strcmp(command->program, ways[way].name) == 0))
        (void)snprintf(hint, sizeof hint, "did you mean --%s?", ours->name);
    else
        (void)snprintf(hint, sizeof hint, "that is an option of %s", ways[way].name);
    return hint;
}

static const char *hint_for_option(const struct command *command, const char *name)
{
    const bool is_subcommand = !is_fixed(command->program);
    struct command other;
    char dashed[LONGEST_TEXT];

    if (strcmp(name, "list") == 0 || strcmp(name, "check") == 0 || strcmp(name, "audit") == 0)
        return "that is a command of its own; see launchbounds --help";
    if (strcmp(name, "maxrregcount") == 0 && !is_subcommand)
        return "that is an option of ptxas; in AMDGPU IR, --waves-per-eu limits the registers";
    write_dashed(dashed, name);
    /* The ways of the same family come first. */
    for (int i = 0; i < WAY_COUNT; i++) {
        const enum way way = (enum way)((i + (is_subcommand ? WAY_EDIT : 0)) % WAY_COUNT);
        editor_describe(way, &other);
        const struct option_spec *theirs = command_find(&other, slice_of(dashed));
        if (theirs)
            return hint_from(command, way, theirs);
    }
    return NULL;
}

void editor_describe(enum way way, struct command *command)
{
    *command = (struct command){.program = ways[way].name,
                                .synopsis = ways[way].synopsis,
                                .summary = ways[way].summary,
                                .closing = ways[way].closing,
                                .hint = hint_for_option};
    for (enum lb_key key = (enum lb_key)0; way != WAY_LIST && lb_key_name(key); key++)
        add_key_option(command, way, key);
    for (size_t i = 0; i < COUNT_OF(editor_options); i++)
        if (editor_options[i].ways >> way & 1)
            command_add(command, &editor_options[i].spec, 1);
}

#define BOTH_VENDORS ", or launchbounds, which reads both vendors' code"

/* The first row for a remedy counts. So the subcommands' own words come first, and the two programs
 * start after them. */
enum { SUBCOMMAND_ROWS = 4 };
static const struct advice advice[] = {
    {REMEDY_BLOCK_SHAPE, "; for a block shape, use --max-threads", NULL},
    {REMEDY_INSPECT, "; launchbounds list and launchbounds check can read it", NULL},
    {REMEDY_EDIT_PTX,
     ": with launchbounds edit after llc, or with launchbounds wrap under nvcc or clang", NULL},
    {REMEDY_REPAIR_IR, "; run launchbounds edit on the .ll file to pad them", NULL},

    [SUBCOMMAND_ROWS] = {REMEDY_FORCE_EDIT, ", or pass --force", NULL},
    {REMEDY_FORCE_RAISE, "; --force would raise it", NULL},
    {REMEDY_FORCE_STRIP, "; --force silences this", NULL},
    {REMEDY_CLAMP, "; --clamp lowers it to that", NULL},
    {REMEDY_CLAMP_EACH, "; --clamp lowers it to that, or further if another --arch needs it", NULL},
    {REMEDY_SET_TARGET, "; --target ", " would raise it"},
    {REMEDY_NAME_ARCH, "; name the GPU that it will be compiled for, as in --arch ", ""},
    {REMEDY_BLOCK_SHAPE, "; for a block shape, use --maxntid", NULL},
    {REMEDY_INSPECT, "; --list and --check can read it", NULL},
    {REMEDY_EDIT_PTX, ": with ptx-fix after llc, or with ptxas-wrap under nvcc or clang", NULL},
    {REMEDY_REPAIR_IR, "; run amdgpu-note-patch on the .ll file to pad them", NULL},
    {REMEDY_CHOOSE_PTXAS, "; put it on PATH, or name it with --ptxas", NULL},
    {REMEDY_SELECT_ARCH, ", as with --arch ", ""},
    {REMEDY_READ_IR, ", passing the IR with --from-ir", NULL},
    {REMEDY_NVIDIA_INPUT, "; use ptx-fix" BOTH_VENDORS, NULL},
    {REMEDY_AMD_INPUT, "; use amdgpu-note-patch" BOTH_VENDORS, NULL},
    {REMEDY_NVIDIA_MEMBERS, "; use ptx-fix for that" BOTH_VENDORS, NULL},
    {REMEDY_AMD_MEMBERS, "; use amdgpu-note-patch for that" BOTH_VENDORS, NULL},
    {NULL, NULL, NULL},
};

const struct advice *editor_advice(enum lb_vendor vendor)
{
    return vendor == LB_ANY_VENDOR ? advice : advice + SUBCOMMAND_ROWS;
}
