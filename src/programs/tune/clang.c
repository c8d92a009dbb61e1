/* The back end for AMD: clang compiles LLVM IR, and min_resident is the least waves_per_eu. */
#include "base/text.h"
#include "programs/tune/tuner.h"

/* clang writes it on every HIP kernel that states no bound. */
enum { DEFAULT_FLAT_SIZE = 1024 };

/* Of code that uses only registers. All its figures are 0 where the GPU lacks the wave size. */
static struct lb_occupancy occupancy_of(const struct module *module, struct lb_resources use,
                                        struct launch_config config)
{
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    use.threads = config.threads;
    use.shared_bytes = config.dynamic_shared;
    lb_occupancy_compute(module->gpu.name, &use, &occupancy);
    return occupancy;
}

/* Groups of one wave show how many waves the registers allow. */
static uint32_t waves_by_registers(const struct module *module, struct lb_resources use)
{
    return occupancy_of(module, use, (struct launch_config){1, 0}).waves;
}

/* ---- Setting up ---- */

/* LLVM 19's attributor writes out the range that the flat size implies, as in "4,8". Such a range
 * limits nothing, and the same pass leaves its "amdgpu-no-" attributes. */
static bool has_derived_range(const struct tuned_kernel *kernel)
{
    const uint32_t threads = kernel->own_threads > 0 ? kernel->own_threads : DEFAULT_FLAT_SIZE;

    for (uint32_t wave_size = 32; wave_size <= 64; wave_size *= 2) {
        struct lb_resources use = {.size = sizeof use, .threads = threads, .wave_size = wave_size};
        use.registers = lb_gpu_registers(kernel->module->gpu.name, &use, 1);
        const struct lb_occupancy one =
            occupancy_of(kernel->module, use, (struct launch_config){threads, 0});
        if (one.max_waves > 0 && kernel->own_max_resident >= one.max_waves &&
            kernel->own_min_resident <= larger(one.waves, 1))
            return true;
    }
    return false;
}

static bool open_module(struct tuner *tuner, struct module *module)
{
    const bool has_derived_attributes = lbi_text_contains(buf_slice(&module->text), "\"amdgpu-no-");

    if (module->target[0] == '\0')
        return report_usage(&tuner->reporter, "'%s' names no GPU; name one with --arch",
                            module->file);
    /* A function's own target-cpu overrides the command line. */
    if (tuner->arch && strcmp(module->target, tuner->arch) != 0)
        return report_usage(&tuner->reporter,
                            "'%s' is IR for %s; to tune for %s, make it with --offload-arch=%s",
                            module->file, module->target, tuner->arch, tuner->arch);
    if (!module->gpu.has_limits)
        return report_usage(&tuner->reporter,
                            "the limits of %s are not known, so it cannot be tuned for",
                            module->target);
    module->shares_callees = true;
    for (size_t i = 0; i < module->kernel_count; i++) {
        struct tuned_kernel *kernel = &module->kernels[i];
        kernel->caveats[CAVEAT_CALLEES] = kernel->reach.calls_external;
        if (has_derived_attributes && !kernel->keeps_min_resident && has_derived_range(kernel))
            kernel->author_chose_registers = false;
        if (kernel->reach.has_register_limit)
            kernel->author_chose_registers = true;
    }
    return clang_ask_driver(tuner, module);
}

/* ---- Candidates ---- */

static struct lb_resources registers_of(const struct candidate *candidate)
{
    return (struct lb_resources){.size = sizeof(struct lb_resources),
                                 .registers = figure(candidate, LB_FIELD_REGISTERS),
                                 .wave_size = figure(candidate, LB_FIELD_WAVE_SIZE),
                                 .cu_mode = figure(candidate, LB_FIELD_CU_MODE) == 1};
}

/* The flat size alone gives a wave the most registers with which one group fits, so only a higher
 * waves_per_eu than that changes anything. LLVM moves arrays into LDS as the bounds allow, so the
 * LDS of the kernel as it stands is no limit on what a candidate can reach. */
static void list_steps(const struct tuned_kernel *kernel, const struct sweep *sweep,
                       struct steps *steps)
{
    const struct module *module = kernel->module;
    struct lb_resources use = registers_of(&kernel->original);

    use.registers = 0;
    steps->most_blocks = occupancy_of(module, use, sweep->config).blocks;
    use.threads = sweep->thread_bound;
    use.registers = lb_gpu_registers(module->gpu.name, &use, 1);
    use.threads = sweep->config.threads;
    use.shared_bytes = sweep->config.dynamic_shared;
    uint32_t blocks = occupancy_of(module, use, sweep->config).blocks;
    while (blocks < steps->most_blocks && steps->count < MOST_STEPS) {
        use.registers = lb_gpu_registers(module->gpu.name, &use, blocks + 1);
        blocks = occupancy_of(module, use, sweep->config).blocks;
        steps->list[steps->count++] = (struct step){.min_resident = waves_by_registers(module, use),
                                                    .blocks = blocks,
                                                    .registers = use.registers};
    }
}

static bool keeps_min_resident(const struct candidate *candidate, uint32_t waves)
{
    return waves_by_registers(candidate->kernel->module, registers_of(candidate)) >= waves;
}

/* ---- Running it ---- */

