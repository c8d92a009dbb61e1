/* amdgpu-tune: the tuner's back end for clang. */
#include "base/text.h"
#include "base/typo.h"
#include "programs/tune/clang_input.h"
#include "programs/tune/object.h"
#include "programs/tune/run.h"

enum {
    DEFAULT_FLAT_SIZE = 1024, /* clang writes it on every HIP kernel that states no bound */
    MOST_VGPRS = 512,         /* of one wave, with its AGPRs */
    VGPR_STEP = 4             /* the smallest unit of allocation */
};

/* ---- Setting up ---- */

/* A GPU has waves of 32, of 64, or of either. */
static bool is_known_gpu(const char *name)
{
    struct lb_resources least = {.size = sizeof least, .threads = 1, .wave_size = 32};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    if (!slice_starts(slice_of(name), "gfx"))
        return false;
    if (lb_occupancy_compute(name, &least, &occupancy) == LB_OK)
        return true;
    least.wave_size = 64;
    return lb_occupancy_compute(name, &least, &occupancy) == LB_OK;
}

/* Features, as in gfx90a:xnack-, are those of the IR. */
static bool take_arch(struct tuner *tuner, struct lb_rules *rules, const char *typed)
{
    const struct slice text = lbi_text_trim(slice_of(typed));
    char name[64] = "";

    for (size_t i = 0; i < text.length && i + 1 < sizeof name && text.data[i] != ':'; i++)
        name[i] = (char)to_lower(text.data[i]);
    if (!is_known_gpu(name))
        return report_usage(tuner->reporter,
                            "--arch '%s' is not one AMD GPU that we know; name one, such as gfx90a",
                            typed);
    tuner->arch = lbi_arena_copy(&tuner->strings, slice_of(name));
    return tuner->arch && lb_rules_add_arch(rules, name) == LB_OK;
}

static bool reaches(struct module *module, const struct tuned_kernel *kernel, enum symbol_kind kind)
{
    const struct buf *reached = call_graph_reach(&module->graph, slice_of(kernel->symbol));

    FOR_EACH_ITEM (const size_t, index, *reached)
        if (call_graph_symbol(&module->graph, *index)->kind == kind)
            return true;
    return false;
}

/* The most VGPRs with which one group of that size fits. */
static uint32_t most_vgprs(const struct module *module, struct lb_resources use, uint32_t threads)
{
    use.registers = MOST_VGPRS;
    while (use.registers > VGPR_STEP &&
           module_occupancy(module, use, (struct block){threads, 0}).blocks == 0)
        use.registers -= VGPR_STEP;
    return use.registers;
}

/* LLVM 19's attributor writes out the range that the flat size implies, as in "4,8". Such a range
 * limits nothing, and the same pass leaves its "amdgpu-no-" attributes. */
static bool has_derived_budget(const struct module *module, const struct tuned_kernel *kernel)
{
    const uint32_t threads = kernel->own_threads > 0 ? kernel->own_threads : DEFAULT_FLAT_SIZE;

    for (uint32_t wave_size = 32; wave_size <= 64; wave_size *= 2) {
        struct lb_resources use = {.wave_size = wave_size};
        use.registers = most_vgprs(module, use, threads);
        const struct lb_occupancy one = module_occupancy(module, use, (struct block){threads, 0});
        if (one.max_waves > 0 && kernel->own_most_waves >= one.max_waves &&
            kernel->own_budget <= larger(one.waves, 1))
            return true;
    }
    return false;
}

static bool open_module(struct tuner *tuner, struct module *module)
{
    const bool has_target = module->target[0] != '\0';

    if (!has_target && !tuner->arch)
        return report_usage(tuner->reporter, "'%s' names no GPU; name one with --arch",
                            tuner->input.name);
    /* A function's own target-cpu overrides the command line. */
    if (has_target && tuner->arch && strcmp(module->target, tuner->arch) != 0)
        return report_usage(tuner->reporter,
                            "'%s' is IR for %s; to tune for %s, make it with --offload-arch=%s",
                            tuner->input.name, module->target, tuner->arch, tuner->arch);
    module->gpu = has_target ? module->target : tuner->arch;
    if (!is_known_gpu(module->gpu))
        return report_usage(tuner->reporter,
                            "the limits of %s are not known, so it cannot be tuned for",
                            module->gpu);
    module->shares_callees = true;
    call_graph_read_ir(&module->graph, buf_slice(&module->text));
    const bool has_derived_attributes =
        lbi_text_search(buf_slice(&module->text), 0, "\"amdgpu-no-") < module->text.length;
    for (size_t i = 0; i < module->kernel_count; i++) {
        struct tuned_kernel *kernel = &module->kernels[i];
        kernel->guesses[GUESS_CALLEES] = reaches(module, kernel, SYMBOL_EXTERNAL_FUNCTION);
        if (has_derived_attributes && !kernel->keeps_budget && has_derived_budget(module, kernel))
            kernel->has_authors_budget = false;
        if (reaches(module, kernel, SYMBOL_REGISTER_BUDGET))
            kernel->has_authors_budget = true;
    }
    return clang_input_check_version(tuner, module) && clang_input_add_hip_options(tuner, module);
}

