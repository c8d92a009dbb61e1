/* nvcc runs the programs that it finds from the path that it was called by, whatever PATH says. So
 * the toolkit is a mirror of the real one, in links, except for these:
 *
 *     bin/nvcc         the stand-in, which adds the stamp and runs bin/nvcc.real
 *     bin/nvcc.real    a link to the real nvcc, which thus takes this toolkit for its own
 *     nvvm/bin/cicc    the wrapper, which edits the PTX that cicc writes
 *     bin/ptxas        the wrapper, which edits the PTX that ptxas reads
 *     bin/fatbinary    the wrapper, which edits the PTX that is embedded */
#include "programs/wrap/cuda_toolkit.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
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

/* All the names are read first, since the caller goes on to change the directory. */
static bool list_directory(const struct maker *maker, const char *path, struct strings *names)
{
    DIR *listing = opendir(path);

    if (!listing)
        return report_errno(maker->reporter, path, "list the toolkit");
    for (const char *name = entry_next(listing); name; name = entry_next(listing))
        if (strcmp(name, SETTINGS_DIRECTORY) != 0)
            strings_add(names, name);
    closedir(listing);
    return !names->is_out_of_memory || report_no_memory(maker->reporter);
}

/* Removes a link, or a directory of links. A file is not ours, and stays. */
static bool remove_mirrored(struct maker *maker, const char *path)
{
    struct strings names = {0};
    struct stat status;

    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return journal_set_link(&maker->journal, path, NULL);
    bool ok = list_directory(maker, path, &names);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *inner = toolkit_path(maker, path, names.list[i]);
        ok = inner && remove_mirrored(maker, inner);
        free(inner);
    }
    strings_free(&names);
    return ok && (!directory_is_empty(path) || journal_remove(&maker->journal, path));
}

static bool mirror(struct maker *maker, const char *to, const char *from);

static bool mirror_entry(struct maker *maker, const char *path, const char *real)
{
    const struct special_entry how = how_to_mirror(maker, real);
    struct journal *journal = &maker->journal;

    switch (how.as) {
    case AS_DIRECTORY:
        if (!journal_set_link(journal, path, NULL) || !journal_make_directory(journal, path))
            return false;
        return mirror(maker, path, real);
    case AS_STAND_IN:
        if (!toolkit_set_link(maker, maker->settings.toolkit, "bin/" REAL_NVCC, real))
            return false;
        return toolkit_write_stand_in(maker, path, real);
    case AS_PTXAS:
        return journal_set_link(journal, path, maker->self);
    case AS_STEP:
        if (!toolkit_set_link(maker, maker->settings_directory, path_last_name(path), real))
            return false;
        return journal_set_link(journal, path, how.way_to_ptxas);
    case AS_LINK:
        break;
    }
    if (!path_is_link(path) && !remove_mirrored(maker, path))
        return false;
    return journal_set_link(journal, path, real);
}

/* An earlier run may have mirrored another toolkit, with entries that this one lacks. */
static bool remove_stale_entry(struct maker *maker, const char *directory, const char *name)
{
    const bool is_top = strcmp(directory, maker->settings.toolkit) == 0;
    char *path = toolkit_path(maker, directory, name);
    bool ok = false;

    if (!path)
        return false;
    /* At the top, any other directory is the user's. */
    if (is_top && strcmp(name, "nvvm") != 0 && strcmp(name, "targets") != 0)
        ok = journal_set_link(&maker->journal, path, NULL);
    else if (strcmp(name, "nvcc") == 0 && path_is_regular_file(path))
        ok = journal_remove(&maker->journal, path);
    else
        ok = remove_mirrored(maker, path);
    free(path);
    return ok;
}

static bool mirror(struct maker *maker, const char *to, const char *from)
{
    struct strings wanted = {0};
    struct strings present = {0};
    bool ok = list_directory(maker, from, &wanted) && list_directory(maker, to, &present);

    for (size_t i = 0; ok && i < present.count; i++) {
        const char *name = present.list[i];
        if (wanted.count == 0 ||
            !has_string(wanted.list, strcmp(name, REAL_NVCC) == 0 ? "nvcc" : name))
            ok = remove_stale_entry(maker, to, name);
    }
    for (size_t i = 0; ok && i < wanted.count; i++) {
        char *path = toolkit_path(maker, to, wanted.list[i]);
        char *real = path ? toolkit_path(maker, from, wanted.list[i]) : NULL;
        ok = real && mirror_entry(maker, path, real);
        free(real);
        free(path);
    }
    strings_free(&present);
    strings_free(&wanted);
    return ok;
}

static bool add_programs(struct maker *maker)
{
    return mirror(maker, maker->settings.toolkit, maker->source);
}

/* An nvcc that passes the wrapper by would build without the bounds. */
static bool check_nvcc(const struct maker *maker)
{
    char *nvcc = toolkit_path(maker, maker->settings.toolkit, "bin/nvcc");
    bool ok = nvcc != NULL;

    if (ok && access(nvcc, F_OK) == 0) {
        if (strchr(nvcc, ':'))
            ok = report_usage(maker->reporter,
                              "nvcc finds its steps through PATH, which cannot hold the colon in "
                              "'%s'; make the toolkit elsewhere",
                              maker->settings.toolkit);
        else
            ok = wrap_check_nvcc(maker->reporter, nvcc, maker->self);
    }
    free(nvcc);
    return ok;
}

const struct toolkit_steps cuda_toolkit_steps = {find_ptxas, add_programs, check_nvcc};
