#include "programs/tune/run.h"

#include <errno.h>
#include <stdlib.h>

#include "programs/cli/files.h"
#include "programs/cli/spawn.h"
#include "programs/tune/collect.h"
#include "programs/tune/options.h"
#include "programs/tune/results.h"
#include "programs/tune/rules_file.h"
#include "programs/tune/search.h"

static bool find_compiler(struct tuner *tuner)
{
    const char *chosen = arguments_first(&tuner->arguments, OPTION_COMPILER);
    const char *name = chosen ? chosen : tuner->back_end->compiler;

    tuner->compiler = spawn_find(name, NULL);
    if (!tuner->compiler && errno == ENOMEM)
        return report_no_memory(tuner->reporter);
    if (!tuner->compiler)
        report(tuner->reporter, LB_ERROR, "tool", NULL, "cannot find %s: %s; %s", name,
               strerror(errno), tuner->back_end->how_to_find_compiler);
    return tuner->compiler != NULL;
}

static enum exit_status tune(struct tuner *tuner)
{
    if (!input_open(&tuner->input, tuner->reporter, tuner->input_path, false))
        return EXIT_TROUBLE;
    if (tuner->rules_path && !rules_file_check(tuner))
        return EXIT_TROUBLE;
    if (!find_compiler(tuner) || !input_make_seekable(&tuner->input))
        return EXIT_TROUBLE;
    if (tuner->back_end->prepare_input && !tuner->back_end->prepare_input(tuner))
        return EXIT_TROUBLE;
    enum exit_status status = collect_kernels(tuner);
    if (status != EXIT_CLEAN)
        return status;
    if (!search_run(tuner))
        return EXIT_TROUBLE;
    results_print(tuner);
    status = results_check(tuner);
    if (tuner->rules_path)
        status = exit_worse(status, rules_file_write(tuner));
    return status;
}

static void free_tuner(struct tuner *tuner)
{
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        kernel_free(kernel);
    FOR_EACH_ITEM (struct module, module, tuner->modules) {
        lbi_buf_free(&module->text);
        lbi_buf_free(&module->options);
        lbi_table_free(&module->by_symbol);
        lbi_buf_free(&module->neighbours);
        lbi_table_free(&module->neighbour_by_symbol);
        call_graph_free(&module->graph);
    }
    lbi_buf_free(&tuner->kernels);
    lbi_buf_free(&tuner->modules);
    lbi_buf_free(&tuner->by_time);
    lbi_arena_free(&tuner->strings);
    lb_ctx_free(tuner->memory);
    input_close(&tuner->input);
    free(tuner->compiler);
    free(tuner->arguments.list);
}

int run_tuner(const struct back_end *back_end, int argc, char **argv)
{
    struct reporter reporter = reporter_new(back_end->program, back_end->advice);

    if (!reserve_standard_descriptors())
        return EXIT_TROUBLE;
    struct lb_ctx *memory = lb_ctx_new(report_diag, &reporter);
    if (!memory) {
        report_no_memory(&reporter);
        return EXIT_TROUBLE;
    }
    struct tuner tuner = {.back_end = back_end,
                          .reporter = &reporter,
                          .memory = memory,
                          .strings = {.ctx = memory},
                          .input = {.fd = -1},
                          .modules = buf_new(memory),
                          .kernels = buf_new(memory),
                          .by_time = buf_new(memory)};
    const enum arguments_outcome outcome = options_read(&tuner, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    if (outcome == ARGUMENTS_READ)
        status = tune(&tuner);
    free_tuner(&tuner);
    return report_finish(&reporter, status);
}