/* ---- Candidates ---- */

/* The flat size alone gives a wave the most registers with which one group fits, so only a higher
 * waves_per_eu than that changes anything. LLVM moves arrays into LDS as the bounds allow, so the
 * LDS of the kernel as it stands is no limit on what a candidate can reach. */
static void list_steps(const struct tuned_kernel *kernel, const struct search *search,
                       struct steps *steps)
{
    const struct module *module = kernel->module;
    struct lb_resources use = {.wave_size = kernel->standing.measured.use.wave_size,
                               .cu_mode = kernel->standing.measured.use.cu_mode};

    steps->most_blocks = module_occupancy(module, use, search->block).blocks;
    use.registers = most_vgprs(module, use, search->thread_bound);
    uint32_t blocks = module_occupancy(module, use, search->block).blocks;
    while (use.registers > VGPR_STEP && steps->count < MOST_STEPS) {
        use.registers -= VGPR_STEP;
        if (module_occupancy(module, use, search->block).blocks <= blocks)
            continue;
        blocks = module_occupancy(module, use, search->block).blocks;
        /* Groups of one wave show how many waves the registers allow. */
        steps->list[steps->count].budget =
            module_occupancy(module, use, (struct block){1, 0}).waves;
        steps->list[steps->count].blocks = blocks;
        steps->count++;
    }
}

/* A WGP has the LDS of its two CUs, but one group can address only one CU's worth. */
static bool fits(const struct module *module, const struct measurement *measured,
                 struct block block)
{
    const struct lb_resources lds = {.shared_bytes = measured->use.shared_bytes,
                                     .wave_size = measured->use.wave_size,
                                     .cu_mode = 1};

    return module_occupancy(module, lds, (struct block){1, block.dynamic_shared}).blocks > 0;
}

/* Groups of one wave show how many waves the registers allow. */
static bool meets_budget(const struct module *module, const struct measurement *measured,
                         uint32_t budget)
{
    const struct lb_resources use = {.registers = measured->use.registers,
                                     .wave_size = measured->use.wave_size,
                                     .cu_mode = measured->use.cu_mode};

    return module_occupancy(module, use, (struct block){1, 0}).waves >= budget;
}

/* ---- Running it ---- */

/* The IR holds what it needs of the device libraries. -O3 is the default of hipcc. */
static void add_arguments(const struct job *job, struct arena *strings, struct buf *argv)
{
    static const char *const fixed[] = {
        CLANG_TARGET_OPTION, "-nogpulib", "-O3", "-c", "-x", "ir", "-", "-o", "-"};
    char gpu[96];

    (void)snprintf(gpu, sizeof gpu, "-mcpu=%s", job->module->gpu);
    argv_add(argv, lbi_arena_copy(strings, slice_of(gpu)));
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        argv_add(argv, fixed[i]);
    lbi_buf_append_slice(argv, buf_slice(&job->module->options));
}

/* A callee's spills are not counted, but they show as scratch. */
static void take_figures(struct tuned_kernel *tuned, const struct lb_kernel *compiled)
{
    struct lb_figures figures = {.size = sizeof figures};
    struct measurement *reading = &tuned->reading;

    *reading = (struct measurement){.use = {.size = sizeof reading->use}};
    if (lb_kernel_figures(compiled, LB_BEFORE, &figures) != LB_OK ||
        lb_kernel_resources(compiled, LB_BEFORE, &reading->use) != LB_OK)
        return;
    reading->is_done = figures.registers != LB_NOT_RECORDED;
    reading->spilled_vgprs = figures.spills;
    /* Where its callees' spills are unknown, its own may still break a budget. */
    reading->spill_count =
        figures.spills != LB_NOT_RECORDED ? figures.spills : figures.noted_spills;
    if (reading->spill_count != LB_NOT_RECORDED && figures.scalar_spills != LB_NOT_RECORDED)
        reading->spill_count += figures.scalar_spills;
    reading->stack_bytes = figures.stack_bytes;
    if (figures.stack_bytes != LB_NOT_RECORDED) {
        reading->spill_cost = figures.stack_bytes;
        return;
    }
    tuned->guesses[GUESS_STACK] = true;
    if (figures.noted_spills != LB_NOT_RECORDED)
        reading->spill_cost = (uint64_t)figures.noted_spills * VGPR_BYTES;
}

static bool read_products(struct tuner *tuner, const struct job *job,
                          const struct products *products)
{
    if (object_read(tuner, job->module, products->object, take_figures) == LB_ERR_MEMORY)
        return report_no_memory(tuner->reporter);
    return true;
}

/* ---- Showing it ---- */

