/* The driver takes the newest cubin of the GPU's own major version that is not newer than the GPU.
 * Only without one does it compile the newest PTX (CUDA C++ Programming Guide, "Binary
 * Compatibility" and "PTX Compatibility"). */
#include "programs/tune/versions.h"

#include <stdlib.h>

static unsigned long number_of(const char *target)
{
    return strtoul(target + strcspn(target, "0123456789"), NULL, 10);
}

/* sm_90a is newer than sm_90, and sm_100 than both. */
static bool is_newer(const char *target, const char *other)
{
    if (number_of(target) != number_of(other))
        return number_of(target) > number_of(other);
    return strlen(target) > strlen(other);
}

static bool runs_on(const char *arch, const char *gpu)
{
    if (!slice_starts(slice_of(arch), "sm_"))
        return strcmp(arch, gpu) == 0;
    if (slice_ends(slice_of(arch), "a"))
        return number_of(arch) == number_of(gpu);
    return number_of(arch) / 10 == number_of(gpu) / 10 && number_of(arch) <= number_of(gpu);
}

/* By signature, and then the newest first. */
static int compare_compiled(const void *left, const void *right)
{
    const struct compiled_kernel *a = left;
    const struct compiled_kernel *b = right;
    const int order = strcmp(a->signature, b->signature);

    return order != 0 ? order : is_newer(b->arch, a->arch) - is_newer(a->arch, b->arch);
}

struct chooser {
    struct tuner *tuner;
    const struct compiled_kernel *compiled;
    size_t count;
    struct table first_compiled; /* from a signature, to an index of `compiled` */
    struct table newest;         /* from a signature, to the module with its newest source */
    bool *is_reached;            /* for each compiled kernel: its source is tuned */
};

static size_t first_version(const struct chooser *chooser, const char *signature)
{
    return lbi_table_get(&chooser->first_compiled, slice_of(signature));
}

static bool is_version_of(const struct chooser *chooser, size_t index, const char *signature)
{
    return index < chooser->count && strcmp(chooser->compiled[index].signature, signature) == 0;
}

/* NULL if the GPU has no machine code for the kernel. */
static const struct compiled_kernel *code_for(const struct chooser *chooser, const char *signature,
                                              const char *gpu)
{
    for (size_t i = first_version(chooser, signature); is_version_of(chooser, i, signature); i++)
        if (runs_on(chooser->compiled[i].arch, gpu))
            return &chooser->compiled[i];
    return NULL;
}

static void index_versions(struct chooser *chooser)
{
    const struct tuner *tuner = chooser->tuner;
    const struct module *modules = BUF_ITEMS(tuner->modules, struct module);

    for (size_t i = chooser->count; i-- > 0;)
        lbi_table_put(&chooser->first_compiled, slice_of(chooser->compiled[i].signature), i);
    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels) {
        const struct slice signature = slice_of(kernel->signature);
        const size_t known = lbi_table_get(&chooser->newest, signature);
        if (known == NO_INDEX || is_newer(kernel->module->target, modules[known].target))
            lbi_table_put(&chooser->newest, signature, (size_t)(kernel->module - modules));
    }
}

/* With no --arch, each source is tuned for the GPU that it names. */
static bool would_run(const struct chooser *chooser, const struct tuned_kernel *kernel)
{
    const struct tuner *tuner = chooser->tuner;
    const struct module *modules = BUF_ITEMS(tuner->modules, struct module);

    if (!tuner->arch)
        return true;
    const struct compiled_kernel *code = code_for(chooser, kernel->signature, tuner->arch);
    if (!code) {
        const size_t newest = lbi_table_get(&chooser->newest, slice_of(kernel->signature));
        return !is_newer(modules[newest].target, kernel->module->target);
    }
    if (strcmp(code->source, kernel->module->target) != 0)
        return false;
    kernel->module->code_arch = code->arch;
    return true;
}

static bool is_for_the_gpu(const struct chooser *chooser, const struct compiled_kernel *code)
{
    const struct tuner *tuner = chooser->tuner;

    return !tuner->arch || code == code_for(chooser, code->signature, tuner->arch);
}

