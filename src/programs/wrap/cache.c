#include "programs/wrap/cache.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"

/* ccache sets this variable for the compiler that it runs, and sccache is the parent. */
bool cache_is_caller(void)
{
    char link[64];

    if (getenv("CCACHE_DISABLE"))
        return true;
    (void)snprintf(link, sizeof link, "/proc/%ld/exe", (long)getppid());
    char *parent = path_read_link(link);
    const bool is_cache = parent && strstr(path_last_name(parent), "cache");
    free(parent);
    return is_cache;
}

/* ccache's compiler_check may be a command, such as "%compiler% --version" or "%compiler% -v", and
 * it then knows a compiler by all that the command prints. With the real compiler's answer alone,
 * it would give the stand-in that compiler's objects. No compile has a lone option. */
void cache_identify_toolkit(const char *toolkit, char *const *argv)
{
    const bool is_lone_option = argv[1] && argv[1][0] == '-' && !argv[2];

    if (is_lone_option && cache_is_caller())
        (void)fprintf(stderr, "launchbounds %s, toolkit %s\n", lb_version(), toolkit);
}
