/* Makes a directory of links that mirrors a CUDA toolkit, with the wrapper as its ptxas.
 * nvcc runs the ptxas beside the path that it was called by, whatever PATH says. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/sources.h"
#include "programs/wrap/wrap.h"

/* All paths are absolute. */
struct maker {
    struct reporter *reporter;
    char *directory, *cuda, *self;
    struct wrap_settings settings;
};

/* Without links resolved: a rules file that is one may be pointed elsewhere later. */
static char *absolute(const char *path)
{
    char *here = path[0] == '/' ? NULL : realpath(".", NULL);
    char *result = here || path[0] == '/'
                       ? string_printf("%s%s%s", here ? here : "", here ? "/" : "", path)
                       : NULL;

    free(here);
    return result;
}

/* The directory need not exist yet, but its parent must. */
static char *resolve_new_directory(const char *path)
{
    char *resolved = realpath(path, NULL);
    char *copy = resolved || errno != ENOENT ? NULL : absolute(path);

    if (!copy)
        return resolved;
    for (size_t end = strlen(copy); end > 1 && copy[end - 1] == '/';)
        copy[--end] = '\0';
    char *name = strrchr(copy, '/');
    *name++ = '\0';
    char *parent = realpath(copy[0] ? copy : "/", NULL);
    resolved = parent ? string_printf("%s/%s", strcmp(parent, "/") == 0 ? "" : parent, name) : NULL;
    free(parent);
    free(copy);
    return resolved;
}

static bool is_within(const char *path, const char *directory)
{
    const size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static bool is_dot(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
}

static bool is_ours_or_empty(const char *directory)
{
    DIR *listing = opendir(directory);
    const struct dirent *entry = NULL;
    struct stat status;

    if (!listing)
        return true;
    while ((entry = readdir(listing)) && is_dot(entry))
        continue;
    const int fd = dirfd(listing);
    const bool usable =
        !entry ||
        (fd >= 0 && fstatat(fd, SETTINGS_DIRECTORY "/ptxas", &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISLNK(status.st_mode));
    closedir(listing);
    return usable;
}

static bool resolve(struct maker *maker, const struct toolkit_request *request)
{
    struct wrap_settings *settings = &maker->settings;
    struct reporter *reporter = maker->reporter;
    struct stat real;
    struct stat ours;

    maker->cuda = realpath(request->cuda, NULL);
    settings->ptxas = maker->cuda ? string_printf("%s/bin/ptxas", maker->cuda) : NULL;
    if (!settings->ptxas || stat(settings->ptxas, &real) != 0)
        return report_errno(reporter, request->cuda, "find bin/ptxas in this toolkit");
    maker->self = realpath(request->self, NULL);
    maker->directory = maker->self ? resolve_new_directory(request->directory) : NULL;
    if (!maker->directory || stat(maker->self, &ours) != 0)
        return report_errno(reporter, request->directory, "make the toolkit");
    if (same_file(&real, &ours))
        return report_usage(reporter,
                            "the ptxas in '%s' is this wrapper; --cuda takes the real toolkit",
                            request->cuda);
    if (is_within(maker->directory, maker->cuda))
        return report_usage(reporter,
                            "'%s' lies inside the real toolkit, which is never written to",
                            request->directory);
    if (!is_ours_or_empty(maker->directory))
        return report_usage(
            reporter,
            "'%s' holds other files; name a new directory, or one that --make-toolkit made",
            request->directory);
    for (size_t i = 0; i < request->rules_count; i++)
        if (!(settings->rules[settings->rules_count++] = absolute(request->rules[i])))
            return report_errno(reporter, request->rules[i], "find its full path");
    return !request->log || (settings->log = absolute(request->log)) ||
           report_errno(reporter, request->log, "find its full path");
}

/* Never through a link: that could lead into the real toolkit. */
static int open_directory(const struct maker *maker, int parent, const char *name)
{
    const int fd = mkdirat(parent, name, 0777) == 0 || errno == EEXIST
                       ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)
                       : -1;

    if (fd < 0)
        report(maker->reporter, LB_ERROR, "io", maker->directory,
               "cannot make the directory '%s': %s", name, strerror(errno));
    return fd;
}

/* Replaces only links. With no target, it removes the link. */
static bool set_link(const struct maker *maker, int directory, const char *name, const char *target)
{
    struct stat status;

    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode))
        unlinkat(directory, name, 0);
    if (!target || symlinkat(target, directory, name) == 0)
        return true;
    report(maker->reporter, LB_ERROR, "io", maker->directory, "cannot make the link '%s': %s", name,
           strerror(errno));
    return false;
}

/* conda's nvcc looks for ptxas in targets/ARCH/../../bin, and ".." after a link would lead into
 * the real toolkit. So targets and the directories in it are made, not linked. */
