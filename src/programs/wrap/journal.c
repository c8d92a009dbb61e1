/* What is replaced or removed is only moved aside, so taking it back needs no space, and keeps its
 * time. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/output.h"
#include "programs/wrap/toolkit.h"

bool is_file_with(const char *path, struct slice contents)
{
    struct buf old = new_buf();
    const bool is_same = !path_is_link(path) && read_regular_file(path, &old) &&
                         slice_equal(buf_slice(&old), contents);

    lbi_buf_free(&old);
    return is_same;
}

bool is_empty_directory(const char *path)
{
    struct words names = {0};
    const bool is_empty = directory_list(path, &names) && names.count == 0;

    words_free(&names);
    return is_empty;
}

/* On the stack, since the changes are also taken back when memory has run out. */
struct attic_path {
    char text[PATH_MAX + 32];
};

static struct attic_path place_in_attic(const struct journal *journal, size_t index)
{
    struct attic_path path;

    (void)snprintf(path.text, sizeof path.text, "%s/%zu", journal->attic, index);
    return path;
}

static bool move_aside(struct journal *journal, const char *path, size_t index)
{
    if (!journal->attic && !(journal->attic = mkdtemp(journal->attic_template)))
        return false;
    const struct attic_path aside = place_in_attic(journal, index);
    return rename(path, aside.text) == 0;
}

bool journal_remove(struct journal *journal, const char *path)
{
    struct stat status;

    words_add(&journal->paths, path);
    if (lstat(path, &status) != 0 && errno == ENOENT)
        return true;
    if (move_aside(journal, path, journal->paths.count - 1))
        return true;
    report_io(journal->reporter, path, "replace it");
    /* The change was not made, so what is at its path is not ours to remove. */
    words_drop_last(&journal->paths);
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

bool journal_write(struct journal *journal, const char *path, struct slice contents,
                   bool is_executable)
{
    struct output file = {
        .reporter = journal->reporter, .path = path, .is_executable = is_executable};
    struct stat status;

    if (is_file_with(path, contents) && (!is_executable || access(path, X_OK) == 0))
        return true;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return refuse_other_kind(journal, path, "file");
    return journal_remove(journal, path) && output_save(&file, contents);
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

static void take_back(void *journal)
{
    journal_close(journal, false);
}

void journal_open(struct journal *journal, const char *top, struct reporter *reporter)
{
    *journal = (struct journal){.reporter = reporter,
                                .attic_template = path_join(top, "launchbounds-XXXXXX")};
    signals_hold(&journal->signals);
    memory_on_failure(take_back, journal);
}

void journal_close(struct journal *journal, bool keep)
{
    memory_on_failure(NULL, NULL);
    for (size_t i = journal->paths.count; i > 0; i--) {
        end_change(journal, i - 1, keep);
        /* This succeeds once it is empty, and so before a new top directory is removed. */
        if (journal->attic)
            rmdir(journal->attic);
    }
    if (journal->attic)
        rmdir(journal->attic);
    free(journal->attic_template);
    words_free(&journal->paths);
    signals_release(&journal->signals);
}
