#include "programs/wrap/cache.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"

static bool is_cache(long process)
{
    char link[64];

    (void)snprintf(link, sizeof link, "/proc/%ld/exe", process);
    char *program = path_read_link(link);
    const bool has_the_name = program && strstr(path_last_name(program), "cache");
    free(program);
    return has_the_name;
}

/* ccache sets this variable for the compiler that it runs, and sccache is the parent. */
bool cache_is_caller(void)
{
    return getenv("CCACHE_DISABLE") || is_cache(getppid());
}

bool cache_runs_caller(void)
{
    static const char key[] = "PPid:";
    char line[256];
    long grandparent = 0;

    (void)snprintf(line, sizeof line, "/proc/%ld/status", (long)getppid());
    FILE *status = fopen(line, "r");
    if (!status)
        return false;
    while (grandparent == 0 && fgets(line, sizeof line, status))
        if (slice_starts(slice_of(line), key))
            grandparent = strtol(line + strlen(key), NULL, 10);
    (void)fclose(status);
    return is_cache(grandparent);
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
