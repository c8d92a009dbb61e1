/* Links are followed, as build trees are full of them, but only after all that can be reached
 * without one. So libfoo.so.1.2 is listed under that name, and not again as libfoo.so. */
#include "programs/cli/directory.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "programs/cli/files.h"
#include "programs/cli/words.h"

struct search {
    struct directory *directory;
    struct reporter *reporter;
    struct buf files, folders, links; /* of paths */
    struct table seen;                /* by device and inode */
    bool is_whole;
};

bool is_directory(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool directory_list(const char *path, struct words *names)
{
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, NULL, NULL);

    if (count < 0 && errno == ENOMEM)
        out_of_memory();
    for (int i = 0; i < count; i++) {
        if (!has_word(WORDS(".", ".."), entries[i]->d_name))
            words_add(names, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return count >= 0;
}

static void add_path(struct buf *paths, const char *path)
{
    lbi_buf_append(paths, (const void *)&path, sizeof path);
}

/* Its links lead to a whole compiler, and to libraries that are no part of the build. */
static bool is_toolkit(const char *folder)
{
    char *of_nvcc = path_join(folder, SETTINGS_DIRECTORY "/ptxas");
    char *of_clang = path_join(folder, SETTINGS_DIRECTORY "/compiler");
    const bool is_one = path_is_link(of_nvcc) || path_is_link(of_clang);

    free(of_nvcc);
    free(of_clang);
    return is_one;
}

static void take(struct search *search, const char *path, const struct stat *status)
{
    const uint64_t identity[] = {status->st_dev, status->st_ino};
    struct slice key = slice_make(identity, sizeof identity);

    if (lbi_table_get(&search->seen, key) != NO_INDEX)
        return;
    key = slice_make(lbi_arena_copy(&search->directory->strings, key), key.length);
    lbi_table_put(&search->seen, key, 0);
    if (S_ISREG(status->st_mode))
        add_path(&search->files, path);
    else if (S_ISDIR(status->st_mode) && !is_toolkit(path))
        add_path(&search->folders, path);
    else
        search->directory->others++;
}

/* A repository keeps old copies of files, and Emacs's locks are links that lead nowhere. Other
 * hidden names count: libtool puts what it builds in .libs. */
static int is_wanted(const struct dirent *entry)
{
    return !has_word(WORDS(".", "..", ".git", ".hg", ".svn"), entry->d_name) &&
           !slice_starts(slice_of(entry->d_name), ".#");
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void read_folder(struct search *search, const char *folder)
{
    const char *slash = slice_ends(slice_of(folder), "/") ? "" : "/";
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_wanted, compare_entries);

    if (count < 0)
        search->is_whole = report_errno(search->reporter, folder, "read the directory");
    for (int i = 0; i < count; i++) {
        char *joined = string_printf("%s%s%s", folder, slash, entries[i]->d_name);
        const char *path = lbi_arena_copy(&search->directory->strings, slice_of(joined));
        struct stat status;
        if (lstat(path, &status) != 0)
            search->is_whole = report_errno(search->reporter, path, "read");
        else if (S_ISLNK(status.st_mode))
            add_path(&search->links, path);
        else
            take(search, path, &status);
        free(joined);
        free(entries[i]);
    }
    free((void *)entries);
}

/* Whether `target` is a directory that `link` lies in. */
static bool leads_back(const char *link, const struct stat *target)
{
    struct buf up = new_buf();
    struct stat here;
    struct stat below = {0};
    bool found = false;

    lbi_buf_printf(&up, "%.*s.", (int)(path_last_name(link) - link), link);
    while (!found && stat(lbi_buf_string(&up), &here) == 0 && !same_file(&here, &below)) {
        found = same_file(&here, target);
        below = here;
        lbi_buf_append_text(&up, "/..");
    }
    lbi_buf_free(&up);
    return found;
}

static void follow_link(struct search *search, const char *link)
{
    struct stat status;
    const char *why = NULL;

    if (stat(link, &status) != 0)
        why = errno == ENOENT ? "what it names does not exist" : strerror(errno);
    else if (S_ISDIR(status.st_mode) && leads_back(link, &status))
        why = "it loops back to a directory that holds it";
    else
        take(search, link, &status);
    if (why) {
        report(search->reporter, LB_ERROR, "io", link, "cannot follow the link: %s", why);
        search->is_whole = false;
    }
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool directory_read(struct directory *directory, const char *root, struct reporter *reporter)
{
    struct search search = {
        directory, reporter, new_buf(), new_buf(), new_buf(), {.ctx = program_memory()}, true};
    struct stat status;

    *directory = (struct directory){.strings = {.ctx = program_memory()}};
    if (stat(root, &status) != 0)
        return report_errno(reporter, root, "read the directory");
    take(&search, root, &status);
    for (size_t folder = 0, link = 0;;) {
        if (folder < BUF_COUNT(search.folders, const char *))
            read_folder(&search, BUF_ITEMS(search.folders, const char *)[folder++]);
        else if (link < BUF_COUNT(search.links, const char *))
            follow_link(&search, BUF_ITEMS(search.links, const char *)[link++]);
        else
            break;
    }
    lbi_buf_sort(&search.files, sizeof(const char *), compare_paths);
    directory->paths = BUF_ITEMS(search.files, const char *);
    directory->count = BUF_COUNT(search.files, const char *);
    lbi_buf_free(&search.folders);
    lbi_buf_free(&search.links);
    lbi_table_free(&search.seen);
    return search.is_whole;
}

void directory_free(struct directory *directory)
{
    free((void *)directory->paths);
    lbi_arena_free(&directory->strings);
}

/* A file with such a name that is empty, or starts with garbage, is damaged and no other file.
 * But macOS keeps the attributes of k.ptx in ._k.ptx. */
unsigned directory_flags(const char *path)
{
    static const char *const gpu_suffixes[] = {".ptx", ".cubin", ".fatbin", ".hsaco", ".hipfb"};
    const bool holds_attributes = slice_starts(slice_of(path_last_name(path)), "._");

    for (size_t i = 0; !holds_attributes && i < COUNT_OF(gpu_suffixes); i++)
        if (slice_ends(slice_of(path), gpu_suffixes[i]))
            return LB_PART_OF_INPUT;
    return LB_PART_OF_INPUT | LB_SKIP_OTHER_FILES;
}

enum exit_status directory_visit(struct directory_visit *visit, const char *root)
{
    struct reporter *reporter = visit->reporter;
    struct directory directory;
    uint64_t modules = 0;
    uint64_t kernels = 0;
    enum exit_status status =
        directory_read(&directory, root, reporter) ? EXIT_CLEAN : EXIT_TROUBLE;

    visit->passed_over = directory.others;
    for (size_t i = 0; i < directory.count; i++) {
        const char *path = directory.paths[i];
        const size_t printed = reporter->printed;
        struct lb_result result = {.size = sizeof result};
        report_progress(reporter, root, i, directory.count);
        status = exit_worse(status, visit->read(visit->user, path, directory_flags(path), &result));
        if (result.modules == 0 && reporter->printed == printed)
            visit->passed_over++;
        modules += result.modules;
        kernels += result.kernels;
    }
    directory_free(&directory);
    /* A tree that CMake has only configured has modules, but no kernel. A selection that finds none
     * has an error of its own. */
    if ((visit->selects_kernels ? modules : kernels) > 0 || status == EXIT_TROUBLE)
        return status;
    report(reporter, LB_ERROR, "wrong-format", root,
           "found no GPU kernel in this directory or below it; has it been built?");
    return EXIT_TROUBLE;
}