static void mark_reached(const struct chooser *chooser, struct tuned_kernel *kernel)
{
    const char *signature = kernel->signature;

    for (size_t i = first_version(chooser, signature); is_version_of(chooser, i, signature); i++) {
        const struct compiled_kernel *code = &chooser->compiled[i];
        if (strcmp(code->source, kernel->module->target) != 0)
            continue;
        chooser->is_reached[i] = true;
        if (code->breaks_launch && is_for_the_gpu(chooser, code))
            kernel->failing_arch = code->arch;
        if (chooser->tuner->arch ? is_for_the_gpu(chooser, code)
                                 : strcmp(code->arch, code->source) == 0)
            kernel->built_registers = code->registers;
    }
}

static void drop_other_versions(const struct chooser *chooser)
{
    struct tuner *tuner = chooser->tuner;
    struct tuned_kernel *kept = BUF_ITEMS(tuner->kernels, struct tuned_kernel);
    size_t kept_count = 0;

    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels) {
        if (would_run(chooser, kernel)) {
            mark_reached(chooser, kernel);
            kept[kept_count++] = *kernel;
        } else {
            kernel->module->kernel_count--;
            kernel_free(kernel);
        }
    }
    tuner->kernels.length = kept_count * sizeof *kept;
}

static void report_uncured(struct tuner *tuner, const struct compiled_kernel *code)
{
    report(tuner->reporter, LB_ERROR, code->breaks_launch ? "cannot-launch" : "no-rule",
           tuner->input.name,
           "the %s code of '%.200s' %s, but it was compiled from %s for %s, which is not here to "
           "tune; %s",
           code->arch, code->signature,
           code->breaks_launch ? "cannot run a stated launch" : "spills",
           tuner->back_end->source_name, code->source, tuner->back_end->how_to_get_one);
    tuner->has_finding = true;
}

/* Code with no source at all is mostly a library's, whose spills are not the user's to cure. */
static void report_unreached(const struct chooser *chooser)
{
    struct tuner *tuner = chooser->tuner;
    const struct compiled_kernel *last = NULL;
    size_t count = 0;

    for (size_t i = 0; i < chooser->count; i++) {
        const struct compiled_kernel *code = &chooser->compiled[i];
        if (chooser->is_reached[i] || !is_for_the_gpu(chooser, code))
            continue;
        const bool has_other_source =
            lbi_table_get(&chooser->newest, slice_of(code->signature)) != NO_INDEX;
        if (code->breaks_launch || (code->spills && has_other_source)) {
            report_uncured(tuner, code);
        } else if (!last || strcmp(last->signature, code->signature) != 0) {
            last = code;
            count++;
        }
    }
    if (last && tuner->kernels.length > 0)
        report(tuner->reporter, LB_NOTE, "skipped-member", tuner->input.name,
               "passed over %zu kernel%s with no %s to tune, such as '%.200s' for %s; %s", count,
               count == 1 ? "" : "s", tuner->back_end->source_name, last->signature, last->source,
               tuner->back_end->how_to_get_one);
}

void versions_choose(struct tuner *tuner, struct buf *compiled)
{
    lbi_buf_sort(compiled, sizeof(struct compiled_kernel), compare_compiled);
    struct chooser chooser = {.tuner = tuner,
                              .compiled = BUF_ITEMS(*compiled, struct compiled_kernel),
                              .count = BUF_COUNT(*compiled, struct compiled_kernel),
                              .first_compiled = {.ctx = tuner->memory},
                              .newest = {.ctx = tuner->memory}};

    chooser.is_reached = lbi_ctx_allocate(tuner->memory, chooser.count + 1, sizeof(bool));
    index_versions(&chooser);
    if (tuner_has_memory(tuner)) {
        drop_other_versions(&chooser);
        report_unreached(&chooser);
    }
    free(chooser.is_reached);
    lbi_table_free(&chooser.first_compiled);
    lbi_table_free(&chooser.newest);
}
