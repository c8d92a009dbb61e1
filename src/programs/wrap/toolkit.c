#include "programs/wrap/toolkit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/new_string.h"
#include "programs/cli/sources.h"
#include "programs/wrap/entries.h"
#include "programs/wrap/stamp.h"

/* The directory need not exist yet, but its parent must. */
static char *resolve_new_directory(const char *path)
{
    char *resolved = realpath(path, NULL);

    if (resolved || errno != ENOENT)
        return resolved;
    char *copy = path_absolute(path);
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

static bool is_empty_or_absent(const char *directory)
{
    DIR *listing = opendir(directory);

    if (!listing)
        return true;
    const bool is_empty = entry_next(listing) == NULL;
    closedir(listing);
    return is_empty;
}

static bool resolve_directory(struct maker *maker)
{
    const struct toolkit_request *request = maker->request;
    struct wrap_settings *settings = &maker->settings;

    maker->self = realpath(request->self, NULL);
    if (maker->self)
        settings->toolkit = resolve_new_directory(request->directory);
    if (!settings->toolkit)
        return report_errno(maker->reporter, request->directory, "make the toolkit");
    if (!wrap_settings_link(settings, settings->tool->setting, &maker->earlier_real))
        return report_errno(maker->reporter, request->directory, "read its settings");
    return true;
}

static bool check_directory_is_free(const struct maker *maker)
{
    if (maker->earlier_real || is_empty_or_absent(maker->settings.toolkit))
        return true;
    return report_usage(
        maker->reporter,
        "'%s' holds other files; name a new directory, or one that --make-toolkit made",
        maker->request->directory);
}

static bool resolve_settings(struct maker *maker)
{
    const struct toolkit_request *request = maker->request;
    struct wrap_settings *settings = &maker->settings;

    for (size_t i = 0; i < request->rules_count; i++) {
        settings->rules[i] = path_absolute(request->rules[i]);
        if (!settings->rules[i])
            return report_errno(maker->reporter, request->rules[i], "find its full path");
        settings->rules_count++;
    }
    if (!request->log)
        return true;
    settings->log = path_absolute(request->log);
    if (!settings->log)
        return report_errno(maker->reporter, request->log, "find its full path");
    return wrap_settings_check_log(settings, maker->reporter);
}

int toolkit_open_directory(const struct maker *maker, int parent, const char *name)
{
    int fd = -1;

    if (mkdirat(parent, name, 0777) == 0 || errno == EEXIST)
        fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        report(maker->reporter, LB_ERROR, "io", maker->settings.toolkit,
               "cannot make the directory '%s': %s", name, strerror(errno));
    return fd;
}

bool toolkit_set_link(const struct maker *maker, int directory, const char *name,
                      const char *target)
{
    entry_remove_link(directory, name);
    if (!target)
        return true;
    if (symlinkat(target, directory, name) == 0)
        return true;
    report(maker->reporter, LB_ERROR, "io", maker->settings.toolkit,
           "cannot make the link '%s': %s", name, strerror(errno));
    return false;
}

/* A compiler cache tells compilers apart by their size and time, or by their bytes, and it follows
 * links. Links to the wrapper would all be one compiler, and one toolkit would get another's
 * objects. So a stand-in is a copy of the wrapper, and ends with what sets it apart. */
static bool gather_stand_in(const struct maker *maker, const char *real, FILE *stream)
{
    struct stat status;

    if (stat(real, &status) != 0 || !entry_read(AT_FDCWD, maker->self, stream))
        return false;
    (void)fprintf(stream, "\ntoolkit %s\nstands in for %s, of size %jd and time %jd\n",
                  maker->settings.toolkit, real, (intmax_t)status.st_size,
                  (intmax_t)status.st_mtime);
    return true;
}

bool toolkit_write_stand_in(const struct maker *maker, int directory, const char *name,
                            const char *real)
{
    struct gathered program;
    struct slice bytes;
    bool ok = gathered_open(&program);

    if (ok)
        ok = gather_stand_in(maker, real, program.stream);
    if (ok)
        ok = gathered_bytes(&program, &bytes);
    if (ok)
        ok = entry_write(directory, name, bytes, 0777);
    if (!ok)
        report(maker->reporter, LB_ERROR, "io", maker->settings.toolkit,
               "cannot write the stand-in '%s': %s", name, strerror(errno));
    gathered_free(&program);
    return ok;
}

/* Also removes the links for settings that an earlier run had, and this one lacks. */
static bool write_settings(struct maker *maker)
{
    const struct wrap_settings *settings = &maker->settings;

    maker->top = toolkit_open_directory(maker, AT_FDCWD, settings->toolkit);
    if (maker->top < 0)
        return false;
    const int directory = toolkit_open_directory(maker, maker->top, SETTINGS_DIRECTORY);
    maker->settings_directory = directory;
    if (directory < 0)
        return false;
    if (!toolkit_set_link(maker, directory, settings->tool->setting, settings->real))
        return false;
    if (!toolkit_set_link(maker, directory, SETTINGS_WRAPPER, maker->self))
        return false;
    if (!toolkit_set_link(maker, directory, "log", settings->log))
        return false;
    for (size_t i = 0; i < MOST_RULES_FILES; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, SETTINGS_RULES_FORMAT, i + 1);
        if (!toolkit_set_link(maker, directory, name, settings->rules[i]))
            return false;
    }
    return stamp_write_headers(settings, maker->reporter);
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

static bool build(struct maker *maker, const struct toolkit_steps *steps)
{
    if (!resolve_directory(maker))
        return false;
    if (!steps->find_real_tool(maker))
        return false;
    if (!check_directory_is_free(maker))
        return false;
    if (!resolve_settings(maker))
        return false;
    if (!write_settings(maker))
        return false;
    if (!steps->add_programs(maker))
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

enum exit_status toolkit_make(const struct toolkit_request *request,
                              const struct wrapped_tool *tool, const struct toolkit_steps *steps,
                              struct reporter *reporter)
{
    struct maker maker = {.request = request,
                          .reporter = reporter,
                          .settings.tool = tool,
                          .top = -1,
                          .settings_directory = -1};
    enum exit_status status = check_rules(request, reporter);

    if (status == EXIT_CLEAN)
        status = build(&maker, steps) ? EXIT_CLEAN : EXIT_TROUBLE;
    close_if_open(maker.settings_directory);
    close_if_open(maker.top);
    wrap_settings_free(&maker.settings);
    free(maker.earlier_real);
    free(maker.source);
    free(maker.self);
    return status;
}
