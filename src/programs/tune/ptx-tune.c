/* ptx-tune: the tuner's back end for ptxas. */
#include "programs/tune/object.h"
#include "programs/tune/ptxas_log.h"
#include "programs/tune/ptxas_options.h"
#include "programs/tune/run.h"

enum {
    REGISTER_STEP = 8, /* the unit of allocation */
    /* Well within what systems allow for a command line. */
    MOST_ENTRY_BYTES = 120000
};

/* ---- Setting up ---- */

/* The GPU that a target names: sm_90 for sm_90 and for compute_90. NULL when out of memory. */
static const char *gpu_of(struct tuner *tuner, const char *target)
{
    char name[64];

    (void)snprintf(name, sizeof name, "sm_%.32s", target + strcspn(target, "0123456789"));
    return lbi_arena_copy(&tuner->strings, slice_of(name));
}

static bool take_arch(struct tuner *tuner, struct lb_rules *rules, const char *typed)
{
    if (lb_rules_add_arch(rules, typed) != LB_OK)
        return false;
    if (!lb_rules_arch(rules, 0) || lb_rules_arch(rules, 1))
        return report_usage(tuner->reporter, "--arch '%s' is not one GPU; name one, such as sm_90",
                            typed);
    tuner->arch = gpu_of(tuner, lb_rules_arch(rules, 0));
    return tuner->arch != NULL;
}

static bool makes_calls(const struct module *module, const struct tuned_kernel *kernel)
{
    const size_t index = lbi_table_get(&module->graph.by_name, slice_of(kernel->symbol));

    return index != NO_INDEX && call_graph_symbol(&module->graph, index)->has_call;
}

static bool open_module(struct tuner *tuner, struct module *module)
{
    module->gpu = tuner->arch ? tuner->arch : gpu_of(tuner, module->target);
    ptxas_options_gather(tuner, module);
    call_graph_read_ptx(&module->graph, buf_slice(&module->text));
    if (!tuner_has_memory(tuner))
        return false;
    if (module_occupancy(module, (struct lb_resources){0}, (struct block){1, 0}).max_waves == 0)
        return report_usage(tuner->reporter,
                            "the limits of %s are not known; name a GPU with --arch", module->gpu);
    const bool is_relocatable = ptxas_options_have(module, "--compile-only");
    module->shares_callees = is_relocatable || ptxas_options_have(module, "--device-debug") ||
                             ptxas_options_have(module, "--extensible-whole-program");
    /* The linker raises a kernel's registers to those of its callees. */
    for (size_t i = 0; is_relocatable && i < module->kernel_count; i++)
        module->kernels[i].guesses[GUESS_CALLEES] = makes_calls(module, &module->kernels[i]);
    /* Each of these is a budget for the kernels with no bound, and a new bound would switch it off.
     */
    const bool has_budget_option = ptxas_options_have(module, "--maxrregcount") ||
                                   ptxas_options_have(module, "--minnctapersm");
    for (size_t i = 0; has_budget_option && i < module->kernel_count; i++)
        if (module->kernels[i].own_threads == 0)
            module->kernels[i].has_authors_budget = true;
    return true;
}

/* ---- Candidates ---- */

/* .minnctapersm caps the registers at the most with which that many blocks of the bound's size fit.
 * Shared memory plays no part in that cap, but it does in the occupancy that follows. */
static void list_steps(const struct tuned_kernel *kernel, const struct search *search,
                       struct steps *steps)
{
    const struct module *module = kernel->module;
    const struct block largest = {.threads = search->thread_bound};
    const uint32_t most_blocks = module_occupancy(module, (struct lb_resources){0}, largest).blocks;
    struct lb_resources use = kernel->standing.measured.use;
    struct lb_resources cap = {.registers = MOST_NVIDIA_REGISTERS};

    use.registers = 0;
    steps->most_blocks = module_occupancy(module, use, search->block).blocks;
    /* With no .minnctapersm, ptxas may choose to spill for more occupancy. */
    steps->first_is_loosest = true;
    for (uint32_t blocks = 1; blocks <= most_blocks && steps->count < MOST_STEPS; blocks++) {
        while (cap.registers > REGISTER_STEP &&
               module_occupancy(module, cap, largest).blocks < blocks)
            cap.registers = (cap.registers - 1) / REGISTER_STEP * REGISTER_STEP;
        use.registers = cap.registers;
        steps->list[steps->count].budget = blocks;
        steps->list[steps->count].blocks = module_occupancy(module, use, search->block).blocks;
        steps->list[steps->count].registers = cap.registers;
        steps->count++;
    }
}

