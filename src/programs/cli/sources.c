#include "programs/cli/sources.h"

#include "programs/cli/tools.h"

enum exit_status sources_read_rules(struct lb_rules *rules, struct reporter *reporter,
                                    const char *path)
{
    enum exit_status status = EXIT_TROUBLE;
    struct input input;

    if (input_open(&input, reporter, path, false)) {
        const struct lb_input text = input_for_library(&input);
        status = exit_status_of(input_confirm(&input, lb_rules_read_yaml(rules, &text)));
    }
    input_close(&input);
    return status;
}

enum exit_status sources_read_all_rules(struct lb_rules *rules, struct reporter *reporter,
                                        const char *const *paths, size_t count)
{
    enum exit_status status = EXIT_CLEAN;

    for (size_t i = 0; status == EXIT_CLEAN && i < count; i++)
        status = sources_read_rules(rules, reporter, paths[i]);
    return status;
}

enum exit_status sources_read_ir(struct lb_rules *rules, struct reporter *reporter,
                                 const char *path)
{
    enum exit_status status = EXIT_TROUBLE;
    struct tools tools = tools_new(reporter);
    const struct lb_options options = {
        .size = sizeof options, .run_tool = tools_run, .tool_user = &tools};
    struct input input;

    /* Only the bounds are taken from the text, and they outlast LLVM's upgrades. */
    tools.takes_later_llvm = true;
    if (input_open(&input, reporter, path, false) && input_make_seekable(&input)) {
        const struct lb_input ir = input_for_library(&input);
        status = exit_status_of(input_confirm(&input, lb_rules_read_bitcode(rules, &ir, &options)));
    }
    input_close(&input);
    tools_free(&tools);
    return status;
}
