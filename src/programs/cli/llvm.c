/* Debian and conda-forge name a program for its version, as in llvm-dis-19. Others have the plain
 * name, and ROCm keeps its own off PATH. So each candidate is asked for its version. */
#include "programs/cli/llvm.h"

#include <stdlib.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/spawn.h"

enum fit { CANNOT_ASK, OTHER_VERSION, SAME_MAJOR, SAME_RELEASE };

static struct slice major_of(struct slice release)
{
    return slice_head(release, slice_find(release, 0, '.'));
}

/* The banner has "LLVM version 22.1.8" or "clang version 22.1.8 (...)". */
static enum fit ask_version(struct reporter *reporter, const char *path, struct slice release)
{
    struct captured run;
    enum fit fit = CANNOT_ASK;

    if (spawn_capture(reporter, WORDS(path, "--version"), -1, &run)) {
        struct slice own = lbi_text_after(buf_slice(&run.output), " version ");
        size_t length = 0;
        while (length < own.length && !is_space(own.data[length]))
            length++;
        own.length = length;
        fit = slice_equal(major_of(own), major_of(release)) ? SAME_MAJOR : OTHER_VERSION;
        if (slice_equal(own, release))
            fit = SAME_RELEASE;
    }
    captured_free(&run);
    return fit;
}

static void list_directories(struct words *directories, const char *beside)
{
    const char *path = getenv("PATH");
    const char *rocm = getenv("ROCM_PATH");
    char *real = beside ? realpath(beside, NULL) : NULL;

    if (real)
        words_printf(directories, "%.*s", (int)(path_last_name(real) - real), real);
    words_split(directories, path ? path : "/usr/bin", ":");
    words_printf(directories, "%s/llvm/bin", rocm && rocm[0] ? rocm : "/opt/rocm");
    free(real);
}

/* Sets *found to a new string, or NULL. */
static bool search(struct reporter *reporter, const char *name, struct slice release,
                   const char *beside, char **found)
{
    char *numbered = string_printf("%s-%.*s", name, SLICE_ARGS(major_of(release)));
    struct words directories = {0};
    enum fit fit = OTHER_VERSION;
    char *best = NULL;

    list_directories(&directories, beside);
    for (size_t i = 0; i < 2 * directories.count && fit != SAME_RELEASE && fit != CANNOT_ASK; i++) {
        char *path = spawn_find_in(directories.list[i / 2], i % 2 ? name : numbered, NULL);
        fit = path ? ask_version(reporter, path, release) : OTHER_VERSION;
        if (fit == OTHER_VERSION || (fit == SAME_MAJOR && best)) {
            free(path);
            continue;
        }
        free(best);
        best = path;
    }
    words_free(&directories);
    free(numbered);
    *found = best;
    return fit != CANNOT_ASK;
}

/* A directory or an archive may have thousands of modules, so the answers are remembered. */
bool llvm_find(struct reporter *reporter, const char *name, const char *release, const char *beside,
               const char **path)
{
    static struct words known; /* a question, then its answer, which is empty for none */
    char *question = string_printf("%s %s %s", name, release, beside ? beside : "");
    char *found = NULL;
    bool ok = true;

    if (release[0] && !value_after(known.list, question)) {
        ok = search(reporter, name, slice_of(release), beside, &found);
        if (ok)
            words_add_all(&known, WORDS(question, found ? found : ""));
    }
    const char *answer = value_after(known.list, question);
    *path = answer && answer[0] ? answer : NULL;
    free(question);
    free(found);
    return ok;
}
