/* What the making of every toolkit has in common: its directory, its settings and its script. */
#include "programs/wrap/toolkit.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "programs/cli/sources.h"

/* ---- Before anything is written ---- */

/* A mistake in the rules is better found now than in the middle of a build. */
static enum exit_status check_rules(const struct words *paths, struct reporter *reporter)
{
    struct lb_ctx *ctx = must(lb_ctx_new(report_diag, reporter));
    struct lb_rules *rules = must(lb_rules_new(ctx));
    const enum exit_status status =
        sources_read_all_rules(rules, reporter, paths->list, paths->count);

    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

/* The directory need not exist yet, but its parent must. */
static const char *resolve_new_directory(const char *path)
{
    const char *resolved = kept(path_resolve(path));
    struct slice bare = slice_of(path);

    if (resolved || errno != ENOENT || bare.length == 0)
        return resolved;
    while (slice_take_suffix(&bare, "/"))
        continue;
    path = kept(string_of(bare));
    const char *parent = kept(path_resolve(kept(path_beside(path, "."))));
    return parent ? path_in(parent, path_last_name(path)) : NULL;
}

const char *find_program(const char *name, const struct stat *unwanted, struct reporter *reporter)
{
    const char *found = kept(spawn_find(name, unwanted));

    if (found)
        return absolute_path(found, reporter);
    report(reporter, LB_ERROR, "tool", NULL, "cannot find the program '%s': %s", name,
           strerror(errno));
    return NULL;
}

static bool check_directory_is_free(struct maker *maker)
{
    const char *toolkit = maker->settings.toolkit;
    const bool is_for_nvcc = maker->settings.kind == TOOLKIT_OF_NVCC;

    maker->earlier_real = setting_value(toolkit, real_tool_link(maker->settings.kind));
    if (maker->earlier_real || access(toolkit, F_OK) != 0 || is_empty_directory(toolkit))
        return true;
    if (setting_value(toolkit, real_tool_link(is_for_nvcc ? TOOLKIT_OF_CLANG : TOOLKIT_OF_NVCC)))
        return report_usage(maker->reporter, "'%s' is a toolkit for %s; name a new directory",
                            maker->request->directory, is_for_nvcc ? "clang or hipcc" : "nvcc");
    return report_usage(
        maker->reporter,
        "'%s' holds other files; name a new directory, or one that --make-toolkit made",
        maker->request->directory);
}

/* Links are not resolved: a rules file that is one may be pointed elsewhere later. */
static bool choose_settings(struct maker *maker)
{
    const struct toolkit_request *request = maker->request;
    struct settings *settings = &maker->settings;

    maker->self = kept(path_resolve(request->self));
    settings->toolkit = maker->self ? resolve_new_directory(request->directory) : NULL;
    if (!settings->toolkit)
        return report_errno(maker->reporter, request->directory, "make the toolkit");
    if (!request->find_real(maker) || !check_directory_is_free(maker))
        return false;
    for (size_t i = 0; i < request->rules.count; i++) {
        const char *path = absolute_path(request->rules.list[i], maker->reporter);
        if (!path)
            return false;
        words_add(&settings->rules, path);
    }
    settings->log = request->log ? absolute_path(request->log, maker->reporter) : NULL;
    if (request->log && !settings->log)
        return false;
    return settings_check_log(settings, maker->reporter);
}

/* ---- Writing ---- */

/* As one word of the shell, in which no character has a meaning. */
static void append_shell_word(struct buf *out, const char *text)
{
    lbi_buf_append_text(out, "'");
    for (; *text; text++) {
        if (*text == '\'')
            lbi_buf_append_text(out, "'\\''");
        else
            lbi_buf_append(out, text, 1);
    }
    lbi_buf_append_text(out, "'");
}

/* A compiler cache tells compilers apart by their size and time, or by their bytes, and it follows
 * links. Links to the wrapper would all be one compiler, and one toolkit would get another's
 * objects. So a stand-in is a script, whose comment holds what sets it apart. A script needs no
 * shared library, and so outlasts any upgrade of the wrapper. */
bool toolkit_write_stand_in(struct maker *maker, const char *path, const char *real)
{
    struct buf script = new_buf();
    struct stat status;

    if (stat(real, &status) != 0)
        return report_errno(maker->reporter, path, "write it");
    lbi_buf_printf(&script,
                   "#!/bin/sh\n"
                   "# launchbounds %s made this for the toolkit %s.\n"
                   "# It stands in for %s, of size %jd and time %jd.\n"
                   "exec ",
                   lb_version(), kept(escaped_copy(maker->settings.toolkit)),
                   kept(escaped_copy(real)), (intmax_t)status.st_size, (intmax_t)status.st_mtime);
    append_shell_word(&script, maker->self);
    lbi_buf_printf(&script, "%s " STAND_IN_OPTION " \"$0\" \"$@\"\n",
                   maker->request->is_subcommand ? " wrap" : "");
    return journal_write(&maker->journal, path, slice_of(kept_text(&script)), true);
}

static bool write_settings(struct maker *maker)
{
    const struct settings *settings = &maker->settings;
    const char *toolkit = settings->toolkit;
    struct journal *journal = &maker->journal;

    if (!journal_make_directory(journal, toolkit) ||
        !journal_make_directory(journal, path_in(toolkit, SETTINGS_DIRECTORY)) ||
        !journal_set_link(journal, setting_path(toolkit, real_tool_link(settings->kind)),
                          settings->real) ||
        !journal_set_link(journal, setting_path(toolkit, "wrapper"), maker->self) ||
        !journal_set_link(journal, setting_path(toolkit, "log"), settings->log))
        return false;
    /* An earlier run may have had more rules files, whose links are removed. */
    for (size_t i = 0; i < settings->rules.count || setting_value(toolkit, rules_link(i)); i++)
        if (!journal_set_link(journal, setting_path(toolkit, rules_link(i)),
                              i < settings->rules.count ? settings->rules.list[i] : NULL))
            return false;
    return true;
}

static bool check_log_can_be_written(const char *path, struct reporter *reporter)
{
    const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK, 0666);

    close_if_open(fd);
    return fd >= 0 || report_errno(reporter, path, "write the log");
}

static bool write_toolkit(struct maker *maker)
{
    if (!write_settings(maker) || !maker->add_programs(maker) ||
        !stamp_write_headers(&maker->settings, &maker->journal))
        return false;
    if (maker->try_programs && !maker->try_programs(maker))
        return false;
    return !maker->settings.log || check_log_can_be_written(maker->settings.log, maker->reporter);
}

enum exit_status toolkit_make(const struct toolkit_request *request, struct reporter *reporter)
{
    struct maker maker = {.request = request, .reporter = reporter};
    const enum exit_status status = check_rules(&request->rules, reporter);

    if (status != EXIT_CLEAN)
        return status;
    bool ok = choose_settings(&maker);
    if (ok) {
        journal_open(&maker.journal, maker.settings.toolkit, reporter);
        ok = write_toolkit(&maker);
        journal_close(&maker.journal, ok);
    }
    words_free(&maker.settings.rules);
    return ok ? EXIT_CLEAN : EXIT_TROUBLE;
}
