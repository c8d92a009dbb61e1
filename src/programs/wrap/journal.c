#include "programs/wrap/journal.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/wrap/entries.h"

/* On the stack, so that taking a change back cannot fail for lack of memory. */
struct attic_path {
    char text[PATH_MAX + 32];
};

static struct attic_path place_in_attic(const struct journal *journal, size_t index)
{
    struct attic_path path;

    (void)snprintf(path.text, sizeof path.text, "%s/%zu", journal->attic, index);
    return path;
}

static bool open_attic(struct journal *journal)
{
    if (journal->attic)
        return true;
    char *path = string_printf("%s/launchbounds-XXXXXX", journal->top);
    journal->attic = path ? mkdtemp(path) : NULL;
    if (!journal->attic)
        free(path);
    return journal->attic != NULL;
}

/* For a change that was not made after all: what is at its path is not ours to remove. */
static void forget_last(struct journal *journal)
{
    struct strings *paths = &journal->paths;

    paths->count--;
    free(paths->list[paths->count]);
    paths->list[paths->count] = NULL;
}

bool journal_remove(struct journal *journal, const char *path)
{
    const size_t index = journal->paths.count;
    struct stat status;

    strings_add(&journal->paths, path);
    if (journal->paths.is_out_of_memory)
        return report_no_memory(journal->reporter);
    if (lstat(path, &status) != 0 && errno == ENOENT)
        return true;
    if (open_attic(journal)) {
        const struct attic_path aside = place_in_attic(journal, index);
        if (rename(path, aside.text) == 0)
            return true;
    }
    report_io(journal->reporter, path, "replace it");
    forget_last(journal);
    return false;
}

static bool refuse_other_kind(const struct journal *journal, const char *path, const char *kind)
{
    report(journal->reporter, LB_ERROR, "io", path,
           "cannot make a %s here, since something else is in the way", kind);
    return false;
}

bool journal_make_directory(struct journal *journal, const char *path)
{
    struct stat status;

    if (lstat(path, &status) == 0)
        return S_ISDIR(status.st_mode) || refuse_other_kind(journal, path, "directory");
    if (!journal_remove(journal, path))
        return false;
    return mkdir(path, 0777) == 0 || report_errno(journal->reporter, path, "make the directory");
}

static bool is_link_to(const char *path, const char *target)
{
    char text[PATH_MAX];
    const ssize_t length = readlink(path, text, sizeof text);

    return length >= 0 && slice_is(slice_make(text, (size_t)length), target);
}

bool journal_set_link(struct journal *journal, const char *path, const char *target)
{
    if (!target)
        return !path_is_link(path) || journal_remove(journal, path);
    if (is_link_to(path, target))
        return true;
    if (!path_is_link(path) && access(path, F_OK) == 0)
        return refuse_other_kind(journal, path, "link");
    if (!journal_remove(journal, path))
        return false;
    return symlink(target, path) == 0 || report_errno(journal->reporter, path, "make the link");
}

bool journal_write(struct journal *journal, const char *path, struct slice contents, mode_t mode)
{
    struct stat status;

    if (entry_is_file_with(path, contents))
        return true;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return refuse_other_kind(journal, path, "file");
    if (!journal_remove(journal, path))
        return false;
    return entry_write(path, contents, mode) || report_errno(journal->reporter, path, "write it");
}

static void end_change(const struct journal *journal, size_t index, bool keep)
{
    const char *path = journal->paths.list[index];

    if (!keep)
        (void)remove(path);
    if (!journal->attic)
        return;
    const struct attic_path aside = place_in_attic(journal, index);
    if (keep)
        (void)remove(aside.text);
    else if (rename(aside.text, path) != 0 && errno != ENOENT)
        report_io(journal->reporter, path, "put it back");
}

void journal_close(struct journal *journal, bool keep)
{
    for (size_t i = journal->paths.count; i > 0; i--) {
        end_change(journal, i - 1, keep);
        /* This succeeds once it is empty, and so before a new top directory is removed. */
        if (journal->attic)
            rmdir(journal->attic);
    }
    if (journal->attic)
        rmdir(journal->attic);
    free(journal->attic);
    strings_free(&journal->paths);
}
