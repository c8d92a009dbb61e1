/* A build directory holds one module many times: in an object, in the archive and the program made
 * from that, and as the PTX that nvcc --keep or wrap --keep leaves. One archive may repeat it too.
 * It is tuned once. */
#include "base/text.h"
#include "programs/cli/ptxas_options.h"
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

/* A fatbin has the options as nvcc spelled them, with other blanks than a kept module has. */
static bool has_same_options(const char *stored, const char *other_stored)
{
    struct words own = {0};
    struct words other = {0};

    ptxas_sort_stored_options(stored, &own, &own);
    ptxas_sort_stored_options(other_stored, &other, &other);
    bool is_same = own.count == other.count;
    for (size_t i = 0; is_same && i < own.count; i++)
        is_same = strcmp(own.list[i], other.list[i]) == 0;
    words_free(&own);
    words_free(&other);
    return is_same;
}

static bool is_for_same_gpu(const struct tuner *tuner, const struct module *module,
                            const struct module *other)
{
    return tuner->arch || strcmp(other->gpu.name, module->gpu.name) == 0;
}

/* Of equal ones the first stays. A bare file gives way to a container, which has the options of the
 * build too; and that to a kept module, which also names the build's compiler. */
static const struct module *find_original(const struct tuner *tuner, const struct module *module)
{
    const struct slice text = buf_slice(&module->text);
    bool is_earlier = true;

    for (const struct module *other = tuner->modules; other; other = other->next)
        if (other->kept_gpu && module->member && !module->kept_gpu &&
            is_for_same_gpu(tuner, module, other) && is_stored_as(buf_slice(&other->text), text) &&
            has_same_options(other->stored_options, module->stored_options))
            return other;
    for (const struct module *other = tuner->modules; other; other = other->next) {
        is_earlier = is_earlier && other != module;
        if (other->member && !module->member && is_stored_as(text, buf_slice(&other->text)))
            return other;
        if (is_earlier && !other->member == !module->member &&
            is_for_same_gpu(tuner, module, other) &&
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
