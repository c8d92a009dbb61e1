/* Tells whether a compiler cache is calling. stamp.c has what is done for every caller. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/wrap/stand_in.h"

static bool is_cache(long process)
{
    const char *program = kept(path_read_link(kept(string_printf("/proc/%ld/exe", process))));

    return program && strstr(path_last_name(program), "cache");
}

/* ccache sets this variable for the compiler that it runs, and sccache is the parent. */
bool cache_is_caller(void)
{
    return getenv("CCACHE_DISABLE") || is_cache(getppid());
}

bool cache_runs_caller(void)
{
    static const char key[] = "\nPPid:";
    struct buf status = new_buf();

    read_regular_file(kept(string_printf("/proc/%ld/status", (long)getppid())), &status);
    const char *line = strstr(lbi_buf_string(&status), key);
    const bool has_cache = line && is_cache(strtol(line + strlen(key), NULL, 10));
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
