/* A file may hold a kernel many times: as source for several targets, and as machine code for
 * several GPUs. A rule is of use only if it reaches the version that the GPU would run.
 *
 * The driver takes the newest cubin that the GPU can run. Only without one does it compile the
 * newest PTX (CUDA C++ Programming Guide, "Binary Compatibility" and "PTX Compatibility"). */
#include "programs/tune/tuner.h"

/* A stretch of the sorted list. */
struct span {
    struct version *first, *end;
};

/* sm_90a is newer than sm_90, and sm_100 than both. */
static uint64_t age_rank(const struct version *version)
{
    return (uint64_t)version->gpu.number * 2 + (version->gpu.suffix != 0);
}

/* By signature, then by file, and then the newest first. */
static int compare_versions(const void *left, const void *right)
{
    const struct version *a = left;
    const struct version *b = right;
    int order = strcmp(a->signature, b->signature);

    if (order == 0)
        order = strcmp(a->file, b->file);
    return order != 0 ? order : compare_numbers(age_rank(b), age_rank(a));
}

/* The versions of one kernel, from `first` on: in all files, or only in that one's. */
static struct span span_from(struct version *first, const struct version *limit, bool in_one_file)
{
    struct span span = {first, first};

    while (span.end < limit && strcmp(span.end->signature, first->signature) == 0 &&
           (!in_one_file || strcmp(span.end->file, first->file) == 0))
        span.end++;
    return span;
}

static bool is_code(const struct version *version)
{
    return version->is_compiled && version->is_selected;
}

/* AMD's machine code names features that its IR does not, as in gfx90a:xnack-. */
static bool was_compiled_from(const struct version *code, const struct version *source)
{
    return code->gpu.vendor == LB_AMD ? lb_gpu_runs(source->arch, code->target)
                                      : strcmp(code->target, source->arch) == 0;
}

/* The machine code in one file that --arch would run; NULL if there is none, or no --arch. */
static const struct version *code_for_arch(const struct tuner *tuner, struct span file)
{
    for (const struct version *code = file.first; tuner->arch && code < file.end; code++)
        if (is_code(code) && lb_gpu_runs(tuner->arch, code->arch))
            return code;
    return NULL;
}

/* The released names tune for one GPU. */
static bool takes_twins(const struct tuner *tuner, const struct version *version)
{
    return !tuner->arch && tuner->entry->vendor == LB_ANY_VENDOR &&
           version->gpu.vendor == LB_NVIDIA && version->gpu.has_limits;
}

/* Whether code that was compiled from this source has its GPU tuned for too. */
static bool needs_twin(const struct tuner *tuner, const struct version *code,
                       const struct version *source)
{
    return takes_twins(tuner, code) && strcmp(code->arch, source->arch) != 0;
}

static void note_machine_code(const struct tuner *tuner, struct span file,
                              const struct version *source, struct tuned_kernel *kernel)
{
    const struct version *running = code_for_arch(tuner, file);

    if (running)
        kernel->module->code_arch = running->arch;
    if (source->has_other_bounds)
        return;
    for (const struct version *code = file.first; code < file.end; code++) {
        if (!is_code(code) || !was_compiled_from(code, source) || (tuner->arch && code != running))
            continue;
        if (code->breaks_launch && !needs_twin(tuner, code, source))
            kernel->failing_arch = code->arch;
        if (tuner->arch || strcmp(code->arch, code->target) == 0)
            kernel->built_registers = (uint32_t)larger(kernel->built_registers, code->registers);
    }
}

/* With no --arch, each source is tuned for the GPU that it names. */
static void choose_in_file(const struct tuner *tuner, struct span file)
{
    const struct version *running = code_for_arch(tuner, file);
    const struct version *newest = NULL;

    for (struct version *source = file.first; source < file.end; source++) {
        if (source->kernel == NO_INDEX)
            continue;
        struct tuned_kernel *kernel =
            &BUF_ITEMS(tuner->kernels, struct tuned_kernel)[source->kernel];
        if (!newest)
            newest = source;
        source->is_tuned = !tuner->arch || (running ? was_compiled_from(running, source)
                                                    : age_rank(source) == age_rank(newest));
        kernel->is_chosen |= source->is_tuned;
        if (source->is_tuned)
            note_machine_code(tuner, file, source, kernel);
    }
    for (struct version *version = file.first; version < file.end; version++)
        version->lacks_source = !newest;
}

