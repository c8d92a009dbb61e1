#include "programs/tune/object.h"

struct object_reader {
    const struct module *module;
    object_kernel_fn *take;
};

static void take_kernel(void *user, struct lb_kernel *compiled)
{
    const struct object_reader *reader = user;
    struct tuned_kernel *tuned =
        module_find_kernel(reader->module, slice_of(lb_kernel_symbol(compiled)));

    if (tuned)
        reader->take(tuned, compiled);
}

enum lb_status object_read(const struct module *module, struct slice object, object_kernel_fn *take)
{
    struct object_reader reader = {module, take};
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