static bool needs_own_directory(const char *subdirectory, const char *name, const char *target)
{
    struct stat status;

    if (subdirectory[0] == '\0' && strcmp(name, "bin") == 0)
        return true;
    return strcmp(subdirectory[0] ? subdirectory + 1 : name, "targets") == 0 &&
           stat(target, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool mirror(const struct maker *maker, int to, const char *subdirectory);

static bool mirror_entry(const struct maker *maker, int to, const char *subdirectory,
                         const char *name)
{
    char *target = string_printf("%s%s/%s", maker->cuda, subdirectory, name);
    bool ok = false;

    if (!target)
        return report_no_memory(maker->reporter);
    if (strcmp(subdirectory, "/bin") == 0 && strcmp(name, "ptxas") == 0) {
        ok = set_link(maker, to, name, maker->self);
    } else if (needs_own_directory(subdirectory, name, target)) {
        const int inner = set_link(maker, to, name, NULL) ? open_directory(maker, to, name) : -1;
        ok = inner >= 0 && mirror(maker, inner, target + strlen(maker->cuda));
        if (inner >= 0)
            close(inner);
    } else {
        ok = set_link(maker, to, name, target);
    }
    free(target);
    return ok;
}

/* An earlier run may have mirrored another toolkit, with entries that this one lacks. */
static bool remove_stale_links(const struct maker *maker, int to, DIR *source)
{
    const int fd = openat(to, ".", O_RDONLY | O_DIRECTORY);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    const int source_fd = dirfd(source);
    struct stat status;

    if (!listing) {
        report_io(maker->reporter, maker->directory, "list the toolkit");
        if (fd >= 0)
            close(fd);
        return false;
    }
    for (const struct dirent *entry = NULL; source_fd >= 0 && (entry = readdir(listing));)
        if (fstatat(source_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            set_link(maker, to, entry->d_name, NULL);
    closedir(listing);
    return true;
}

/* `subdirectory` is empty, or starts with a slash. */
static bool mirror(const struct maker *maker, int to, const char *subdirectory)
{
    char *from = string_printf("%s%s", maker->cuda, subdirectory);
    DIR *listing = from ? opendir(from) : NULL;
    bool ok = listing ? remove_stale_links(maker, to, listing)
                      : report_errno(maker->reporter, maker->cuda, "list the toolkit");

    for (const struct dirent *entry = NULL; listing && ok && (entry = readdir(listing));)
        if (!is_dot(entry) && strcmp(entry->d_name, SETTINGS_DIRECTORY) != 0)
            ok = mirror_entry(maker, to, subdirectory, entry->d_name);
    if (listing)
        closedir(listing);
    free(from);
    return ok;
}

static bool write_settings(const struct maker *maker, int directory)
{
    const struct wrap_settings *settings = &maker->settings;
    bool ok = set_link(maker, directory, "ptxas", settings->ptxas) &&
              set_link(maker, directory, "log", settings->log);

    for (size_t i = 0; ok && i < MOST_RULES_FILES; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "rules-%zu", i + 1);
        ok = set_link(maker, directory, name, settings->rules[i]);
    }
    return ok;
}

/* An nvcc that passes the wrapper by is taken out again: it would build without the bounds. */
static bool check_nvcc(const struct maker *maker)
{
    char *nvcc = string_printf("%s/bin/nvcc", maker->directory);

    if (!nvcc)
        return report_no_memory(maker->reporter);
    const bool ok =
        access(nvcc, F_OK) != 0 || wrap_nvcc_runs_wrapper(maker->reporter, nvcc, maker->self);
    if (!ok)
        set_link(maker, AT_FDCWD, nvcc, NULL);
    free(nvcc);
    return ok;
}

static bool check_log(const struct maker *maker)
{
    const char *path = maker->settings.log;
    const int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK, 0666) : -1;

    if (fd >= 0)
        close(fd);
    return !path || fd >= 0 || report_errno(maker->reporter, path, "write the log");
}

static bool build(const struct maker *maker)
{
    const int top = open_directory(maker, AT_FDCWD, maker->directory);
    const int own = top >= 0 ? open_directory(maker, top, SETTINGS_DIRECTORY) : -1;
    const bool ok = own >= 0 && write_settings(maker, own) && mirror(maker, top, "");

    if (own >= 0)
        close(own);
    if (top >= 0)
        close(top);
    return ok && check_nvcc(maker) && check_log(maker);
}

/* A mistake in the rules is better found now than in the middle of a build. */
static enum exit_status check_rules(const struct toolkit_request *request,
                                    struct reporter *reporter)
{
    struct lb_ctx *ctx = lb_ctx_new(report_diag, reporter);
    struct lb_rules *rules = lb_rules_new(ctx);
    const enum exit_status status =
        rules || report_no_memory(reporter)
            ? sources_read_all_rules(rules, reporter, request->rules, request->rules_count)
            : EXIT_TROUBLE;

    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

enum exit_status wrap_make_toolkit(const struct toolkit_request *request, struct reporter *reporter)
{
    struct maker maker = {.reporter = reporter};
    enum exit_status status = check_rules(request, reporter);

    if (status == EXIT_CLEAN && !(resolve(&maker, request) && build(&maker)))
        status = EXIT_TROUBLE;
    wrap_settings_free(&maker.settings);
    free(maker.directory);
    free(maker.cuda);
    free(maker.self);
    return status;
}
