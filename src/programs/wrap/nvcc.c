#include "programs/wrap/nvcc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/spawn.h"

static const char path_setting[] = "#$ PATH=";

/* Leaves the steps that nvcc would take in `log`. Returns its wait status, or -1. */
static int dry_run(struct reporter *reporter, const char *nvcc, int log)
{
    const char *const argv[] = {nvcc, "--dryrun", "-E", "-x", "cu", "/dev/null", NULL};
    const pid_t child = spawn_start(reporter, argv, (int[]){-1, log, log, -1});
    int status = 0;

    if (child < 0)
        return -1;
    if (spawn_wait(child, &status) >= 0)
        return status;
    report_io(reporter, nvcc, "wait for it");
    return -1;
}

/* A new string; or NULL, with errno ENOENT if the steps lead to no ptxas. */
static char *find_ptxas(int log)
{
    FILE *steps = reread(log);
    char *line = NULL;
    char *ptxas = NULL;
    size_t size = 0;

    if (!steps)
        return NULL;
    errno = ENOENT;
    while (getline(&line, &size, steps) > 0) {
        if (slice_starts(slice_of(line), path_setting)) {
            line[strcspn(line, "\n")] = '\0';
            ptxas = spawn_find_in(line + strlen(path_setting), "ptxas", NULL);
            break;
        }
    }
    const int error = errno;
    free(line);
    (void)fclose(steps);
    errno = error;
    return ptxas;
}

static bool check_steps(struct reporter *reporter, const char *nvcc, const char *self, int log)
{
    char *ptxas = find_ptxas(log);

    if (!ptxas && errno != ENOENT)
        return report_errno(reporter, nvcc, "read its steps");
    const bool ok = ptxas && paths_reach_same_file(ptxas, self);
    if (!ok) {
        report(reporter, LB_ERROR, "tool", nvcc,
               "this nvcc would run %s and not the wrapper, so no bound would be set",
               ptxas ? ptxas : "the ptxas on PATH");
        report(reporter, LB_NOTE, "tool", nvcc,
               "if it is a script that starts another nvcc, give that one's toolkit to --cuda");
    }
    free(ptxas);
    return ok;
}

bool wrap_check_nvcc(struct reporter *reporter, const char *nvcc, const char *self)
{
    const int log = scratch_file(reporter);
    bool ok = false;

    if (log < 0)
        return false;
    const int status = dry_run(reporter, nvcc, log);
    if (status == 0) {
        ok = check_steps(reporter, nvcc, self, log);
    } else if (status > 0) {
        /* It fails without a gcc on PATH, but the build may name another host compiler. */
        spawn_report_failure(reporter, LB_WARNING, nvcc,
                             "cannot check that this nvcc runs the wrapper: it", status, log);
        ok = true;
    }
    close(log);
    return ok;
}
