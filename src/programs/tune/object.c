#include "programs/tune/object.h"

struct object_reader {
    struct tuner *tuner;
    struct module *module;
    object_kernel_fn *take;
};

static void take_neighbour(const struct object_reader *reader, struct lb_kernel *compiled)
{
    struct module *module = reader->module;
    const struct slice symbol = slice_of(lb_kernel_symbol(compiled));
    const size_t known = lbi_table_get(&module->neighbour_by_symbol, symbol);
    const size_t count = BUF_COUNT(module->neighbours, struct neighbour);
    struct lb_figures figures = {.size = sizeof figures};

    if (lb_kernel_figures(compiled, LB_BEFORE, &figures) != LB_OK)
        return;
    if (known != NO_INDEX) {
        BUF_ITEMS(module->neighbours, struct neighbour)[known].now = figures;
        return;
    }
    const struct neighbour added = {
        .symbol = lbi_arena_copy(&reader->tuner->strings, symbol),
        .name = lbi_arena_copy(&reader->tuner->strings, slice_of(lb_kernel_name(compiled))),
        .before = figures,
        .now = figures};
    if (added.symbol && added.name && lbi_buf_append(&module->neighbours, &added, sizeof added))
        lbi_table_put(&module->neighbour_by_symbol, slice_of(added.symbol), count);
}

static void take_kernel(void *user, struct lb_kernel *compiled)
{
    const struct object_reader *reader = user;
    struct tuned_kernel *tuned =
        module_find_kernel(reader->module, slice_of(lb_kernel_symbol(compiled)));

    if (reader->module->shares_callees)
        take_neighbour(reader, compiled);
    if (tuned)
        reader->take(tuned, compiled);
}

enum lb_status object_read(struct tuner *tuner, struct module *module, struct slice object,
                           object_kernel_fn *take)
{
    struct object_reader reader = {tuner, module, take};
    const struct lb_input input = {
        .size = sizeof input, .data = object.data, .length = object.length};
    const struct lb_options options = {
        .size = sizeof options, .on_kernel = take_kernel, .user = &reader};
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    const enum lb_status status =
        rules ? lb_process(rules, &input, NULL, &options, NULL) : LB_ERR_MEMORY;

    lb_rules_free(rules);
    lb_ctx_free(ctx);
    /* A kernel that cannot launch is a result like any other. */
    return status == LB_ERR_FINDING ? LB_OK : status;
}
