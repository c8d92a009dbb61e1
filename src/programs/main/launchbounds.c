/* launchbounds: finds the job that the first argument names, and hands it the rest. */
#include <string.h>
#include <unistd.h>

#include "base/typo.h"
#include "programs/cli/report.h"
#include "programs/diff/diff.h"
#include "programs/edit/edit.h"
#include "programs/tune/tune.h"
#include "programs/wrap/wrap.h"

struct subcommand {
    const char *name;
    int (*job)(const struct entry *entry, int argc, char **argv);
    const char *summary;
};

#ifdef HAVE_LAUNCHES
#include "programs/launches/launches.h"
#include "programs/time/time.h"
#else
static int launches_main(const struct entry *entry, int argc, char **argv)
{
    struct reporter reporter = reporter_new(entry->name, NULL);

    (void)argc, (void)argv;
    report(&reporter, LB_ERROR, "usage", NULL,
           "this build cannot read traces; configure it without --disable-kernel-launches");
    return EXIT_TROUBLE;
}
#define time_main launches_main
#define tune_and_time_main tune_main
#endif

/* In the order in which a newcomer needs them. */
static const struct subcommand subcommands[] = {
    {"list", list_main, "show each kernel's registers, spills, occupancy and bounds"},
    {"diff", diff_main, "show what a change did to them, from two builds"},
    {"check", check_main, "find problems, such as a kernel that cannot launch"},
    {"launches", launches_main, "turn a profiler's trace into rules that say how kernels launch"},
    {"tune", tune_and_time_main, "find the bounds that let kernels launch, or stop them spilling"},
    {"edit", edit_main, "set or strip bounds in PTX, LLVM IR or AMDGPU code"},
    {"wrap", wrap_main, "apply rules inside a build, as a launcher of its compiler"},
    {"time", time_main, "say whether each kernel is faster in one build than in another"},
    {"audit", audit_main, "confirm that a finished build obeys the rules, as CI needs"},
};

static void print_overview(void)
{
    (void)puts("Usage: launchbounds COMMAND [OPTION]... [FILE]...\n"
               "See, check and change the launch bounds of NVIDIA and AMD GPU kernels,\n"
               "with no change to their source.\n");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        (void)printf("  %-10s%s\n", subcommands[i].name, subcommands[i].summary);
    (void)puts("\nStart with a program, a library or a build directory. These only read:\n"
               "  launchbounds list --sort spills build/\n"
               "  launchbounds diff old-build/ build/\n"
               "  launchbounds check -Wall build/\n\n"
               "'launchbounds help COMMAND' gives a command's options, and 'man launchbounds'\n"
               "shows how the commands fit together. --version prints the version.");
}

static const struct subcommand *find_subcommand(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (strcmp(subcommands[i].name, name) == 0)
            return &subcommands[i];
    return NULL;
}

static void report_unknown(struct reporter *reporter, const char *word)
{
    const char *names[COUNT_OF(subcommands)];

    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        names[i] = subcommands[i].name;
    /* "--list" is how the editors say it. */
    const char *nearest = lbi_nearest(slice_of(word + strspn(word, "-")), names, COUNT_OF(names));
    const bool is_option = word[0] == '-' && word[1] != '\0';
    if (!is_option && (word[0] == '-' || strpbrk(word, "./") || access(word, F_OK) == 0))
        report(reporter, LB_ERROR, "usage", NULL,
               "a command must come before '%s'; launchbounds list shows the kernels in it", word);
    else if (nearest)
        report(reporter, LB_ERROR, "usage", NULL, "unknown command '%s'; did you mean '%s'?", word,
               nearest);
    else if (is_option)
        report(reporter, LB_ERROR, "usage", NULL,
               "a command must come before the option '%s'; see --help", word);
    else
        report(reporter, LB_ERROR, "usage", NULL, "unknown command '%s'; see --help", word);
}

static int run_subcommand(const struct subcommand *subcommand, int argc, char **argv)
{
    char name[32];

    (void)snprintf(name, sizeof name, "launchbounds %s", subcommand->name);
    return entry_run(&(struct entry){name, LB_ANY_VENDOR, subcommand->job}, argc, argv);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int dispatch(const struct entry *entry, int argc, char **argv)
{
    struct reporter reporter = reporter_new(entry->name, NULL);
    const bool is_about_one = argc > 2 && asks_for_help(argv[1]);
    const char *word = is_about_one ? argv[2] : argc > 1 ? argv[1] : "help";
    const struct subcommand *subcommand = find_subcommand(word);

    if (subcommand && is_about_one)
        return run_subcommand(subcommand, 2, (char *[]){argv[2], (char[]){"--help"}, NULL});
    if (subcommand)
        return run_subcommand(subcommand, argc - 1, argv + 1);
    if (wrap_answers_cache(argv))
        return report_finish(&reporter, EXIT_CLEAN);
    if (asks_for_help(word)) {
        print_overview();
    } else if (strcmp(word, "--version") == 0) {
        (void)printf("launchbounds %s\n", lb_version());
    } else {
        report_unknown(&reporter, word);
        return EXIT_TROUBLE;
    }
    return report_finish(&reporter, EXIT_CLEAN);
}

int main(int argc, char **argv)
{
    if (argc > 0 && wrap_is_called_as_step(argv[0]))
        return entry_run(&(struct entry){"launchbounds wrap", LB_ANY_VENDOR, wrap_step_main}, argc,
                         argv);
    return entry_run(&(struct entry){"launchbounds", LB_ANY_VENDOR, dispatch}, argc, argv);
}
