/* A signal handler cannot walk a directory, and other programs add files to this one. So a child
 * process removes it, when the pipe from its parent closes. That happens however the parent ends.
 */
#include "programs/cli/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/signals.h"
#include "programs/cli/spawn.h"
#include "programs/cli/words.h"

static struct words scratch_paths; /* the directory, and then each name that was given out */
static pid_t cleaner;
static int cleaner_pipe;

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
static bool start_cleaner(const char *path)
{
    int ends[2];

    if (pipe(ends) != 0)
        return false;
    (void)fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    cleaner = fork();
    if (cleaner == 0)
        clean_up_after_parent(path, ends);
    close(ends[0]);
    if (cleaner < 0) {
        close(ends[1]);
        return false;
    }
    cleaner_pipe = ends[1];
    return true;
}

static bool make_scratch_directory(struct reporter *reporter, char *template)
{
    if (!mkdtemp(template))
        return report_errno(reporter, temporary_directory(), "create a temporary directory");
    if (start_cleaner(template))
        return true;
    report_io(reporter, NULL, "start a process");
    rmdir(template);
    return false;
}

const char *scratch_directory(struct reporter *reporter)
{
    sigset_t saved;

    if (scratch_paths.count == 0) {
        char *template = string_printf("%s/launchbounds-XXXXXX", temporary_directory());
        words_take(&scratch_paths, template);
        signals_hold(&saved);
        if (!make_scratch_directory(reporter, template))
            words_free(&scratch_paths);
        signals_release(&saved);
    }
    return scratch_paths.count > 0 ? scratch_paths.list[0] : NULL;
}

/* Each name gets a directory of its own, since two models may end alike. */
const char *scratch_name(struct reporter *reporter, const char *model)
{
    const char *top = scratch_directory(reporter);

    if (!top)
        return NULL;
    char *directory = string_printf("%s/%zu", top, scratch_paths.count);
    const bool ok =
        mkdir(directory, 0700) == 0 || report_errno(reporter, top, "create a temporary directory");
    words_take(&scratch_paths, path_join(directory, path_last_name(model)));
    free(directory);
    return ok ? scratch_paths.list[scratch_paths.count - 1] : NULL;
}

void scratch_remove(void)
{
    if (scratch_paths.count == 0)
        return;
    close(cleaner_pipe);
    spawn_wait(cleaner, NULL);
    words_free(&scratch_paths);
}