static void describe_bounds(const struct tuned_kernel *kernel, const struct row *row, char *out,
                            size_t capacity)
{
    const char *key = lb_key_name(kernel->is_required ? LB_REQUIRED_THREADS : LB_MAX_THREADS);
    const uint32_t threads = row->search->thread_bound;
    const uint32_t budget = row_budget(kernel, row);

    if (budget > 0)
        (void)snprintf(out, capacity, "%s=%" PRIu32 " waves_per_eu=%" PRIu32, key, threads, budget);
    else
        (void)snprintf(out, capacity, "%s=%" PRIu32, key, threads);
}

static const char *const headings[] = {"VGPRS", "SPILLS", "SCRATCH", "WAVES"};

static void add_cell_if_recorded(struct columns *columns, uint32_t number)
{
    if (number == LB_NOT_RECORDED)
        columns_add(columns, "-");
    else
        columns_add_number(columns, number);
}

static void add_cells(struct columns *columns, const struct row *row)
{
    columns_add_number(columns, row->measured.use.registers);
    add_cell_if_recorded(columns, row->measured.spilled_vgprs);
    add_cell_if_recorded(columns, row->measured.stack_bytes);
    columns_add_number(columns, row->occupancy.waves);
}

static json_t *json_if_recorded(uint32_t number)
{
    return json_number_if(number != LB_NOT_RECORDED, number);
}

static void add_fields(struct record *record, const struct row *row)
{
    json_t *root = record->root;
    json_t *waves =
        record_set(record, root, "waves_per_eu", row->budget > 0 ? json_array() : json_null());

    if (row->budget > 0)
        record_append(record, waves, json_count(row->budget));
    record_set(record, root, "registers", json_count(row->measured.use.registers));
    record_set(record, root, "scalar_registers", json_count(row->measured.use.scalar_registers));
    record_set(record, root, "spills", json_if_recorded(row->measured.spilled_vgprs));
    record_set(record, root, "stack_bytes", json_if_recorded(row->measured.stack_bytes));
    record_set(record, root, "shared_bytes", json_count(row->measured.use.shared_bytes));
    record_set(record, root, "blocks", json_count(row->occupancy.blocks));
    record_set(record, root, "waves", json_count(row->occupancy.waves));
    record_set(record, root, "max_waves", json_count(row->occupancy.max_waves));
}

static void describe_change(const struct row *from, const struct row *to, struct buf *out)
{
    lbi_buf_printf(out,
                   "VGPRs %" PRIu32 " -> %" PRIu32 ", scratch bytes %" PRIu64 " -> %" PRIu64
                   ", waves per SIMD %" PRIu32 " -> %" PRIu32,
                   from->measured.use.registers, to->measured.use.registers,
                   from->measured.spill_cost, to->measured.spill_cost, from->occupancy.waves,
                   to->occupancy.waves);
}

static const struct option_spec options[] = {
    {OPTION_ARCH, 0, "arch", "gfxNNN", "the GPU, for IR that names none"},
    {OPTION_COMPILER, 0, "clang", "PROGRAM", "the clang to run; default: the one on PATH"},
};

static const struct advice advice[] = {
    {REMEDY_NVIDIA_INPUT, "; use ptx-tune", NULL},
    {NULL, NULL, NULL},
};

static const struct back_end clang = {
    .program = "amdgpu-tune",
    .synopsis = "[OPTION]... FILE",
    .summary = "Run clang over candidate launch bounds, and show the VGPRs, spills, scratch and\n"
               "occupancy that each gives. FILE is LLVM IR, as text or as the bitcode that\n"
               "-save-temps leaves. It is never edited.",
    .closing = "Example: amdgpu-tune --rules launches.yaml --write-rules tuned.yaml k.bc\n\n"
               "By default only cures are marked and written: bounds that remove spills where\n"
               "the author set no register budget.",
    .options = options,
    .option_count = COUNT_OF(options),
    .advice = advice,
    .vendor = LB_AMD,
    .format = "llvm-ir",
    .source_name = "LLVM IR",
    .how_to_get_one = "a build with -save-temps leaves it in NAME-hip-amdgcn-amd-amdhsa-gfxNNN.bc",
    .compiler = "clang",
    .how_to_find_compiler = "name the one that wrote the IR with --clang",
    .writes_to_stdout = true,
    .budget_key = LB_WAVES_PER_EU,
    .default_threads = DEFAULT_FLAT_SIZE,
    .prepare_input = clang_input_prepare,
    .take_arch = take_arch,
    .open_module = open_module,
    .list_steps = list_steps,
    .add_arguments = add_arguments,
    .read_products = read_products,
    .fits = fits,
    .meets_budget = meets_budget,
    .headings = headings,
    .heading_count = COUNT_OF(headings),
    .legend = "  Spills are compared by scratch, in bytes per thread; waves are per SIMD.",
    .lower_cost = "use less scratch",
    .describe_bounds = describe_bounds,
    .add_cells = add_cells,
    .add_fields = add_fields,
    .describe_change = describe_change,
};

int main(int argc, char **argv)
{
    return run_tuner(&clang, argc, argv);
}
