/* Refuses a command line whose options do not go together, or that would write to an input. */
#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/edit/editor.h"

struct invocation {
    const struct arguments *arguments;
    const struct command *command;
    struct reporter *reporter;
    const char *output_path;
};

bool editor_writes_files(const struct arguments *arguments)
{
    return !arguments_has(arguments, OPTION_CHECK) && !arguments_has(arguments, OPTION_AUDIT) &&
           !arguments_has(arguments, OPTION_LIST);
}

/* The arguments that name a file to read, and what messages call it. */
static const struct {
    int id;
    const char *role;
} inputs[] = {{OPERAND, "input"},
              {OPTION_RULES, "rules file"},
              {OPTION_FROM_IR, "IR file"},
              {OPTION_BASELINE, "baseline"}};

/* NULL if it names none. */
static const char *role_as_input(const struct argument *argument)
{
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (inputs[i].id == argument->id)
            return inputs[i].role;
    return NULL;
}

static bool edits_to_stdout(const struct invocation *call)
{
    if (!editor_writes_files(call->arguments))
        return false;
    if (call->output_path)
        return output_is_stdout(call->output_path);
    for (size_t i = 0; i < call->arguments->count; i++) {
        const struct argument *argument = &call->arguments->list[i];
        if (argument->id == OPERAND && strcmp(argument->value, "-") == 0)
            return true;
    }
    return false;
}

static bool check_options(const struct invocation *call)
{
    const struct arguments *arguments = call->arguments;
    struct reporter *reporter = call->reporter;
    const size_t files = arguments_count(arguments, OPERAND);

    if (!arguments_check_once(arguments, call->command, reporter,
                              (int[]){OPTION_OUTPUT, OPTION_BASELINE, OPTION_SORT, OPTION_PTXAS},
                              4))
        return false;
    if (files == 0)
        return report_usage(reporter, "no input file; give - for standard input, or see --help");
    if (call->output_path && arguments_has(arguments, OPTION_AUDIT))
        return report_usage(reporter, "--audit writes nothing, so it takes no -o");
    if (call->output_path && !editor_writes_files(arguments))
        return report_usage(reporter, "--check and --list write nothing, so they take no -o");
    if (call->output_path && files > 1)
        return report_usage(reporter, "-o takes one input file");
    if (arguments_has(arguments, OPTION_RESOURCES) && !arguments_has(arguments, OPTION_LIST))
        return report_usage(reporter, "--resources goes with --list");
    if (arguments_has(arguments, OPTION_BASELINE) && !arguments_has(arguments, OPTION_CHECK) &&
        !arguments_has(arguments, OPTION_AUDIT))
        return report_usage(reporter, "--baseline goes with --check or --audit; to save one, use "
                                      "--list --resources --json");
    if (!arguments_check_stdin(arguments, reporter,
                               (int[]){OPTION_RULES, OPTION_FROM_IR, OPTION_BASELINE}, 3))
        return false;
    if (arguments_has(arguments, OPTION_JSON) && edits_to_stdout(call))
        return report_usage(reporter,
                            "--json and the edited file cannot share standard output; use -o FILE");
    return true;
}

/* As with `-o - >>k.ptx`, which would read its own output without end. */
static bool check_stdout_is_no_input(const struct invocation *call)
{
    if (!arguments_has(call->arguments, OPTION_LIST) &&
        !arguments_has(call->arguments, OPTION_JSON) && !edits_to_stdout(call))
        return true;
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (!arguments_check_stdout(call->arguments, call->reporter, inputs[i].id, inputs[i].role))
            return false;
    return true;
}

static bool check_output_is_no_input(const struct invocation *call)
{
    const char *output = call->output_path;

    if (!output || strcmp(output, "-") == 0)
        return true;
    const char *operand = arguments_first(call->arguments, OPERAND);
    const bool is_replaced = !output_is_descriptor(output);
    for (size_t i = 0; i < call->arguments->count; i++) {
        const struct argument *argument = &call->arguments->list[i];
        const char *role = role_as_input(argument);
        /* Replacing the input is an edit in place, even of IR that also gives the bounds. */
        if (!role || (is_replaced && argument->id == OPERAND))
            continue;
        if (!output_path_hits(output, argument->value))
            continue;
        if (is_replaced && output_path_hits(output, operand))
            return true;
        return report_usage(call->reporter, "the output '%s' is the %s '%s'; name another file",
                            output, role, argument->value);
    }
    return true;
}

bool editor_check_usage(const struct arguments *arguments, const struct command *command,
                        struct reporter *reporter)
{
    const struct invocation call = {arguments, command, reporter,
                                    arguments_first(arguments, OPTION_OUTPUT)};

    if (!check_options(&call) || !check_stdout_is_no_input(&call))
        return false;
    reporter->json = arguments_has(arguments, OPTION_JSON);
    reporter->quiet = arguments_has(arguments, OPTION_QUIET);
    return check_output_is_no_input(&call);
}