/* ---- Running it ---- */

/* Spares ptxas the other kernels. If the list is too long, it compiles them all. */
static void add_entries(const struct job *job, struct arena *strings, struct buf *argv)
{
    struct buf list = buf_new(argv->ctx);

    FOR_EACH_ITEM (const struct trial, trial, job->trials)
        lbi_buf_printf(&list, "%s%s", list.length > 0 ? "," : "--entry=", trial->kernel->symbol);
    if (list.length < MOST_ENTRY_BYTES)
        argv_add(argv, lbi_arena_copy(strings, buf_slice(&list)));
    lbi_buf_free(&list);
}

static void add_arguments(const struct job *job, struct arena *strings, struct buf *argv)
{
    const char *arch = job->module->code_arch ? job->module->code_arch : job->module->gpu;
    const char *const fixed[] = {"-v", "-arch", arch, "/dev/stdin", "-o", "/dev/fd/3"};

    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        argv_add(argv, fixed[i]);
    lbi_buf_append_slice(argv, buf_slice(&job->module->options));
    if (!job->module->shares_callees)
        add_entries(job, strings, argv);
}

/* The logs of CUDA 12.0 and 12.4 count no barriers, but their cubins do. */
static void take_figures(struct tuned_kernel *tuned, const struct lb_kernel *compiled)
{
    struct lb_figures figures = {.size = sizeof figures};

    if (lb_kernel_figures(compiled, LB_BEFORE, &figures) != LB_OK)
        return;
    if (tuned->reading.use.barriers == LB_NOT_RECORDED)
        tuned->reading.use.barriers = figures.barriers;
    tuned->reading.spill_count = figures.spills;
    tuned->reading.stack_bytes = figures.stack_bytes;
}

/* Where linked code has more registers than its kernel has alone, they are those of a callee, which
 * no bound on the kernel lowers. */
static void add_linked_callees(const struct trial *trial)
{
    struct tuned_kernel *kernel = trial->kernel;
    uint32_t *registers = &kernel->reading.use.registers;

    if (trial->row == &kernel->standing && kernel->guesses[GUESS_CALLEES] &&
        kernel->built_registers > *registers)
        kernel->callee_registers = kernel->built_registers;
    *registers = (uint32_t)larger(*registers, kernel->callee_registers);
}

static bool read_products(struct tuner *tuner, const struct job *job,
                          const struct products *products)
{
    if (!ptxas_log_read(tuner, job, products->log))
        return false;
    if (object_read(tuner, job->module, products->object, take_figures) == LB_ERR_MEMORY)
        return report_no_memory(tuner->reporter);
    FOR_EACH_ITEM (const struct trial, trial, job->trials) {
        if (trial->kernel->reading.use.barriers == LB_NOT_RECORDED) {
            trial->kernel->reading.use.barriers = 0;
            trial->kernel->guesses[GUESS_BARRIERS] = true;
        }
        /* Before CUDA 12.6 a cubin does not count its spills, but the log shows that it has some.
         */
        struct measurement *reading = &trial->kernel->reading;
        if (reading->spill_count == LB_NOT_RECORDED && reading->spill_stores > 0)
            reading->spill_count = 1;
        add_linked_callees(trial);
    }
    return true;
}

/* ---- Showing it ---- */

static void describe_bounds(const struct tuned_kernel *kernel, const struct row *row, char *out,
                            size_t capacity)
{
    const char *directive = kernel->is_required ? ".reqntid" : ".maxntid";
    const uint32_t threads = row->search->thread_bound;
    const uint32_t budget = row_budget(kernel, row);
    const char *cap = row_strips_cap(kernel, row) ? ", no .maxnreg" : "";

    if (budget > 0)
        (void)snprintf(out, capacity, "%s %" PRIu32 " .minnctapersm %" PRIu32, directive, threads,
                       budget);
    else
        (void)snprintf(out, capacity, "%s %" PRIu32 "%s", directive, threads, cap);
}

