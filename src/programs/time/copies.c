/* A program finds its libraries through $ORIGIN, and its data through its own path, often by way of
 * "..". So a copy gets the program's name and whole path below a scratch directory, where each
 * level has links to all else that the real one holds. Nothing is written beside the program, whose
 * directory may be read-only, and the scratch directory goes however we end. */
#include "programs/time/copies.h"

#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/directory.h"
#include "programs/cli/edit_file.h"
#include "programs/cli/files.h"
#include "programs/cli/scratch.h"
#include "programs/cli/words.h"

/* `real` ends with a slash. A directory that cannot be listed, as a home may be, gets no links. */
static bool mirror_level(struct reporter *reporter, const char *root, const char *real,
                         struct slice left_out)
{
    char *mirror = string_printf("%s%s", root, real);
    bool ok = mkdir(mirror, 0700) == 0 || report_errno(reporter, mirror, "create the directory");
    struct words names = {0};

    (void)directory_list(real, &names);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (slice_is(left_out, names.list[i]))
            continue;
        char *target = string_printf("%s%s", real, names.list[i]);
        char *link = string_printf("%s%s", root, target);
        ok = symlink(target, link) == 0 || report_errno(reporter, link, "create the link");
        free(target);
        free(link);
    }
    words_free(&names);
    free(mirror);
    return ok;
}

static bool mirror_path(struct reporter *reporter, const char *root, const char *path)
{
    bool ok = true;

    for (const char *slash = path; ok && slash; slash = strchr(slash + 1, '/')) {
        char *real = string_of(slice_make(path, (size_t)(slash - path) + 1));
        ok = mirror_level(reporter, root, real, slice_make(slash + 1, strcspn(slash + 1, "/")));
        free(real);
    }
    return ok;
}

static bool make_runnable(struct reporter *reporter, const char *copy)
{
    if (chmod(copy, 0700) == 0 && access(copy, X_OK) == 0)
        return true;
    report(reporter, LB_ERROR, "io", temporary_directory(),
           "programs cannot be run from here; set TMPDIR to a directory where they can");
    return false;
}

const char *copy_make(struct reporter *reporter, const char *program, struct lb_rules *rules,
                      const char *ptxas)
{
    const char *real = kept(path_resolve(program));

    if (!real) {
        report_io(reporter, program, "open");
        return NULL;
    }
    const char *root = scratch_name(reporter, "copy");
    if (!root || !mirror_path(reporter, root, real))
        return NULL;
    const struct lb_options options = {.size = sizeof options};
    struct file_job job = {
        .path = program, .output_path = kept(string_printf("%s%s", root, real)), .ptxas = ptxas};
    if (edit_file(&job, rules, &options, reporter) != LB_OK ||
        !make_runnable(reporter, job.output_path))
        return NULL;
    return job.output_path;
}
