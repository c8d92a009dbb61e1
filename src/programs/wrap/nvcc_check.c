#include "programs/wrap/nvcc_check.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/gathered.h"
#include "programs/wrap/nvcc.h"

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

/* nvcc prints each variable as "#$ NAME=VALUE". Cuts the lines of `steps` apart, and returns
 * pointers into them. */
static struct nvcc_paths read_paths(char *steps)
{
    static const char path[] = "#$ PATH=";
    static const char cicc_path[] = "#$ CICC_PATH=";
    struct nvcc_paths paths = {0};
    char *rest = NULL;

    for (char *line = strtok_r(steps, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (slice_starts(slice_of(line), path))
            paths.path = line + strlen(path);
        else if (slice_starts(slice_of(line), cicc_path))
            paths.cicc_path = line + strlen(cicc_path);
    }
    return paths;
}

static bool check_paths(struct reporter *reporter, const char *nvcc, const char *self,
                        struct nvcc_paths paths)
{
    char *ptxas = spawn_find_in(paths.path, "ptxas", NULL);
    char *cicc = nvcc_find_cicc(paths);
    const char *other = NULL;

    if (!ptxas || !paths_reach_same_file(ptxas, self))
        other = ptxas ? ptxas : "the ptxas on PATH";
    else if (cicc && !paths_reach_same_file(cicc, self))
        other = cicc;
    const bool ok = other == NULL;
    if (!ok) {
        report(reporter, LB_ERROR, "tool", nvcc,
               "this nvcc would run %s and not the wrapper, so bounds would be lost", other);
        report(reporter, LB_NOTE, "tool", nvcc,
               "if it is a script that starts another nvcc, give that one's toolkit to --cuda; "
               "otherwise its nvcc.profile must name that program from $(TOP)");
    }
    free(cicc);
    free(ptxas);
    return ok;
}

static bool check_steps(struct reporter *reporter, const char *nvcc, const char *self, int log)
{
    struct gathered steps;
    bool ok = gathered_from_file(&steps, log);

    if (ok)
        ok = check_paths(reporter, nvcc, self, read_paths(steps.data));
    else
        report_io(reporter, nvcc, "read its steps");
    gathered_free(&steps);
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
        struct buf errors = new_buf();
        read_fully(log, &errors);
        spawn_report_failure(reporter, LB_WARNING, nvcc,
                             "cannot check that this nvcc runs the wrapper: it", status,
                             buf_slice(&errors));
        lbi_buf_free(&errors);
        ok = true;
    }
    close(log);
    return ok;
}
