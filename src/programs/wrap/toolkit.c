#include "programs/wrap/toolkit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/cli/signals.h"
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
    if (maker->earlier_real || access(maker->settings.toolkit, F_OK) != 0 ||
        directory_is_empty(maker->settings.toolkit))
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
        strings_take(&settings->rules, path_absolute(request->rules.list[i]));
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

char *toolkit_path(const struct maker *maker, const char *directory, const char *name)
{
    char *path = string_printf("%s/%s", directory, name);

    if (!path)
        report_no_memory(maker->reporter);
    return path;
}

bool toolkit_set_link(struct maker *maker, const char *directory, const char *name,
                      const char *target)
{
    char *path = toolkit_path(maker, directory, name);
    const bool ok = path && journal_set_link(&maker->journal, path, target);

    free(path);
    return ok;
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

bool toolkit_write_stand_in(struct maker *maker, const char *path, const char *real)
{
    struct gathered script;
    bool ok = gathered_open(&script);

    if (ok)
        ok = print_stand_in(maker, real, script.stream);
    if (ok && gathered_flush(&script))
        ok = journal_write(&maker->journal, path, gathered_slice(&script), 0777);
    else
        ok = report_errno(maker->reporter, path, "write it");
    gathered_free(&script);
    return ok;
}

/* An earlier run may have had more rules files, whose links are removed. */
static bool write_rules_links(struct maker *maker)
{
    const struct strings *rules = &maker->settings.rules;

    for (size_t i = 0;; i++) {
        const struct link_name name = wrap_settings_rules_name(i);
        const char *target = i < rules->count ? rules->list[i] : NULL;
        const size_t changes = maker->journal.paths.count;
        if (!toolkit_set_link(maker, maker->settings_directory, name.text, target))
            return false;
        if (!target && maker->journal.paths.count == changes)
            return true;
    }
}

static bool write_settings(struct maker *maker)
{
    const struct wrap_settings *settings = &maker->settings;
    char *directory = toolkit_path(maker, settings->toolkit, SETTINGS_DIRECTORY);

    maker->settings_directory = directory;
    if (!directory || !journal_make_directory(&maker->journal, settings->toolkit))
        return false;
    if (!journal_make_directory(&maker->journal, directory))
        return false;
    if (!toolkit_set_link(maker, directory, settings->tool->setting, settings->real))
        return false;
    if (!toolkit_set_link(maker, directory, SETTINGS_WRAPPER, maker->self))
        return false;
    if (!toolkit_set_link(maker, directory, SETTINGS_LOG, settings->log))
        return false;
    return write_rules_links(maker);
}

static bool write_header(void *journal, const char *path, struct slice text)
{
    return journal_write(journal, path, text, 0666);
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

static bool write_toolkit(struct maker *maker, const struct toolkit_steps *steps)
{
    if (!write_settings(maker))
        return false;
    if (!steps->add_programs(maker))
        return false;
    if (!stamp_write_headers(&maker->settings, maker->reporter, write_header, &maker->journal))
        return false;
    if (steps->check_programs && !steps->check_programs(maker))
        return false;
    return check_log(maker);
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
    /* An interrupt waits until the toolkit is whole, as the old one or as the new one. */
    sigset_t saved;
    signals_hold(&saved);
    maker->journal = (struct journal){.top = maker->settings.toolkit, .reporter = maker->reporter};
    const bool ok = write_toolkit(maker, steps);
    journal_close(&maker->journal, ok);
    signals_release(&saved);
    return ok;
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
    struct maker maker = {.request = request, .reporter = reporter, .settings.tool = tool};
    enum exit_status status = check_rules(request, reporter);

    if (status == EXIT_CLEAN && !build(&maker, steps))
        status = EXIT_TROUBLE;
    free(maker.settings_directory);
    wrap_settings_free(&maker.settings);
    free(maker.earlier_real);
    free(maker.source);
    free(maker.self);
    return status;
}
