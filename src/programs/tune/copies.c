/* A build directory holds one module many times: in an object, in the archive and the program made
 * from that, and as the PTX that nvcc --keep leaves. One archive may repeat it too. It is tuned
 * once. */
#include "base/text.h"
#include "programs/tune/tuner.h"

/* fatbinary stores PTX without its comments, and with other blanks. */
static bool is_stored_as(struct slice ptx, struct slice stored)
{
    size_t other = 0;

    for (size_t at = 0; at < ptx.length;) {
        if (ptx.data[at] == slice_at(stored, other)) {
            at++;
            other++;
        } else if (is_space(ptx.data[at])) {
            at++;
        } else if (is_space(slice_at(stored, other))) {
            other++;
        } else if (slice_starts(slice_from(ptx, at), "//")) {
            at = slice_find(ptx, at, '\n');
        } else {
            return false;
        }
    }
    return lbi_text_trim(slice_from(stored, other)).length == 0;
}

/* Of equal ones the first stays. A bare file gives way to a container, which has the options of the
 * build too. */
static const struct module *find_original(const struct tuner *tuner, const struct module *module)
{
    const struct slice text = buf_slice(&module->text);
    bool is_earlier = true;

    for (const struct module *other = tuner->modules; other; other = other->next) {
        is_earlier = is_earlier && other != module;
        if (other->member && !module->member && is_stored_as(text, buf_slice(&other->text)))
            return other;
        if (is_earlier && !other->member == !module->member &&
            (tuner->arch || strcmp(other->gpu.name, module->gpu.name) == 0) &&
            strcmp(other->stored_options, module->stored_options) == 0 &&
            slice_equal(text, buf_slice(&other->text)))
            return other;
    }
    return NULL;
}

/* wrap --keep saves one PTX once for each GPU that it is compiled for. Those are twins. */
static void join_other_gpus(const struct tuner *tuner, struct module *module)
{
    for (struct module *other = tuner->modules; other != module; other = other->next) {
        if (other->original || other->next_gpu || strcmp(other->gpu.name, module->gpu.name) == 0 ||
            strcmp(other->stored_options, module->stored_options) != 0 ||
            !slice_equal(buf_slice(&other->text), buf_slice(&module->text)))
            continue;
        other->next_gpu = module;
        module->first_gpu = other->first_gpu;
        return;
    }
}

void copies_find(struct tuner *tuner)
{
    for (struct module *module = tuner->modules; module; module = module->next) {
        module->original = find_original(tuner, module);
        if (!module->original)
            join_other_gpus(tuner, module);
    }
    FOR_EACH_ITEM (struct version, version, tuner->versions) {
        if (version->kernel == NO_INDEX)
            continue;
        const struct module *module =
            BUF_ITEMS(tuner->kernels, struct tuned_kernel)[version->kernel].module;
        version->is_copy = module->original != NULL;
        /* The machine code beside a copy, such as that of a linked program, still counts. So its
         * version moves to the original's kernel: equal texts have their kernels in one order. A
         * bare file has no code beside it. */
        if (version->is_copy && module->member)
            version->kernel -= module->first_kernel - module->original->first_kernel;
        else if (version->is_copy)
            version->kernel = NO_INDEX;
    }
}
