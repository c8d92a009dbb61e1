/* Tells whether a compiler cache is calling. stamp.c has what is done for every caller. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/wrap/stand_in.h"
#include "programs/wrap/wrap.h"

/* A version may follow the name, as in ccache-4.8, and Nix runs .ccache-wrapped. /proc adds
 * " (deleted)" for a server that has outlived an upgrade. */
static const char *name_of_cache(const char *program)
{
    struct slice rest = slice_of(path_last_name(program));

    slice_take_prefix(&rest, ".");
    slice_take_suffix(&rest, " (deleted)");
    slice_take_suffix(&rest, "-wrapped");
    const char *name = starts_with_any(rest, WORDS("ccache", "sccache", "cachepot", "buildcache"));
    if (!name)
        return NULL;
    rest = slice_from(rest, strlen(name));
    const bool has_dash = slice_take_prefix(&rest, "-v") || slice_take_prefix(&rest, "-");
    return is_digit(slice_at(rest, 0)) || (rest.length == 0 && !has_dash) ? name : NULL;
}

bool cache_has_name(const char *program)
{
    return name_of_cache(program) != NULL;
}

/* Its program, or NULL. */
static const char *find_cache(long process)
{
    const char *program = kept(path_read_link(kept(string_printf("/proc/%ld/exe", process))));

    return program && cache_has_name(program) ? program : NULL;
}

const char *cache_parent(void)
{
    return find_cache(getppid());
}

/* ccache sets this variable for the compiler that it runs, and sccache is the parent. */
bool cache_is_caller(void)
{
    return getenv("CCACHE_DISABLE") || cache_parent();
}

/* sccache takes the launcher's words for further sources, so it runs the command as it is. ccache
 * does so too, but in its own place, which leaves no sign of it. */
const char *cache_that_gave_up(void)
{
    const char *parent = cache_parent();

    return parent && strcmp(name_of_cache(parent), "sccache") == 0 && access(parent, X_OK) == 0
               ? parent
               : NULL;
}

/* sccache refuses to run a program until it has preprocessed a file that names its family. */
bool wrap_answers_cache(char **argv)
{
    const char *const *words = (const char *const *)argv;

    if (!argv[1] || argv[1][0] != '-' || !has_word(words, "-E") || !cache_that_gave_up())
        return false;
    (void)printf("compiler_id=gcc\ncompiler_version=\"launchbounds %s\"\n", lb_version());
    return true;
}

bool cache_runs_caller(void)
{
    static const char key[] = "\nPPid:";
    struct buf status = new_buf();

    read_regular_file(kept(string_printf("/proc/%ld/status", (long)getppid())), &status);
    const char *line = strstr(lbi_buf_string(&status), key);
    const bool has_cache = line && find_cache(strtol(line + strlen(key), NULL, 10));
    lbi_buf_free(&status);
    return has_cache;
}

/* ccache's compiler_check may be a command, such as "%compiler% --version" or "%compiler% -v", and
 * it then knows a compiler by all that the command prints. With the real compiler's answer alone,
 * it would give the stand-in that compiler's objects. No compile has a lone option. */
void cache_identify_toolkit(const char *toolkit, const char *const *argv)
{
    const bool is_lone_option = argv[1] && argv[1][0] == '-' && !argv[2];

    if (is_lone_option && cache_is_caller())
        (void)fprintf(stderr, "launchbounds %s, toolkit %s\n", lb_version(), toolkit);
}
