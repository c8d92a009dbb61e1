/* A signal handler cannot walk a directory, and other programs add files to this one. So a child
 * process removes it, when the pipe from its parent closes. That happens however the parent ends.
 */
#include "programs/wrap/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/cli/signals.h"
#include "programs/cli/spawn.h"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

/* Signals stay blocked here, so that an interrupt of the whole build spares the cleaner. */
static _Noreturn void clean_up_after_parent(const char *path, const int ends[2])
{
    enum { MOST_OPEN_DIRECTORIES = 8 };
    char nothing = 0;

    close(ends[1]);
    if (read(ends[0], &nothing, 1) == 0)
        nftw(path, remove_entry, MOST_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    _exit(0);
}

/* Leaves the cause of a failure in errno. */
static bool start_cleaner(struct scratch *scratch)
{
    int ends[2];

    if (pipe(ends) != 0)
        return false;
    (void)fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    scratch->cleaner = fork();
    if (scratch->cleaner == 0)
        clean_up_after_parent(scratch->path, ends);
    close(ends[0]);
    if (scratch->cleaner < 0) {
        close(ends[1]);
        return false;
    }
    scratch->cleaner_pipe = ends[1];
    return true;
}

static bool make_directory(struct scratch *scratch, const char *parent, struct reporter *reporter)
{
    if (!mkdtemp(scratch->path))
        return report_errno(reporter, parent, "create a temporary directory");
    if (start_cleaner(scratch))
        return true;
    report_io(reporter, NULL, "start a process");
    rmdir(scratch->path);
    return false;
}

bool scratch_open(struct scratch *scratch, struct reporter *reporter)
{
    sigset_t saved;

    if (scratch->path)
        return true;
    scratch->path = string_printf("%s/launchbounds-XXXXXX", temporary_directory());
    if (!scratch->path)
        return report_no_memory(reporter);
    signals_hold(&saved);
    const bool ok = make_directory(scratch, temporary_directory(), reporter);
    signals_release(&saved);
    if (!ok) {
        free(scratch->path);
        scratch->path = NULL;
    }
    return ok;
}

/* Each name gets a directory of its own, since two models may end alike. */
char *scratch_name(struct scratch *scratch, const char *model, struct reporter *reporter)
{
    char *path = NULL;

    if (!scratch_open(scratch, reporter))
        return NULL;
    scratch->names_given++;
    char *directory = string_printf("%s/%zu", scratch->path, scratch->names_given);
    if (directory && mkdir(directory, 0700) == 0)
        path = string_printf("%s/%s", directory, path_last_name(model));
    if (!path)
        report_io(reporter, scratch->path, "create a temporary directory");
    free(directory);
    return path;
}

void scratch_close(struct scratch *scratch)
{
    int status = 0;

    if (!scratch->path)
        return;
    close(scratch->cleaner_pipe);
    spawn_wait(scratch->cleaner, &status);
    free(scratch->path);
    *scratch = (struct scratch){0};
}