/* The IR holds what it needs of the device libraries. -O3 is the default of hipcc. */
static void add_arguments(const struct variant *variant, struct words *argv)
{
    words_printf(argv, "-mcpu=%s", variant->module->gpu.name);
    words_add_all(argv, WORDS("--target=amdgcn-amd-amdhsa", "-nogpulib", "-O3", "-c", "-x", "ir",
                              "-", "-o", "-"));
    words_add_all(argv, variant->module->options.list);
}

/* A callee's spills are not counted, but they show as scratch. */
static void finish_candidate(struct candidate *candidate)
{
    struct measurement *measured = &candidate->measured;
    const uint32_t own_spills = figure(candidate, LB_FIELD_NOTED_SPILLS);
    const uint32_t scalar_spills = figure(candidate, LB_FIELD_SCALAR_SPILLS);

    /* Where its callees' spills are unknown, its own may still break a budget. */
    measured->spill_count =
        spilled_vgprs(candidate) != LB_NOT_RECORDED ? spilled_vgprs(candidate) : own_spills;
    if (measured->spill_count != LB_NOT_RECORDED && scalar_spills != LB_NOT_RECORDED)
        measured->spill_count += scalar_spills;
    measured->spill_cost = figure(candidate, LB_FIELD_STACK_BYTES);
    if (measured->spill_cost == LB_NOT_RECORDED) {
        candidate->kernel->caveats[CAVEAT_STACK] = true;
        measured->spill_cost =
            own_spills != LB_NOT_RECORDED ? (uint64_t)own_spills * VGPR_BYTES : 0;
    }
}

static void finish_measuring(const struct variant *variant, struct slice log)
{
    (void)log;
    FOR_EACH_ITEM (struct candidate *const, candidate, variant->candidates)
        finish_candidate(*candidate);
}

/* ---- Showing it ---- */

static char *describe_bounds(const struct candidate *candidate)
{
    const char *key =
        lb_key_name(candidate->kernel->is_required ? LB_REQUIRED_THREADS : LB_MAX_THREADS);
    const uint32_t threads = candidate->sweep->thread_bound;

    if (min_resident_of(candidate) > 0)
        return string_printf("%s=%" PRIu32 " waves_per_eu=%" PRIu32, key, threads,
                             min_resident_of(candidate));
    return string_printf("%s=%" PRIu32, key, threads);
}

static void add_cells(struct columns *columns, const struct candidate *candidate)
{
    static const enum lb_field fields[] = {LB_FIELD_REGISTERS, LB_FIELD_SPILLS,
                                           LB_FIELD_STACK_BYTES, LB_FIELD_WAVES};

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (figure(candidate, fields[i]) == LB_NOT_RECORDED)
            columns_add(columns, "-");
        else
            columns_add_number(columns, figure(candidate, fields[i]));
}

static void add_fields(json_t *record, const struct candidate *candidate)
{
    static const enum lb_field fields[] = {
        LB_FIELD_REGISTERS,    LB_FIELD_SCALAR_REGISTERS, LB_FIELD_SPILLS, LB_FIELD_STACK_BYTES,
        LB_FIELD_SHARED_BYTES, LB_FIELD_BLOCKS,           LB_FIELD_WAVES,  LB_FIELD_MAX_WAVES};
    json_t *waves = record_set(record, "waves_per_eu",
                               candidate->min_resident > 0 ? json_array() : json_null());

    if (candidate->min_resident > 0)
        record_append(waves, json_count(candidate->min_resident));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const uint32_t number = figure(candidate, fields[i]);
        record_set(record, lb_field_describe(fields[i])->name,
                   json_number_if(number != LB_NOT_RECORDED, number));
    }
}

static char *describe_change(const struct candidate *from, const struct candidate *to)
{
    return string_printf("VGPRs %" PRIu32 " -> %" PRIu32 ", scratch bytes %" PRIu64 " -> %" PRIu64
                         ", waves per SIMD %" PRIu32 " -> %" PRIu32,
                         figure(from, LB_FIELD_REGISTERS), figure(to, LB_FIELD_REGISTERS),
                         from->measured.spill_cost, to->measured.spill_cost,
                         figure(from, LB_FIELD_WAVES), figure(to, LB_FIELD_WAVES));
}

const struct back_end clang_back_end = {
    .vendor = LB_AMD,
    .format = "llvm-ir",
    .source = {"LLVM IR", "build under launchbounds wrap --keep DIR, or with -save-temps, which "
                          "leaves it in NAME-hip-amdgcn-amd-amdhsa-gfxNNN.bc"},
    .author = AUTHOR_AMDGPU_TUNE,
    .compiler = "clang",
    .how_to_find_compiler = "name the one that wrote the IR with --clang",
    .min_resident_key = LB_WAVES_PER_EU,
    .default_threads = DEFAULT_FLAT_SIZE,
    .writes_to_stdout = true,
    .open_module = open_module,
    .list_steps = list_steps,
    .add_arguments = add_arguments,
    .finish_measuring = finish_measuring,
    .keeps_min_resident = keeps_min_resident,
    .headings = WORDS("VGPRS", "SPILLS", "SCRATCH", "WAVES"),
    .legend = "Spills are compared by scratch, in bytes per thread; waves are per SIMD.",
    .lower_cost = "use less scratch",
    .add_cells = add_cells,
    .add_fields = add_fields,
    .describe_bounds = describe_bounds,
    .describe_change = describe_change,
};
