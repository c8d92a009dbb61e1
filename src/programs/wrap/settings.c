#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/wrap/wrap.h"

/* Leaves *value NULL if the toolkit has no such setting. */
static bool read_setting(const char *program, const char *name, char **value)
{
    char relative[64];

    (void)snprintf(relative, sizeof relative, "../" SETTINGS_DIRECTORY "/%s", name);
    char *link = path_beside(program, relative);
    *value = link ? path_read_link(link) : NULL;
    const bool ok = *value || errno == ENOENT || errno == ENOTDIR || errno == EINVAL;
    free(link);
    return ok;
}

/* Someone may have linked to the toolkit's ptxas, so each link on the way to the program is tried.
 */
static bool read_toolkit(struct wrap_settings *settings, const char *self)
{
    char *program = strdup(self);
    bool ok = program != NULL;

    for (size_t links = 0;
         program && links < MOST_LINKS && (ok = read_setting(program, "ptxas", &settings->ptxas)) &&
         !settings->ptxas;
         links++) {
        char *next = path_read_link(program);
        ok = next || errno != ENOMEM;
        free(program);
        program = next;
    }
    if (program && settings->ptxas) {
        ok = read_setting(program, "log", &settings->log);
        for (size_t *count = &settings->rules_count; ok && *count < MOST_RULES_FILES; ++*count) {
            char name[32];
            (void)snprintf(name, sizeof name, "rules-%zu", *count + 1);
            ok = read_setting(program, name, &settings->rules[*count]);
            if (!settings->rules[*count])
                break;
        }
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

static bool override_rules(struct wrap_settings *settings)
{
    const char *list = getenv("LAUNCHBOUNDS_RULES");

    if (list && list[0])
        forget_rules(settings);
    while (list && *(list += strspn(list, ":"))) {
        const size_t length = strcspn(list, ":");
        errno = E2BIG;
        if (settings->rules_count == MOST_RULES_FILES ||
            !(settings->rules[settings->rules_count++] = strndup(list, length)))
            return false;
        list += length;
    }
    return true;
}

bool wrap_settings_read(struct wrap_settings *settings, struct reporter *reporter, const char *self)
{
    return (read_toolkit(settings, self) && override(&settings->ptxas, "LAUNCHBOUNDS_PTXAS") &&
            override(&settings->log, "LAUNCHBOUNDS_LOG") && override_rules(settings)) ||
           report_errno(reporter, NULL, "read the settings");
}

void wrap_settings_free(struct wrap_settings *settings)
{
    forget_rules(settings);
    free(settings->ptxas);
    free(settings->log);
}
