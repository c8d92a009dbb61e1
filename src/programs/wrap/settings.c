#include "programs/wrap/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/files.h"

/* The static functions leave the cause of a failure in errno. */

/* Leaves *value NULL if the toolkit that holds `program` has no such setting. */
static bool read_setting(const char *program, const char *name, char **value)
{
    char relative[64];

    (void)snprintf(relative, sizeof relative, "../" SETTINGS_DIRECTORY "/%s", name);
    char *link = path_beside(program, relative);
    if (!link)
        return false;
    *value = path_read_link(link);
    const bool ok = *value || errno == ENOENT || errno == ENOTDIR || errno == EINVAL;
    free(link);
    return ok;
}

/* Leaves settings->ptxas NULL if `program` is not in a toolkit. */
static bool read_toolkit_of(struct wrap_settings *settings, const char *program)
{
    if (!read_setting(program, "ptxas", &settings->ptxas))
        return false;
    if (!settings->ptxas)
        return true;
    for (size_t i = 0; i < MOST_RULES_FILES; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, SETTINGS_RULES_FORMAT, i + 1);
        if (!read_setting(program, name, &settings->rules[i]))
            return false;
        if (!settings->rules[i])
            break;
        settings->rules_count++;
    }
    return read_setting(program, "log", &settings->log);
}

/* Someone may have linked to the toolkit's ptxas, so each link on the way to us is tried. */
static bool read_toolkit(struct wrap_settings *settings, const char *self)
{
    char *program = strdup(self);
    bool ok = program != NULL;

    for (size_t links = 0; program && links < MOST_LINKS; links++) {
        ok = read_toolkit_of(settings, program);
        if (!ok || settings->ptxas)
            break;
        char *next = path_read_link(program);
        if (!next && errno == ENOMEM)
            ok = false;
        free(program);
        program = next;
    }
    free(program);
    return ok;
}

static bool override(char **setting, const char *variable)
{
    const char *value = getenv(variable);

    if (!value || !value[0])
        return true;
    free(*setting);
    *setting = strdup(value);
    return *setting != NULL;
}

static void forget_rules(struct wrap_settings *settings)
{
    while (settings->rules_count > 0)
        free(settings->rules[--settings->rules_count]);
}

static bool add_rules_file(struct wrap_settings *settings, const char *path, size_t length)
{
    if (settings->rules_count == MOST_RULES_FILES) {
        errno = E2BIG;
        return false;
    }
    char *copy = strndup(path, length);
    if (!copy)
        return false;
    settings->rules[settings->rules_count++] = copy;
    return true;
}

static bool override_rules(struct wrap_settings *settings)
{
    const char *list = getenv("LAUNCHBOUNDS_RULES");

    if (!list || !list[0])
        return true;
    forget_rules(settings);
    for (list += strspn(list, ":"); *list; list += strspn(list, ":")) {
        const size_t length = strcspn(list, ":");
        if (!add_rules_file(settings, list, length))
            return false;
        list += length;
    }
    return true;
}

static bool read_environment(struct wrap_settings *settings)
{
    if (!override(&settings->ptxas, "LAUNCHBOUNDS_PTXAS"))
        return false;
    if (!override(&settings->log, "LAUNCHBOUNDS_LOG"))
        return false;
    return override_rules(settings);
}

bool wrap_settings_read(struct wrap_settings *settings, struct reporter *reporter, const char *self)
{
    if (!read_toolkit(settings, self) || !read_environment(settings))
        return report_errno(reporter, NULL, "read the settings");
    return true;
}

bool wrap_settings_check_log(const struct wrap_settings *settings, struct reporter *reporter)
{
    const char *log = settings->log;

    if (!log)
        return true;
    for (size_t i = 0; i < settings->rules_count; i++)
        if (output_path_hits(log, settings->rules[i]))
            return report_usage(reporter, "the log '%s' is the rules file '%s'; name another file",
                                log, settings->rules[i]);
    if (settings->ptxas && output_path_hits(log, settings->ptxas))
        return report_usage(reporter, "the log '%s' is the real ptxas; name another file", log);
    return true;
}

void wrap_settings_free(struct wrap_settings *settings)
{
    forget_rules(settings);
    free(settings->ptxas);
    free(settings->log);
}
