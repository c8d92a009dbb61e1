#include "programs/wrap/clang_arguments.h"

#include <string.h>
#include <sys/stat.h>

/* Keeps libiberty.h from declaring its own basename. */
#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/libiberty.h>
#else
#include <libiberty.h>
#endif

#include "programs/wrap/words.h"

/* The driver itself writes the files of the first three, and changes directory for the last. */
static const char *driver_option_in(const char *word)
{
    static const char *const options[] = {"-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report",
                                          "-working-directory"};

    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (slice_starts(slice_of(word), options[i]))
            return options[i];
    return NULL;
}

/* The word after such an option is for another program. */
static bool forwards_next_word(const char *word)
{
    static const char *const options[] = {"-Xlinker",         "-Xassembler", "-Xcuda-ptxas",
                                          "-Xcuda-fatbinary", "-mllvm",      NULL};

    return is_among(word, options) || slice_starts(slice_of(word), "-Xoffload-");
}

static void read_word(struct clang_arguments *arguments, const char *word)
{
    static const char *const dry_runs[] = {"-###", "-fdriver-only", NULL};
    static const char *const colour_refusals[] = {
        "-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color=never", NULL};

    if (is_among(word, dry_runs))
        arguments->is_dry_run = true;
    if (is_among(word, colour_refusals))
        arguments->refuses_colour = true;
    if (strcmp(word, "-v") == 0)
        arguments->is_verbose = true;
    if (!arguments->driver_option)
        arguments->driver_option = driver_option_in(word);
}

struct clang_arguments clang_arguments_read(char *const *argv)
{
    struct clang_arguments arguments = {0};
    char **words = (char **)argv;
    int count = countargv(argv);

    /* It writes only to a copy, which it makes at the first response file. It skips a pipe. */
    expandargv(&count, &words);
    arguments.is_lone_job = count > 1 && slice_starts(slice_of(words[1]), "-cc1");
    for (int i = 1; i < count; i++) {
        if (forwards_next_word(words[i]))
            i++;
        else
            read_word(&arguments, words[i]);
    }
    if (words != argv)
        freeargv(words);
    return arguments;
}

const char *clang_arguments_find_pipe(char *const *argv)
{
    struct stat status;

    for (char *const *word = argv + 1; *word; word++)
        if ((*word)[0] == '@' && stat(*word + 1, &status) == 0 && S_ISFIFO(status.st_mode))
            return *word;
    return NULL;
}
