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

/* The command's own options come first, and then the standard ones. */
static size_t option_total(const struct command *command)
{
    return command->option_count + COUNT_OF(standard_options);
}

static const struct option_spec *option_at(const struct command *command, size_t index)
{
    if (index < command->option_count)
        return &command->options[index];
    return &standard_options[index - command->option_count];
}

static void print_option_help(const struct option_spec *option)
{
    int width = 0;

    if (option->letter)
        width = printf("  -%c%s", option->letter, option->name ? ", " : "");
    else
        width = printf("      ");
    if (option->name)
        width += printf("--%s%s", option->name, option->value_name ? " " : "");
    if (option->value_name)
        width += printf("%s", option->value_name);
    if (width > HELP_COLUMN - 2) {
        (void)putchar('\n');
        width = 0;
    }
    (void)printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void command_print_help(const struct command *command)
{
    (void)printf("Usage: %s %s\n%s\n\n", command->program, command->synopsis, command->summary);
    for (size_t i = 0; i < option_total(command); i++)
        print_option_help(option_at(command, i));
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
    const char *nearest = NULL;
    size_t best = 2;
    char name[128];

    const char *typed = word + strspn(word, "-");
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(typed, "="), typed);
    const char *hint = command->hint ? command->hint(command, name) : NULL;
    for (size_t i = 0; i < option_total(command); i++) {
        const struct option_spec *option = option_at(command, i);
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

/* The option that getopt_long meant by `code` when it read `word`, or NULL. */
static const struct option_spec *option_for(const struct command *command, int code,
                                            const char *word)
{
    if (code >= FIRST_LONG_CODE) {
        const struct option_spec *option = option_at(command, (size_t)(code - FIRST_LONG_CODE));
        /* Abbreviations are refused: an option added later would break a Makefile that used one. */
        const bool is_whole = strcspn(word + strlen("--"), "=") == strlen(option->name);
        return is_whole ? option : NULL;
    }
    for (size_t i = 0; i < option_total(command); i++)
        if (option_at(command, i)->letter == code)
            return option_at(command, i);
    return NULL;
}

struct getopt_tables {
    char letters[2 * MOST_OPTIONS + 8];
    struct option names[MOST_OPTIONS + COUNT_OF(standard_options) + 1];
};

static void describe_for_getopt(const struct command *command, struct getopt_tables *tables)
{
    /* "+" stops at an operand instead of reordering, so the current word is always known.
     * ":" leaves the messages to us. */
    *tables = (struct getopt_tables){.letters = "+:"};
    char *letter = tables->letters + strlen(tables->letters);
    struct option *name = tables->names;

    for (size_t i = 0; i < option_total(command); i++) {
        const struct option_spec *option = option_at(command, i);
        const int has_value = option->value_name ? required_argument : no_argument;
        if (option->name)
            *name++ = (struct option){option->name, has_value, NULL, FIRST_LONG_CODE + (int)i};
        if (option->letter)
            *letter++ = option->letter;
        if (option->letter && option->value_name)
            *letter++ = ':';
    }
}

/* A word such as -qv holds several options. */
static size_t most_arguments_in(int argc, char **argv)
{
    size_t count = 1;

    for (int i = 1; i < argc; i++)
        count += argv[i][0] == '-' ? strlen(argv[i]) : 1;
    return count;
}

static void add_argument(struct arguments *arguments, int id, const char *value)
{
    arguments->list[arguments->count++] = (struct argument){id, value};
}

enum arguments_outcome arguments_read(struct arguments *arguments, const struct command *command,
                                      struct reporter *reporter, int argc, char **argv)
{
    struct getopt_tables tables;
    bool options_ended = false;

    arguments->count = 0;
    arguments->list = calloc(most_arguments_in(argc, argv), sizeof *arguments->list);
    if (!arguments->list) {
        report_no_memory(reporter);
        return ARGUMENTS_WRONG;
    }
    describe_for_getopt(command, &tables);
    while (optind < argc) {
        const char *word = argv[optind];
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            add_argument(arguments, OPERAND, word);
            optind++;
            continue;
        }
        if (strcmp(word, "--") == 0) {
            options_ended = true;
            optind++;
            continue;
        }
        const int code = getopt_long(argc, argv, tables.letters, tables.names, NULL);
        if (code == ':') {
            report(reporter, LB_ERROR, "usage", NULL, "option '%s' needs a value", word);
            return ARGUMENTS_WRONG;
        }
        const struct option_spec *option = option_for(command, code, word);
        if (!option) {
            fail_on_unknown(command, reporter, word);
            return ARGUMENTS_WRONG;
        }
        if (option->id == OPTION_HELP) {
            command_print_help(command);
            return ARGUMENTS_ANSWERED;
        }
        if (option->id == OPTION_VERSION) {
            (void)printf("%s (launchbounds) %s\n", command->program, lb_version());
            return ARGUMENTS_ANSWERED;
        }
        add_argument(arguments, option->id, option->value_name ? optarg : "");
    }
    return ARGUMENTS_READ;
}

const char *arguments_next(const struct arguments *arguments, int id, size_t *cursor)
{
    while (*cursor < arguments->count) {
        const struct argument *argument = &arguments->list[*cursor];
        (*cursor)++;
        if (argument->id == id)
            return argument->value;
    }
    return NULL;
}

const char *arguments_first(const struct arguments *arguments, int id)
{
    size_t cursor = 0;
    return arguments_next(arguments, id, &cursor);
}

size_t arguments_count(const struct arguments *arguments, int id)
{
    size_t count = 0;

    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->list[i].id == id)
            count++;
    return count;
}

bool arguments_check_once(const struct arguments *arguments, const struct command *command,
                          struct reporter *reporter, const int *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (arguments_count(arguments, ids[i]) <= 1)
            continue;
        const struct option_spec *option = command->options;
        while (option->id != ids[i])
            option++;
        return report_usage(reporter, "--%s may be given only once", option->name);
    }
    return true;
}