/* Code with no source in its own file may be from that in any other. */
static void add_twins(struct tuner *tuner, struct span all)
{
    /* A module is kept only for its cubins' GPUs, but its own may compile the copy in a fatbin. */
    for (const struct version *copy = all.first; copy < all.end; copy++)
        if (copy->is_copy && copy->is_tuned && takes_twins(tuner, copy))
            gpus_add_twin(tuner, copy->kernel, copy);
    for (const struct version *code = all.first; code < all.end; code++) {
        for (const struct version *source = all.first; is_code(code) && source < all.end;
             source++) {
            const bool is_beside = strcmp(code->file, source->file) == 0;
            if (!source->is_tuned || !(is_beside || code->lacks_source) ||
                !was_compiled_from(code, source) || !needs_twin(tuner, code, source))
                continue;
            struct tuned_kernel *twin = gpus_add_twin(tuner, source->kernel, code);
            if (!is_beside || source->has_other_bounds)
                continue;
            if (code->breaks_launch)
                twin->failing_arch = code->arch;
            twin->built_registers = (uint32_t)larger(twin->built_registers, code->registers);
        }
    }
}

/* Returns whether the code is passed over: no rule can reach it, but it needs none of ours. Code
 * with no source at all is mostly a library's, whose spills are not the user's to cure. */
static bool check_reached(struct tuner *tuner, struct span all, const struct version *code)
{
    const struct source *lacking = &back_end_of(code->gpu.vendor)->source;
    bool has_other_source = false;

    for (const struct version *source = all.first; source < all.end; source++) {
        if (source->is_tuned && was_compiled_from(code, source))
            return false;
        has_other_source |= source->kernel != NO_INDEX && source->gpu.vendor == code->gpu.vendor;
    }
    if (!code->breaks_launch && !(code->spills && has_other_source))
        return true;
    report(
        &tuner->reporter, LB_ERROR, code->breaks_launch ? "cannot-launch" : "no-rule", code->file,
        "the %s code of '%.200s' %s, but it was compiled from %s for %s, which is not here to "
        "tune; %s",
        code->arch, code->signature, code->breaks_launch ? "cannot run a stated launch" : "spills",
        lacking->name, code->target, lacking->how_to_get);
    tuner->has_finding = true;
    return false;
}

/* Returns some code of the kernel that is passed over, or NULL. Its source may lie in any file, as
 * a build leaves PTX beside a cubin. */
static const struct version *check_kernel(struct tuner *tuner, struct span all)
{
    const struct version *passed_over = NULL;

    for (struct span file = {.end = all.first}; file.end < all.end;) {
        file = span_from(file.end, all.end, true);
        const struct version *running = code_for_arch(tuner, file);
        for (const struct version *code = file.first; code < file.end; code++)
            if (is_code(code) && (!tuner->arch || code == running) &&
                check_reached(tuner, all, code) && !passed_over)
                passed_over = code;
    }
    return passed_over;
}

void versions_choose(struct tuner *tuner)
{
    struct version *first = BUF_ITEMS(tuner->versions, struct version);
    const struct version *end = first + BUF_COUNT(tuner->versions, struct version);
    const struct version *example = NULL;
    size_t count = 0;
    bool tunes_any = false;

    lbi_buf_sort(&tuner->versions, sizeof *first, compare_versions);
    for (struct span file = {.end = first}; file.end < end;) {
        file = span_from(file.end, end, true);
        choose_in_file(tuner, file);
    }
    for (struct span all = {.end = first}; all.end < end;) {
        all = span_from(all.end, end, false);
        add_twins(tuner, all);
        const struct version *passed_over = check_kernel(tuner, all);
        if (passed_over) {
            example = passed_over;
            count++;
        }
    }
    FOR_EACH_ITEM (const struct version, version, tuner->versions)
        tunes_any |= version->is_tuned;
    if (!example || !tunes_any)
        return;
    const struct source *lacking = &back_end_of(example->gpu.vendor)->source;
    report(&tuner->reporter, LB_NOTE, "skipped-member", tuner->only_file,
           "passed over %zu kernel%s with no %s to tune, such as '%.200s' for %s; %s", count,
           plural(count), lacking->name, example->signature, example->target, lacking->how_to_get);
}
