/* It is XDG's place for state, and not that for caches: builds' dependency files name what is in
 * it, and Make stops if such a file is gone. A container's user may have no home to write to, so
 * the second choice is in TMPDIR. */
#include "programs/cli/state.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/words.h"

/* NULL if there is none that Make, a shell and PATH all take as it is. */
static const char *place_in_home(void)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    const char *path = NULL;

    if (state && state[0] == '/')
        path = kept(path_join(state, "launchbounds"));
    else if (home && home[0] == '/')
        path = kept(path_join(home, ".local/state/launchbounds"));
    return path && !strpbrk(path, "=:;|\\\t\n#$`\"") ? path : NULL;
}

static const char *temporary_place(void)
{
    return kept(path_absolute(kept(
        string_printf("%s/launchbounds-state-%ju", temporary_directory(), (uintmax_t)geteuid()))));
}

/* Programs in it are run, so nobody else may be able to put one there. In TMPDIR anyone could have
 * made a link. */
static bool is_private(const char *path, bool may_be_link)
{
    struct stat status;

    return path && (may_be_link ? stat(path, &status) : lstat(path, &status)) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && access(path, W_OK) == 0;
}

const char *state_directory_find(void)
{
    const char *path = place_in_home();

    if (is_private(path, true))
        return path;
    path = temporary_place();
    return is_private(path, false) ? path : NULL;
}

const char *state_directory_make(struct reporter *reporter)
{
    const char *path = place_in_home();
    const bool is_there = path && make_directories(path, 0700);

    /* A full disk may pass, and a build should not change its toolkit halfway. */
    if (path && !is_there && errno == ENOSPC) {
        report_io(reporter, path, "make the directory");
        return NULL;
    }
    if (is_there && is_private(path, true))
        return path;
    path = temporary_place();
    if (path && (mkdir(path, 0700) == 0 || errno == EEXIST) && is_private(path, false))
        return path;
    report(reporter, LB_ERROR, "io", path,
           "cannot make a directory that only you can write to, here or in your home; name a place "
           "with XDG_STATE_HOME");
    return NULL;
}
