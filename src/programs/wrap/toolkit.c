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

    for (size_t i = 0; i < request->rules.count; i++) {
        words_take(&settings->rules, path_absolute(request->rules.list[i]));
        if (settings->rules.is_out_of_memory)
            return report_errno(maker->reporter, request->rules.list[i], "find its full path");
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

/* As one word of the shell, in which no character has a meaning. */
static void print_shell_word(FILE *stream, const char *text)
{
    (void)fputc('\'', stream);
    for (; *text; text++) {
        if (*text == '\'')
            (void)fputs("'\\''", stream);
        else
            (void)fputc(*text, stream);
    }
    (void)fputc('\'', stream);
}

/* A compiler cache tells compilers apart by their size and time, or by their bytes, and it follows
 * links. Links to the wrapper would all be one compiler, and one toolkit would get another's
 * objects. So a stand-in is a script, whose comment holds what sets it apart. A script needs no
 * shared library, and so outlasts any upgrade of the wrapper. */
static bool print_stand_in(const struct maker *maker, const char *real, FILE *stream)
{
    struct stat status;

    if (stat(real, &status) != 0)
        return false;
    char *toolkit = escaped_copy(maker->settings.toolkit);
    char *compiler = escaped_copy(real);
    const bool ok = toolkit && compiler;
    if (ok) {
        (void)fprintf(stream,
                      "#!/bin/sh\n"
                      "# launchbounds %s made this for the toolkit %s.\n"
                      "# It stands in for %s, of size %jd and time %jd.\n"
                      "exec ",
                      lb_version(), toolkit, compiler, (intmax_t)status.st_size,
                      (intmax_t)status.st_mtime);
        print_shell_word(stream, maker->self);
        (void)fputs(" " STAND_IN_OPTION " \"$0\" \"$@\"\n", stream);
    }
    free(compiler);
    free(toolkit);
    return ok;
}

bool toolkit_write_stand_in(const struct maker *maker, int directory, const char *name,
                            const char *real)
{
    struct gathered script;
    bool ok = gathered_open(&script);

    if (ok)
        ok = print_stand_in(maker, real, script.stream);
    if (ok)
        ok = gathered_flush(&script);
    if (ok)
        ok = entry_write(directory, name, gathered_slice(&script), 0777);
    if (!ok)
        report(maker->reporter, LB_ERROR, "io", maker->settings.toolkit,
               "cannot write the stand-in '%s': %s", name, strerror(errno));
    gathered_free(&script);
    return ok;
}

/* An earlier run may have had more rules files, whose links are removed. */
static bool write_rules_links(const struct maker *maker)
{
    const struct words *rules = &maker->settings.rules;
    const int directory = maker->settings_directory;

    for (size_t i = 0;; i++) {
        const struct link_name name = wrap_settings_rules_name(i);
        const char *target = i < rules->count ? rules->list[i] : NULL;
        if (!target && !entry_is_link(directory, name.text))
            return true;
        if (!toolkit_set_link(maker, directory, name.text, target))
            return false;
    }
}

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
    if (!toolkit_set_link(maker, directory, SETTINGS_LOG, settings->log))
        return false;
    if (!write_rules_links(maker))
        return false;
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
        status = sources_read_all_rules(rules, reporter, (const char *const *)request->rules.list,
                                        request->rules.count);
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

    if (status == EXIT_CLEAN && !build(&maker, steps))
        status = EXIT_TROUBLE;
    close_if_open(maker.settings_directory);
    close_if_open(maker.top);
    wrap_settings_free(&maker.settings);
    free(maker.earlier_real);
    free(maker.source);
    free(maker.self);
    return status;
}
