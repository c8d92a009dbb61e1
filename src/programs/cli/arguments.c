#include "programs/cli/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/typo.h"
#include "programs/cli/files.h"
#include "programs/cli/memory.h"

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

static void print_help(const struct command *command)
{
    (void)printf("Usage: %s %s\n%s\n\n", command->program, command->synopsis, command->summary);
    for (size_t i = 0; i < option_total(command); i++)
        print_option_help(option_at(command, i));
    (void)printf("\n%s\n", command->closing);
}

static void print_version(const struct command *command)
{
    if (slice_starts(slice_of(command->program), "launchbounds"))
        (void)printf("launchbounds %s\n", lb_version());
    else
        (void)printf("%s (launchbounds) %s\n", command->program, lb_version());
}

const struct option_spec *command_find(const struct command *command, struct slice name)
{
    for (size_t i = 0; i < option_total(command); i++) {
        const struct option_spec *option = option_at(command, i);
        if (option->name && slice_is(name, option->name))
            return option;
    }
    return NULL;
}

const struct option_spec *command_option(const struct command *command, int id)
{
    for (size_t i = 0; i < command->option_count; i++)
        if (command->options[i].id == id)
            return &command->options[i];
    return NULL;
}

/* The option that does what ptxas, nvcc or clang calls `name`, or NULL. */
static const struct option_spec *option_for_foreign_name(const struct command *command,
                                                         struct slice name)
{
    static const struct {
        const char *foreign, *ours;
    } spellings[] = {{"maxrregcount", "maxnreg"},
                     {"maxrregcount", "max-registers"},
                     {"maxrregcount", "ptxas-option"},
                     {"Xptxas", "ptxas-option"},
                     {"ptxas-options", "ptxas-option"},
                     {"ptxas-path", "ptxas"},
                     {"gpu-name", "arch"},
                     {"gpu-architecture", "arch"},
                     {"gpu-code", "arch"},
                     {"gencode", "arch"},
                     {"generate-code", "arch"},
                     {"offload-arch", "arch"},
                     {"cuda-gpu-arch", "arch"},
                     {"march", "arch"},
                     {"mcpu", "arch"},
                     {"entry", "kernel"},
                     {"entries", "kernel"},
                     {"output-file", "output"},
                     {"cuda-path", "cuda"},
                     {"disable-warnings", "quiet"},
                     {"gpu-max-threads-per-block", "max-flat-workgroup-size"},
                     {"gpu-max-threads-per-block", "max-threads"}};

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const struct option_spec *option = command_find(command, slice_of(spellings[i].ours));
        if (option && slice_is(name, spellings[i].foreign))
            return option;
    }
    return NULL;
}

static const struct option_spec *nearest_option(const struct command *command, struct slice name)
{
    const char *names[MOST_OPTIONS + COUNT_OF(standard_options)];
    size_t count = 0;

    for (size_t i = 0; i < option_total(command); i++)
        if (option_at(command, i)->name)
            names[count++] = option_at(command, i)->name;
    const char *nearest = lbi_nearest(name, names, count);
    return nearest ? command_find(command, slice_of(nearest)) : NULL;
}

/* `word` without its dashes and its value. */
static struct slice name_in(const char *word)
{
    const char *name = word + strspn(word, "-");
    return slice_make(name, strcspn(name, "="));
}

static void report_unknown(const struct command *command, struct reporter *reporter,
                           const char *word)
{
    const struct slice name = name_in(word);
    const struct option_spec *meant = command_find(command, name);
    const char *hint = NULL;

    if (meant && !meant->value_name && word[1] == '-' && strchr(word, '=')) {
        report(reporter, LB_ERROR, "usage", NULL, "--%s takes no value", meant->name);
        return;
    }
    if (!meant)
        meant = option_for_foreign_name(command, name);
    if (!meant && command->hint) {
        char text[256];
        (void)snprintf(text, sizeof text, "%.*s", SLICE_ARGS(name));
        hint = command->hint(command, text);
    }
    if (!meant && !hint)
        meant = nearest_option(command, name);
    if (meant)
        report(reporter, LB_ERROR, "usage", NULL, "unknown option '%s'; did you mean --%s?", word,
               meant->name);
    else
        report(reporter, LB_ERROR, "usage", NULL, "unknown option '%s'; %s", word,
               hint ? hint : "see --help");
}

