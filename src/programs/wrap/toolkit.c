#include "programs/wrap/toolkit.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/new_string.h"
#include "programs/cli/sources.h"
#include "programs/wrap/nvcc.h"

/* All paths are absolute. */
struct maker {
    struct reporter *reporter;
    char *directory, *cuda, *self;
    struct wrap_settings settings;
};

/* Without links resolved: a rules file that is one may be pointed elsewhere later. */
static char *absolute(const char *path)
{
    if (path[0] == '/')
        return strdup(path);
    char *here = realpath(".", NULL);
    if (!here)
        return NULL;
    char *result = string_printf("%s/%s", here, path);
    free(here);
    return result;
}

/* The directory need not exist yet, but its parent must. */
static char *resolve_new_directory(const char *path)
{
    char *resolved = realpath(path, NULL);

    if (resolved || errno != ENOENT)
        return resolved;
    char *copy = absolute(path);
    if (!copy)
        return NULL;
    for (size_t end = strlen(copy); end > 1 && copy[end - 1] == '/'; end--)
        copy[end - 1] = '\0';
    char *slash = strrchr(copy, '/');
    *slash = '\0';
    char *parent = realpath(copy[0] ? copy : "/", NULL);
    if (parent)
        resolved = string_printf("%s/%s", strcmp(parent, "/") == 0 ? "" : parent, slash + 1);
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

static bool is_link_at(int directory, const char *name)
{
    struct stat status;
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode);
}

/* The next entry other than "." and "..", or NULL. */
static const char *next_name(DIR *listing)
{
    const struct dirent *entry = readdir(listing);

    while (entry && is_dot(entry))
        entry = readdir(listing);
    return entry ? entry->d_name : NULL;
}

static bool is_ours_or_empty(const char *directory)
{
    DIR *listing = opendir(directory);

    if (!listing)
        return true;
    const int fd = dirfd(listing);
    const bool is_ours = fd >= 0 && is_link_at(fd, SETTINGS_DIRECTORY "/ptxas");
    const bool is_empty = next_name(listing) == NULL;
    closedir(listing);
    return is_ours || is_empty;
}

static bool resolve_directories(struct maker *maker, const struct toolkit_request *request)
{
    struct reporter *reporter = maker->reporter;

    maker->cuda = realpath(request->cuda, NULL);
    if (maker->cuda)
        maker->settings.ptxas = string_printf("%s/bin/ptxas", maker->cuda);
    if (!maker->settings.ptxas || access(maker->settings.ptxas, F_OK) != 0)
        return report_errno(reporter, request->cuda, "find bin/ptxas in this toolkit");
    maker->self = realpath(request->self, NULL);
    if (maker->self)
        maker->directory = resolve_new_directory(request->directory);
    if (!maker->directory)
        return report_errno(reporter, request->directory, "make the toolkit");
    if (paths_reach_same_file(maker->settings.ptxas, maker->self))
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
    return true;
}

static bool resolve_settings(struct maker *maker, const struct toolkit_request *request)
{
    struct wrap_settings *settings = &maker->settings;

    for (size_t i = 0; i < request->rules_count; i++) {
        settings->rules[i] = absolute(request->rules[i]);
        if (!settings->rules[i])
            return report_errno(maker->reporter, request->rules[i], "find its full path");
        settings->rules_count++;
    }
    if (!request->log)
        return true;
    settings->log = absolute(request->log);
    if (!settings->log)
        return report_errno(maker->reporter, request->log, "find its full path");
    return wrap_settings_check_log(settings, maker->reporter);
}

/* Makes it if need be. Never through a link: that could lead into the real toolkit. */
static int open_directory(const struct maker *maker, int parent, const char *name)
{
    int fd = -1;

    if (mkdirat(parent, name, 0777) == 0 || errno == EEXIST)
        fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (fd < 0)
        report(maker->reporter, LB_ERROR, "io", maker->directory,
               "cannot make the directory '%s': %s", name, strerror(errno));
    return fd;
}

static void remove_link(int directory, const char *name)
{
    if (is_link_at(directory, name))
        unlinkat(directory, name, 0);
}