static const char *const headings[] = {"REGS", "SPILLS", "BLOCKS"};

static void add_cells(struct columns *columns, const struct row *row)
{
    char spills[48];

    (void)snprintf(spills, sizeof spills, "%" PRIu64 "/%" PRIu64, row->measured.spill_stores,
                   row->measured.spill_loads);
    columns_add_number(columns, row->measured.use.registers);
    columns_add(columns, spills);
    columns_add_number(columns, row->occupancy.blocks);
}

static void add_fields(struct record *record, const struct row *row)
{
    json_t *root = record->root;

    record_set(record, root, "min_blocks", json_number_if(row->budget > 0, row->budget));
    record_set(record, root, "registers", json_count(row->measured.use.registers));
    record_set(record, root, "spill_stores", json_count(row->measured.spill_stores));
    record_set(record, root, "spill_loads", json_count(row->measured.spill_loads));
    record_set(record, root, "shared_bytes", json_count(row->measured.use.shared_bytes));
    record_set(record, root, "blocks", json_count(row->occupancy.blocks));
    record_set(record, root, "warps", json_count(row->occupancy.waves));
    record_set(record, root, "max_warps", json_count(row->occupancy.max_waves));
}

static void describe_change(const struct row *from, const struct row *to, struct buf *out)
{
    lbi_buf_printf(out,
                   "registers %" PRIu32 " -> %" PRIu32 ", spill bytes %" PRIu64 " -> %" PRIu64
                   ", blocks per SM %" PRIu32 " -> %" PRIu32,
                   from->measured.use.registers, to->measured.use.registers,
                   from->measured.spill_stores + from->measured.spill_loads,
                   to->measured.spill_stores + to->measured.spill_loads, from->occupancy.blocks,
                   to->occupancy.blocks);
}

static const struct option_spec options[] = {
    {OPTION_ARCH, 0, "arch", "sm_NN", "the GPU to tune for; default: the .target"},
    {OPTION_COMPILER, 0, "ptxas", "PROGRAM", "the ptxas to run; default: the one on PATH"},
    {OPTION_COMPILER_OPTION, 0, "ptxas-option", "OPTION", "pass this to ptxas; repeatable"},
};

/* The tuner never edits its input, so a cure is a run of another program. */
static const struct advice advice[] = {
    {REMEDY_CLAMP, "; ptx-fix --clamp lowers it to that", NULL},
    {REMEDY_SET_TARGET, "; ptx-fix --target ", " would raise it"},
    {REMEDY_AMD_INPUT, "; use amdgpu-tune", NULL},
    {NULL, NULL, NULL},
};

static const struct back_end ptxas = {
    .program = "ptx-tune",
    .synopsis = "[OPTION]... FILE",
    .summary = "Run ptxas over candidate launch bounds, and show the registers, spills and\n"
               "occupancy that each gives. FILE is PTX, or an object, library or executable\n"
               "that holds PTX. It is never edited.",
    .closing = "Example: ptx-tune --rules launches.yaml --write-rules tuned.yaml build/app\n\n"
               "By default only cures are marked and written: bounds that let a stated launch\n"
               "run, or that remove spills where the author set no register budget.",
    .options = options,
    .option_count = COUNT_OF(options),
    .advice = advice,
    .vendor = LB_NVIDIA,
    .format = "ptx",
    .source_name = "PTX",
    .how_to_get_one = "nvcc keeps it with -arch=sm_NN or code=compute_NN",
    .compiler = "ptxas",
    .how_to_find_compiler = "put the CUDA toolkit's bin directory on PATH, or use --ptxas",
    .budget_key = LB_MIN_BLOCKS,
    .take_arch = take_arch,
    .open_module = open_module,
    .list_steps = list_steps,
    .add_arguments = add_arguments,
    .read_products = read_products,
    .headings = headings,
    .heading_count = COUNT_OF(headings),
    .legend = "  Spills are bytes stored/loaded; blocks are per SM.",
    .lower_cost = "spill less",
    .describe_bounds = describe_bounds,
    .add_cells = add_cells,
    .add_fields = add_fields,
    .describe_change = describe_change,
};

int main(int argc, char **argv)
{
    return run_tuner(&ptxas, argc, argv);
}