/* ptxas and nvcc take long options with one dash. Read as letters, -output=k would write to the
 * file "utput=k". */
static bool is_long_option_with_one_dash(const struct command *command, const char *word)
{
    const struct slice name = name_in(word);

    if (word[1] == '-' || slice_is(name, "help"))
        return false;
    return command_find(command, name) || option_for_foreign_name(command, name);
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

void arguments_add(struct arguments *arguments, int id, const char *value)
{
    /* The room doubles at each power of two. */
    if ((arguments->count & (arguments->count + 1)) == 0)
        arguments->list =
            must(realloc(arguments->list, 2 * (arguments->count + 1) * sizeof *arguments->list));
    arguments->list[arguments->count++] = (struct argument){id, value};
}

enum arguments_outcome arguments_read(struct arguments *arguments, const struct command *command,
                                      struct reporter *reporter, int argc, char **argv)
{
    struct getopt_tables tables;

    *arguments = (struct arguments){0};
    describe_for_getopt(command, &tables);
    while (optind < argc) {
        const char *word = argv[optind];
        if (arguments->after_dashes || word[0] != '-' || word[1] == '\0') {
            arguments_add(arguments, OPERAND, word);
            optind++;
            continue;
        }
        if (strcmp(word, "--") == 0) {
            optind++;
            arguments->after_dashes = argv + optind;
            continue;
        }
        if (is_long_option_with_one_dash(command, word)) {
            report_unknown(command, reporter, word);
            return ARGUMENTS_WRONG;
        }
        const int code = getopt_long(argc, argv, tables.letters, tables.names, NULL);
        if (code == ':') {
            report(reporter, LB_ERROR, "usage", NULL, "option '%s' needs a value", word);
            return ARGUMENTS_WRONG;
        }
        const struct option_spec *option = option_for(command, code, word);
        if (!option) {
            report_unknown(command, reporter, word);
            return ARGUMENTS_WRONG;
        }
        if (option->id == OPTION_HELP) {
            print_help(command);
            return ARGUMENTS_ANSWERED;
        }
        if (option->id == OPTION_VERSION) {
            print_version(command);
            return ARGUMENTS_ANSWERED;
        }
        arguments_add(arguments, option->id, option->value_name ? optarg : "");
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

void arguments_drop_after_dashes(struct arguments *arguments)
{
    for (char **word = arguments->after_dashes; word && *word; word++)
        arguments->count--;
}

size_t arguments_count(const struct arguments *arguments, int id)
{
    size_t count = 0;

    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->list[i].id == id)
            count++;
    return count;
}

bool arguments_has(const struct arguments *arguments, int id)
{
    return arguments_first(arguments, id) != NULL;
}

bool arguments_check_once(const struct arguments *arguments, const struct command *command,
                          struct reporter *reporter, const int *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (arguments_count(arguments, ids[i]) > 1)
            return report_usage(reporter, "--%s may be given only once",
                                command_option(command, ids[i])->name);
    return true;
}

bool arguments_check_stdin(const struct arguments *arguments, struct reporter *reporter,
                           const int *ids, size_t count)
{
    size_t readers = 0;

    for (size_t i = 0; i < arguments->count; i++) {
        const struct argument *argument = &arguments->list[i];
        bool is_read = argument->id == OPERAND;
        for (size_t j = 0; j < count; j++)
            is_read |= argument->id == ids[j];
        readers += is_read && strcmp(argument->value, "-") == 0;
    }
    return readers <= 1 || report_usage(reporter, "standard input can be read only once");
}

bool arguments_check_stdout(const struct arguments *arguments, struct reporter *reporter, int id,
                            const char *role)
{
    struct stat written;
    struct stat read;
    const char *path = NULL;

    if (fstat(STDOUT_FILENO, &written) != 0 || !S_ISREG(written.st_mode))
        return true;
    for (size_t cursor = 0; (path = arguments_next(arguments, id, &cursor));)
        if (stat_input(path, &read) && same_file(&written, &read))
            return report_usage(reporter, "standard output goes to the %s '%s'; send it elsewhere",
                                role, path);
    return true;
}
