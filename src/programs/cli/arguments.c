#include "programs/cli/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { OPTION_HELP = -1, OPTION_VERSION = -2, FIRST_LONG_CODE = 256, HELP_COLUMN = 33 };

static const struct option_spec standard_options[] = {
    {OPTION_HELP, 'h', "help", NULL, "print this help"},
    {OPTION_VERSION, 0, "version", NULL, "print the version"},
};

void command_add(struct command *command, const struct option_spec *options, size_t count)
{
    for (size_t i = 0; i < count && command->option_count < MOST_OPTIONS; i++)
        command->options[command->option_count++] = options[i];
}

static const struct option_spec *option_at(const struct command *command, size_t index)
{
    if (index < command->option_count)
        return &command->options[index];
    index -= command->option_count;
    return index < COUNT_OF(standard_options) ? &standard_options[index] : NULL;
}

void command_print_help(const struct command *command)
{
    const struct option_spec *option = NULL;

    (void)printf("Usage: %s %s\n%s\n\n", command->program, command->synopsis, command->summary);
    for (size_t i = 0; (option = option_at(command, i)); i++) {
        int width = option->letter ? printf("  -%c%s", option->letter, option->name ? ", " : "")
                                   : printf("      ");
        if (option->name)
            width += printf("--%s%s", option->name, option->value_name ? " " : "");
        if (option->value_name)
            width += printf("%s", option->value_name);
        if (width > HELP_COLUMN - 2)
            width = printf("\n") - 1;
        (void)printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
    (void)printf("\n%s\n", command->closing);
}

static size_t shared_ends(const char *typed, const char *name)
{
    const size_t a = strlen(typed);
    const size_t b = strlen(name);
    size_t front = 0;
    size_t back = 0;

    while (front < a && typed[front] == name[front])
        front++;
    while (front + back < a && front + back < b && typed[a - 1 - back] == name[b - 1 - back])
        back++;
    return front + back;
}

static bool fail_on_unknown(const struct command *command, struct reporter *reporter,
                            const char *word)
{
    const struct option_spec *option = NULL;
    const char *nearest = NULL;
    size_t best = 2;
    char name[128];

    const char *typed = word + strspn(word, "-");
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(typed, "="), typed);
    const char *hint = command->hint ? command->hint(command, name) : NULL;
    for (size_t i = 0; (option = option_at(command, i)); i++) {
        const size_t shared = option->name ? shared_ends(name, option->name) : 0;
        if (shared > best && 2 * shared >= strlen(name)) {
            best = shared;
            nearest = option->name;
        }
    }
    if (nearest && strcmp(nearest, name) == 0 && strchr(word, '=') && word[1] == '-')
        return report_usage(reporter, "--%s takes no value", name);
    if (nearest && !hint)
        return report_usage(reporter, "unknown option '%s'; did you mean --%s?", word, nearest);
    return report_usage(reporter, "unknown option '%s'; %s", word, hint ? hint : "see --help");
}

/* Abbreviations are refused: an option added later would break a Makefile that used one. */
static const struct option_spec *option_for(const struct command *command, int code,
                                            const char *word)
{
    const struct option_spec *option = NULL;

    if (code >= FIRST_LONG_CODE) {
        option = option_at(command, (size_t)(code - FIRST_LONG_CODE));
        return strcspn(word + 2, "=") == strlen(option->name) ? option : NULL;
    }
    for (size_t i = 0; (option = option_at(command, i)) && option->letter != code;)
        i++;
    return option;
}

static void describe_for_getopt(const struct command *command, char *letters, struct option *names)
{
    const struct option_spec *option = NULL;

    for (size_t i = 0; (option = option_at(command, i)); i++) {
        if (option->name)
            *names++ =
                (struct option){option->name, option->value_name ? required_argument : no_argument,
                                NULL, FIRST_LONG_CODE + (int)i};
        if (option->letter)
            *letters++ = option->letter;
        if (option->letter && option->value_name)
            *letters++ = ':';
    }
}

bool arguments_read(struct arguments *arguments, const struct command *command,
                    struct reporter *reporter, int argc, char **argv, enum exit_status *status)
{
    /* "+" stops at an operand instead of reordering, so the current word is always known. */
    char letters[2 * MOST_OPTIONS + 8] = "+:";
    struct option names[MOST_OPTIONS + COUNT_OF(standard_options) + 1] = {{0}};
    size_t capacity = 1;
    bool options_ended = false;

    for (int i = 1; i < argc; i++)
        capacity += argv[i][0] == '-' ? strlen(argv[i]) : 1;
    *status = EXIT_TROUBLE;
    *arguments = (struct arguments){calloc(capacity, sizeof *arguments->list), 0};
    if (!arguments->list)
        return report_no_memory(reporter);
    describe_for_getopt(command, letters + 2, names);
    for (int at = 1; at < argc;) {
        const char *word = argv[at];
        if (options_ended || word[0] != '-' || word[1] == '\0' || strcmp(word, "--") == 0) {
            if (options_ended || strcmp(word, "--") != 0)
                arguments->list[arguments->count++] = (struct argument){OPERAND, word};
            options_ended |= strcmp(word, "--") == 0;
            optind = ++at;
            continue;
        }
        const int code = getopt_long(argc, argv, letters, names, NULL);
        const struct option_spec *option = option_for(command, code, word);
        at = optind;
        if (code == ':')
            return report_usage(reporter, "option '%s' needs a value", word);
        if (!option)
            return fail_on_unknown(command, reporter, word);
        if (option->id == OPTION_HELP)
            command_print_help(command);
        else if (option->id == OPTION_VERSION)
            (void)printf("%s (launchbounds) %s\n", command->program, lb_version());
        if (option->id < 0) {
            *status = EXIT_CLEAN;
            return false;
        }
        arguments->list[arguments->count++] =
            (struct argument){option->id, option->value_name ? optarg : ""};
    }
    return true;
}

const char *arguments_next(const struct arguments *arguments, int id, size_t *cursor)
{
    while (*cursor < arguments->count)
        if (arguments->list[(*cursor)++].id == id)
            return arguments->list[*cursor - 1].value;
    return NULL;
}

size_t arguments_count(const struct arguments *arguments, int id)
{
    size_t count = 0;
    for (size_t cursor = 0; arguments_next(arguments, id, &cursor);)
        count++;
    return count;
}

const char *arguments_single(const struct arguments *arguments, const struct command *command,
                             struct reporter *reporter, int id, bool *ok)
{
    size_t cursor = 0;
    const char *value = arguments_next(arguments, id, &cursor);

    for (size_t i = 0; *ok && i < command->option_count; i++)
        if (command->options[i].id == id && arguments_next(arguments, id, &cursor))
            *ok = report_usage(reporter, "--%s may be given only once", command->options[i].name);
    return value;
}
