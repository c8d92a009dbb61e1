#include "programs/wrap/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/new_string.h"

/* The static functions leave the cause of a failure in errno. */

bool wrap_settings_link(const struct wrap_settings *settings, const char *name, char **value)
{
    *value = NULL;
    if (!settings->toolkit)
        return true;
    char *link = string_printf("%s/" SETTINGS_DIRECTORY "/%s", settings->toolkit, name);
    if (!link)
        return false;
    *value = path_read_link(link);
    const bool ok = *value || errno == ENOENT || errno == ENOTDIR || errno == EINVAL;
    free(link);
    return ok;
}

static bool read_links(struct wrap_settings *settings)
{
    for (size_t i = 0; i < MOST_RULES_FILES; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, SETTINGS_RULES_FORMAT, i + 1);
        if (!wrap_settings_link(settings, name, &settings->rules[i]))
            return false;
        if (!settings->rules[i])
            break;
        settings->rules_count++;
    }
    return wrap_settings_link(settings, "log", &settings->log);
}

/* Leaves settings->toolkit NULL if `program` is not in the bin directory of one. */
static bool read_toolkit_of(struct wrap_settings *settings, const char *program)
{
    char *parent = path_beside(program, "..");

    if (!parent)
        return false;
    settings->toolkit = realpath(parent, NULL);
    const int error = errno;
    free(parent);
    if (!settings->toolkit)
        return error != ENOMEM;
    if (!wrap_settings_link(settings, settings->tool->setting, &settings->real))
        return false;
    if (settings->real)
        return read_links(settings);
    free(settings->toolkit);
    settings->toolkit = NULL;
    return true;
}

/* Someone may have linked to a program of the toolkit, so each link on the way to us is tried. */
static bool read_toolkit(struct wrap_settings *settings, const char *self)
{
    char *program = strdup(self);
    bool ok = program != NULL;

    for (size_t links = 0; program && links < MOST_LINKS; links++) {
        ok = read_toolkit_of(settings, program);
        if (!ok || settings->toolkit)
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
    settings->has_rules_from_environment = true;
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
    const char *variable = settings->tool->variable;

    if (variable && !override(&settings->real, variable))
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
    if (settings->real && output_path_hits(log, settings->real))
        return report_usage(reporter, "the log '%s' is the real %s; name another file", log,
                            settings->tool->setting);
    return true;
}

void wrap_settings_free(struct wrap_settings *settings)
{
    forget_rules(settings);
    free(settings->toolkit);
    free(settings->real);
    free(settings->log);
}