/* Replaces only links. With no target, it removes the link. */
static bool set_link(const struct maker *maker, int directory, const char *name, const char *target)
{
    remove_link(directory, name);
    if (!target)
        return true;
    if (symlinkat(target, directory, name) == 0)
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

    const bool at_top = subdirectory[0] == '\0';
    if (at_top && strcmp(name, "bin") == 0)
        return true;
    const bool in_targets =
        at_top ? strcmp(name, "targets") == 0 : strcmp(subdirectory, "/targets") == 0;
    return in_targets && stat(target, &status) == 0 && S_ISDIR(status.st_mode);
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
        remove_link(to, name);
        const int inner = open_directory(maker, to, name);
        if (inner >= 0)
            ok = mirror(maker, inner, target + strlen(maker->cuda));
        close_if_open(inner);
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
        close_if_open(fd);
        return false;
    }
    for (const char *name = next_name(listing); name; name = next_name(listing))
        if (source_fd >= 0 && fstatat(source_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            remove_link(to, name);
    closedir(listing);
    return true;
}

/* `subdirectory` is empty, or starts with a slash. */
static bool mirror(const struct maker *maker, int to, const char *subdirectory)
{
    char *from = string_printf("%s%s", maker->cuda, subdirectory);
    DIR *listing = from ? opendir(from) : NULL;

    if (!listing) {
        report_io(maker->reporter, maker->cuda, "list the toolkit");
        free(from);
        return false;
    }
    bool ok = remove_stale_links(maker, to, listing);
    for (const char *name = next_name(listing); ok && name; name = next_name(listing))
        if (strcmp(name, SETTINGS_DIRECTORY) != 0)
            ok = mirror_entry(maker, to, subdirectory, name);
    closedir(listing);
    free(from);
    return ok;
}

/* Also removes the links for settings that an earlier run had, and this one lacks. */
static bool write_settings(const struct maker *maker, int top)
{
    const struct wrap_settings *settings = &maker->settings;
    const int directory = open_directory(maker, top, SETTINGS_DIRECTORY);

    if (directory < 0)
        return false;
    bool ok = set_link(maker, directory, "ptxas", settings->ptxas);
    if (ok)
        ok = set_link(maker, directory, "log", settings->log);
    for (size_t i = 0; ok && i < MOST_RULES_FILES; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, SETTINGS_RULES_FORMAT, i + 1);
        ok = set_link(maker, directory, name, settings->rules[i]);
    }
    close(directory);
    return ok;
}

static bool make_links(const struct maker *maker)
{
    const int top = open_directory(maker, AT_FDCWD, maker->directory);

    if (top < 0)
        return false;
    bool ok = write_settings(maker, top);
    if (ok)
        ok = mirror(maker, top, "");
    close(top);
    return ok;
}

/* An nvcc that passes the wrapper by is taken out again: it would build without the bounds. */
static bool check_nvcc(const struct maker *maker)
{
    char *nvcc = string_printf("%s/bin/nvcc", maker->directory);
    bool ok = true;

    if (!nvcc)
        return report_no_memory(maker->reporter);
    if (access(nvcc, F_OK) == 0)
        ok = wrap_check_nvcc(maker->reporter, nvcc, maker->self);
    if (!ok)
        remove_link(AT_FDCWD, nvcc);
    free(nvcc);
    return ok;
}

static bool check_log(const struct maker *maker)
{
    const char *path = maker->settings.log;

    if (!path)
        return true;
    const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK, 0666);
    if (fd < 0)
        return report_errno(maker->reporter, path, "write the log");
    close(fd);
    return true;
}

static bool build(struct maker *maker, const struct toolkit_request *request)
{
    if (!resolve_directories(maker, request))
        return false;
    if (!resolve_settings(maker, request))
        return false;
    if (!make_links(maker))
        return false;
    if (!check_nvcc(maker))
        return false;
    return check_log(maker);
}

/* A mistake in the rules is better found now than in the middle of a build. */
static enum exit_status check_rules(const struct toolkit_request *request,
                                    struct reporter *reporter)
{
    struct lb_ctx *ctx = lb_ctx_new(report_diag, reporter);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum exit_status status = EXIT_TROUBLE;

    if (rules)
        status = sources_read_all_rules(rules, reporter, request->rules, request->rules_count);
    else
        report_no_memory(reporter);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

enum exit_status wrap_make_toolkit(const struct toolkit_request *request, struct reporter *reporter)
{
    struct maker maker = {.reporter = reporter};
    enum exit_status status = check_rules(request, reporter);

    if (status == EXIT_CLEAN)
        status = build(&maker, request) ? EXIT_CLEAN : EXIT_TROUBLE;
    wrap_settings_free(&maker.settings);
    free(maker.directory);
    free(maker.cuda);
    free(maker.self);
    return status;
}
