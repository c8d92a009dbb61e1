/* Reads the wrapper's settings: from the toolkit that it was run in, and from the environment. */
#include <errno.h>
#include <stdlib.h>

#include "programs/wrap/stand_in.h"

const char *real_tool_link(enum toolkit_kind kind)
{
    return kind == TOOLKIT_OF_NVCC ? "ptxas" : "compiler";
}

const char *rules_link(size_t index)
{
    return kept(string_printf("rules-%zu", index + 1));
}

const char *setting_path(const char *toolkit, const char *name)
{
    return kept(string_printf("%s/" SETTINGS_DIRECTORY "/%s", toolkit, name));
}

const char *setting_value(const char *toolkit, const char *name)
{
    return toolkit ? kept(path_read_link(setting_path(toolkit, name))) : NULL;
}

/* Someone may have linked to a program of the toolkit, so each link on the way to us is tried. */
const char *find_toolkit(enum toolkit_kind kind, const char *program)
{
    for (size_t links = 0; program && links < MOST_LINKS; links++) {
        const char *above = kept(path_resolve(kept(path_beside(program, ".."))));
        if (setting_value(above, real_tool_link(kind)))
            return above;
        program = kept(path_read_link(program));
    }
    return NULL;
}

bool settings_read_toolkit(struct settings *settings, const char *program,
                           struct reporter *reporter)
{
    const char *toolkit = find_toolkit(settings->kind, program);
    const char *rules = NULL;

    if (!toolkit)
        return true;
    settings->toolkit = toolkit;
    settings->real = setting_value(toolkit, real_tool_link(settings->kind));
    settings->log = setting_value(toolkit, "log");
    while ((rules = setting_value(toolkit, rules_link(settings->rules.count))))
        words_add(&settings->rules, rules);
    /* A link that cannot be read must not pass for the end of the list. */
    return errno == ENOENT || report_errno(reporter, toolkit, "read the settings");
}

static const char *variable_or(const char *variable, const char *otherwise)
{
    const char *value = getenv(variable);
    return value && value[0] ? kept(string_copy(value)) : otherwise;
}

void settings_read_environment(struct settings *settings)
{
    const char *rules = variable_or("LAUNCHBOUNDS_RULES", NULL);

    if (settings->kind == TOOLKIT_OF_NVCC)
        settings->real = variable_or("LAUNCHBOUNDS_PTXAS", settings->real);
    settings->log = variable_or("LAUNCHBOUNDS_LOG", settings->log);
    if (rules) {
        words_free(&settings->rules);
        words_split(&settings->rules, rules, ":");
        settings->has_rules_from_environment = true;
    }
}

bool settings_check_log(const struct settings *settings, struct reporter *reporter)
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
                            real_tool_link(settings->kind));
    return true;
}
