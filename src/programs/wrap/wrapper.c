#include "programs/wrap/wrapper.h"

#include <stdlib.h>
#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/library.h"
#include "programs/cli/output.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/cache.h"

static const struct option_spec shared_options[] = {
    {OPTION_RULES, 0, "rules", "FILE", "the rules that it applies; repeatable"},
    {OPTION_LOG, 0, "log", "FILE", "where it appends each edit and warning"},
};

/* A build passes no options to the wrapper: its user can change only the rules and the source. */
static const struct advice wrapper_advice[] = {
    {REMEDY_FORCE_EDIT, " with other bounds in the source, or change the rule", NULL},
    {REMEDY_FORCE_RAISE, "; to raise it, change the bounds in the source", NULL},
    {REMEDY_CLAMP, "; a rule can ask for that, or say clamp: true", NULL},
    {REMEDY_CLAMP_EACH, "; a rule can ask for that, or say clamp: true", NULL},
    {REMEDY_NAME_ARCH, "; name the GPU, as in -mcpu=", ""},
    {NULL, NULL, NULL},
};

static bool read_request(struct toolkit_request *request, const struct arguments *arguments,
                         const struct command *command, const char *usage,
                         struct reporter *reporter)
{
    static const int single[] = {OPTION_MAKE_TOOLKIT, OPTION_SOURCE, OPTION_LOG};
    size_t cursor = 0;

    if (!arguments_check_once(arguments, command, reporter, single, COUNT_OF(single)))
        return false;
    request->directory = arguments_first(arguments, OPTION_MAKE_TOOLKIT);
    request->source = arguments_first(arguments, OPTION_SOURCE);
    request->log = arguments_first(arguments, OPTION_LOG);
    const size_t rules_count = arguments_count(arguments, OPTION_RULES);
    if (!request->directory || !request->source || rules_count == 0 ||
        arguments_count(arguments, OPERAND) > 0)
        return report_usage(reporter, "expected %s; see --help", usage);
    for (size_t i = 0; i < rules_count; i++) {
        const char *path = arguments_next(arguments, OPTION_RULES, &cursor);
        if (output_is_descriptor(path))
            return report_usage(
                reporter, "a toolkit reads its rules on each run, so '%s' will not do; name a file",
                path);
        strings_add(&request->rules, path);
    }
    if (request->rules.is_out_of_memory)
        return report_no_memory(reporter);
    return true;
}

static enum exit_status make_toolkit(const struct back_end *back_end, const struct command *command,
                                     const struct stand_in *call, int argc, char **argv)
{
    struct toolkit_request request = {.self = call->self};
    struct arguments arguments;
    const enum arguments_outcome outcome =
        arguments_read(&arguments, command, call->reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;

    if (outcome == ARGUMENTS_READ &&
        read_request(&request, &arguments, command, back_end->toolkit_usage, call->reporter))
        status = toolkit_make(&request, &back_end->tool, back_end->toolkit_steps, call->reporter);
    strings_free(&request.rules);
    free(arguments.list);
    return status;
}

static int serve_build(const struct back_end *back_end, struct stand_in *call)
{
    if (!library_check_version(call->reporter))
        return EXIT_TROUBLE;
    if (call->is_compiler && !call->settings.toolkit) {
        report(call->reporter, LB_ERROR, "tool", call->self,
               "this is not in a toolkit; make one with --make-toolkit");
        return EXIT_TROUBLE;
    }
    if (!wrap_settings_check_log(&call->settings, call->reporter))
        return EXIT_TROUBLE;
    if (call->is_compiler)
        cache_identify_toolkit(call->settings.toolkit, call->argv);
    call->applier = (struct applier){.settings = &call->settings, .reporter = call->reporter};
    const int status = back_end->stand_in(call);
    applier_free(&call->applier);
    scratch_remove();
    return status;
}

static int dispatch(const struct back_end *back_end, struct stand_in *call, int argc, char **argv)
{
    struct command command = {.program = back_end->program,
                              .synopsis = back_end->synopsis,
                              .summary = back_end->summary,
                              .closing = back_end->closing};

    if (call->is_compiler)
        return serve_build(back_end, call);
    command_add(&command, &back_end->toolkit_option, 1);
    command_add(&command, &back_end->source_option, 1);
    command_add(&command, shared_options, COUNT_OF(shared_options));
    if (back_end->is_called_by_build && back_end->is_called_by_build(&command, argv))
        return serve_build(back_end, call);
    return report_finish(call->reporter, make_toolkit(back_end, &command, call, argc, argv));
}

int wrapper_main(const struct back_end *back_end, int argc, char **argv)
{
    struct reporter reporter = reporter_new(back_end->program, wrapper_advice);
    struct stand_in call = {.argv = argv, .reporter = &reporter, .settings.tool = &back_end->tool};
    int status = EXIT_TROUBLE;

    if (argc == 0 || !reserve_standard_descriptors())
        return EXIT_TROUBLE;
    if (argc >= 3 && strcmp(argv[1], STAND_IN_OPTION) == 0) {
        call.is_compiler = true;
        call.argv = argv + 2;
    }
    char *found = spawn_find(call.argv[0], NULL);
    /* A caller may have passed any name at all. */
    if (!found)
        found = realpath("/proc/self/exe", NULL);
    call.self = found;
    if (!found)
        report_io(&reporter, call.argv[0], "find this program");
    else if (wrap_settings_read(&call.settings, &reporter, call.self))
        status = dispatch(back_end, &call, argc, argv);
    wrap_settings_free(&call.settings);
    free(found);
    return status;
}
