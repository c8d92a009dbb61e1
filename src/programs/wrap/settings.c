#include "programs/wrap/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"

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

struct link_name wrap_settings_rules_name(size_t index)
{
    struct link_name name;

    (void)snprintf(name.text, sizeof name.text, "rules-%zu", index + 1);
    return name;
}

static bool read_rules_links(struct wrap_settings *settings)
{
    while (!settings->rules.is_out_of_memory) {
        const struct link_name name = wrap_settings_rules_name(settings->rules.count);
        char *path = NULL;
        if (!wrap_settings_link(settings, name.text, &path))
            return false;
        if (!path)
            return true;
        strings_take(&settings->rules, path);
    }
    return false;
}

static bool read_links(struct wrap_settings *settings)
{
    if (!read_rules_links(settings))
        return false;
    return wrap_settings_link(settings, SETTINGS_LOG, &settings->log);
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

static bool override_rules(struct wrap_settings *settings)
{
    const char *list = getenv("LAUNCHBOUNDS_RULES");

    if (!list || !list[0])
        return true;
    strings_free(&settings->rules);
    settings->has_rules_from_environment = true;
    for (list += strspn(list, ":"); *list; list += strspn(list, ":")) {
        const size_t length = strcspn(list, ":");
        strings_take(&settings->rules, strndup(list, length));
        list += length;
    }
    return !settings->rules.is_out_of_memory;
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
    bool ok = read_toolkit(settings, self);

    if (ok)
        ok = read_environment(settings);
    if (!ok)
        report_io(reporter, NULL, "read the settings");
    return ok;
}

bool wrap_settings_check_log(const struct wrap_settings *settings, struct reporter *reporter)
{
    const char *log = settings->log;

    if (!log)
        return true;
    for (size_t i = 0; i < settings->rules.count; i++)
        if (output_path_hits(log, settings->rules.list[i]))
            return report_usage(reporter, "the log '%s' is the rules file '%s'; name another file",
                                log, settings->rules.list[i]);
    if (settings->real && output_path_hits(log, settings->real))
        return report_usage(reporter, "the log '%s' is the real %s; name another file", log,
                            settings->tool->setting);
    return true;
}

void wrap_settings_free(struct wrap_settings *settings)
{
    strings_free(&settings->rules);
    free(settings->toolkit);
    free(settings->real);
    free(settings->log);
}
