#include "programs/wrap/nvcc.h"

#include <stdlib.h>
#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/new_string.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/stamp.h"

/* An nvcc.profile without CICC_PATH puts cicc's directory on PATH. */
char *nvcc_find_cicc(struct nvcc_paths paths)
{
    return spawn_find_in(paths.cicc_path ? paths.cicc_path : paths.path, "cicc", NULL);
}

/* A variable of our own would not do: sccache runs nvcc's steps itself, with nvcc's variables. */
bool nvcc_runs_our_cicc(const char *self)
{
    char *cicc = nvcc_find_cicc((struct nvcc_paths){getenv("PATH"), getenv("CICC_PATH")});
    const bool is_ours = cicc && paths_reach_same_file(cicc, self);

    free(cicc);
    return is_ours;
}

static int become_nvcc(struct stand_in *stand_in, const struct stamp *stamp, const char *real)
{
    const char *header = stamp_header(stamp);
    struct words command = {0};

    /* nvcc finds its toolkit from this word. */
    words_take(&command, string_printf("%s/bin/nvcc", stand_in->settings.toolkit));
    words_add(&command, "-include");
    /* The value is a list, in which quotes keep a comma. */
    words_take(&command, strchr(header, ',') ? string_printf("\"%s\"", header) : strdup(header));
    words_add(&command, stamp->definition);
    words_add_all(&command, stand_in->argv + 1);
    const int status = words_become(&command, real, stand_in->reporter);
    words_free(&command);
    return status;
}

int wrap_nvcc(struct stand_in *stand_in)
{
    char *real = string_printf("%s/bin/" REAL_NVCC, stand_in->settings.toolkit);
    struct stamp stamp = {0};
    int status = EXIT_TROUBLE;

    if (!real)
        report_no_memory(stand_in->reporter);
    else if (stamp_read(&stamp, &stand_in->settings, stand_in->reporter))
        status = become_nvcc(stand_in, &stamp, real);
    stamp_free(&stamp);
    free(real);
    return status;
}
