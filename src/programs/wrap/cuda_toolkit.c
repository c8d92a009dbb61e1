/* nvcc runs the programs that it finds from the path that it was called by, whatever PATH says. So
 * the toolkit is a mirror of the real one, in links, except for these:
 *
 *     bin/nvcc         the stand-in, which adds the stamp and runs bin/nvcc.real
 *     bin/nvcc.real    a link to the real nvcc, which thus takes this toolkit for its own
 *     nvvm/bin/cicc    the wrapper, which edits the PTX that cicc writes
 *     bin/ptxas        the wrapper, which edits the PTX that ptxas reads
 *     bin/fatbinary    the wrapper, which edits the PTX that is embedded */
#include "programs/wrap/cuda_toolkit.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/new_string.h"
#include "programs/wrap/entries.h"
#include "programs/wrap/nvcc.h"
#include "programs/wrap/nvcc_check.h"

static bool is_within(const char *path, const char *directory)
{
    const size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static bool find_ptxas(struct maker *maker)
{
    const struct toolkit_request *request = maker->request;
    struct reporter *reporter = maker->reporter;

    maker->source = realpath(request->source, NULL);
    if (maker->source)
        maker->settings.real = string_printf("%s/bin/ptxas", maker->source);
    if (!maker->source || !maker->settings.real || access(maker->settings.real, F_OK) != 0)
        return report_errno(reporter, request->source, "find bin/ptxas in this toolkit");
    if (paths_reach_same_file(maker->settings.real, maker->self))
        return report_usage(reporter,
                            "the ptxas in '%s' is this wrapper; --cuda takes the real toolkit",
                            request->source);
    if (is_within(maker->settings.toolkit, maker->source))
        return report_usage(reporter,
                            "'%s' lies inside the real toolkit, which is never written to",
                            request->directory);
    return true;
}

enum mirrored_as { AS_LINK, AS_DIRECTORY, AS_STAND_IN, AS_PTXAS, AS_STEP };

struct special_entry {
    const char *place; /* a pattern for the path within the toolkit */
    enum mirrored_as as;
    const char *way_to_ptxas; /* for a step of nvcc's: the wrapper finds its settings from there */
};

/* conda's nvcc has its top in targets/ARCH, and reaches ptxas through targets/ARCH/../../bin.
 * After a link, ".." would lead into the real toolkit. */
static const struct special_entry special_entries[] = {
    {"/bin", AS_DIRECTORY, NULL},
    {"/bin/nvcc", AS_STAND_IN, NULL},
    {"/bin/ptxas", AS_PTXAS, NULL},
    {"/bin/fatbinary", AS_STEP, "ptxas"},
    {"/nvvm", AS_DIRECTORY, NULL},
    {"/nvvm/bin", AS_DIRECTORY, NULL},
    {"/nvvm/bin/cicc", AS_STEP, "../../bin/ptxas"},
    {"/targets", AS_DIRECTORY, NULL},
    {"/targets/*", AS_DIRECTORY, NULL},
    {"/targets/*/nvvm", AS_DIRECTORY, NULL},
    {"/targets/*/nvvm/bin", AS_DIRECTORY, NULL},
    {"/targets/*/nvvm/bin/cicc", AS_STEP, "../../../../bin/ptxas"},
};

/* `real` is a path in the real toolkit. */
static struct special_entry how_to_mirror(const struct maker *maker, const char *real)
{
    const struct special_entry plain = {.as = AS_LINK};
    struct stat status;

    for (size_t i = 0; i < COUNT_OF(special_entries); i++) {
        const struct special_entry *entry = &special_entries[i];
        if (fnmatch(entry->place, real + strlen(maker->source), FNM_PATHNAME) != 0)
            continue;
        if (stat(real, &status) != 0)
            return plain;
        if (entry->as == AS_DIRECTORY && !S_ISDIR(status.st_mode))
            return plain;
        return *entry;
    }
    return plain;
}

/* Removes a link, or a directory of links. A file is not ours, and stays. */
static void remove_mirrored(int parent, const char *name)
{
    const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;

    if (!listing) {
        close_if_open(fd);
        entry_remove_link(parent, name);
        return;
    }
    for (const char *inner = entry_next(listing); inner; inner = entry_next(listing))
        remove_mirrored(fd, inner);
    closedir(listing);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static bool mirror(const struct maker *maker, int to, const char *from);

static bool mirror_directory(const struct maker *maker, int to, const char *name, const char *real)
{
    entry_remove_link(to, name);
    const int inner = toolkit_open_directory(maker, to, name);
    if (inner < 0)
        return false;
    const bool ok = mirror(maker, inner, real);
    close(inner);
    return ok;
}

static bool mirror_entry(const struct maker *maker, int to, const char *name, const char *real)
{
    const struct special_entry how = how_to_mirror(maker, real);

    switch (how.as) {
    case AS_DIRECTORY:
        return mirror_directory(maker, to, name, real);
    case AS_STAND_IN:
        if (!toolkit_set_link(maker, to, REAL_NVCC, real))
            return false;
        return toolkit_write_stand_in(maker, to, name, real);
    case AS_PTXAS:
        return toolkit_set_link(maker, to, name, maker->self);
    case AS_STEP:
        if (!toolkit_set_link(maker, maker->settings_directory, name, real))
            return false;
        return toolkit_set_link(maker, to, name, how.way_to_ptxas);
    case AS_LINK:
        break;
    }
    remove_mirrored(to, name);
    return toolkit_set_link(maker, to, name, real);
}

/* An earlier run may have mirrored another toolkit, with entries that this one lacks. */
static bool remove_stale_entries(const struct maker *maker, int to, DIR *source)
{
    const int fd = openat(to, ".", O_RDONLY | O_DIRECTORY);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    const int source_fd = dirfd(source);
    struct stat status;

    if (!listing) {
        report_io(maker->reporter, maker->settings.toolkit, "list the toolkit");
        close_if_open(fd);
        return false;
    }
    for (const char *name = entry_next(listing); name; name = entry_next(listing)) {
        if (source_fd < 0 || strcmp(name, SETTINGS_DIRECTORY) == 0)
            continue;
        if (fstatat(source_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            continue;
        /* At the top, any other directory is the user's. */
        if (to == maker->top && strcmp(name, "nvvm") != 0 && strcmp(name, "targets") != 0)
            entry_remove_link(to, name);
        else
            remove_mirrored(to, name);
    }
    closedir(listing);
    return true;
}

static bool mirror(const struct maker *maker, int to, const char *from)
{
    DIR *listing = opendir(from);

    if (!listing)
        return report_errno(maker->reporter, from, "list the toolkit");
    bool ok = remove_stale_entries(maker, to, listing);
    for (const char *name = entry_next(listing); ok && name; name = entry_next(listing)) {
        if (strcmp(name, SETTINGS_DIRECTORY) == 0)
            continue;
        char *real = string_printf("%s/%s", from, name);
        if (real)
            ok = mirror_entry(maker, to, name, real);
        else
            ok = report_no_memory(maker->reporter);
        free(real);
    }
    closedir(listing);
    return ok;
}

/* An nvcc that passes the wrapper by is taken out again: it would build without the bounds. */
static bool check_nvcc(const struct maker *maker)
{
    char *nvcc = string_printf("%s/bin/nvcc", maker->settings.toolkit);
    bool ok = true;

    if (!nvcc)
        return report_no_memory(maker->reporter);
    const bool has_nvcc = entry_is_link(maker->top, "bin/" REAL_NVCC);
    if (has_nvcc)
        ok = wrap_check_nvcc(maker->reporter, nvcc, maker->self);
    if (!ok || !has_nvcc) {
        unlink(nvcc);
        entry_remove_link(maker->top, "bin/" REAL_NVCC);
    }
    free(nvcc);
    return ok;
}

static bool add_programs(struct maker *maker)
{
    if (!mirror(maker, maker->top, maker->source))
        return false;
    return check_nvcc(maker);
}

const struct toolkit_steps cuda_toolkit_steps = {find_ptxas, add_programs};
