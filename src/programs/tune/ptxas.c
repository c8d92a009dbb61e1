/* The back end for NVIDIA: ptxas compiles PTX, and min_resident is .minnctapersm. */
#include "programs/cli/ptxas_options.h"
#include "programs/tune/tuner.h"

/* Well within what systems allow for a command line. */
enum { MOST_ENTRY_BYTES = 120000 };

/* ---- Setting up ---- */

/* Those that were stored beside the module, and then the user's: of two, ptxas takes the last.
 * Returns whether it knows all that were stored. */
static bool gather_options(struct tuner *tuner, struct module *module)
{
    struct words unknown = {0};
    struct words given = {0};
    struct buf left_out = new_buf();
    const char *word = NULL;

    ptxas_sort_stored_options(module->stored_options, &module->options, &unknown);
    for (size_t cursor = 0;
         (word = arguments_next(&tuner->arguments, OPTION_PTXAS_OPTION, &cursor));)
        words_add(&given, word);
    words_add_all(&module->options, given.list);
    for (size_t i = 0; i < unknown.count; i++)
        if (!has_word(given.list, unknown.list[i]))
            lbi_buf_printf(&left_out, " %.200s", unknown.list[i]);
    const bool is_whole = left_out.length == 0;
    if (!is_whole)
        report(&tuner->reporter, LB_NOTE, "unsupported", module->file,
               "%s was built with ptxas options that are not known, so they are left out:%.200s; "
               "if they are safe to run, pass each word with --ptxas-option",
               module->member, lbi_buf_string(&left_out));
    words_free(&unknown);
    words_free(&given);
    lbi_buf_free(&left_out);
    return is_whole;
}

static bool has_option(const struct module *module, const char *name)
{
    return ptxas_option_value(module->options.list, name) != NULL;
}

static bool open_module(struct tuner *tuner, struct module *module)
{
    const bool has_all_options = gather_options(tuner, module);
    const bool is_relocatable = has_option(module, "--compile-only");
    /* Each of these limits the kernels with no bound, and a new bound would switch it off. */
    const bool limits_registers =
        has_option(module, "--maxrregcount") || has_option(module, "--minnctapersm");

    if (!module->gpu.has_limits)
        return report_usage(&tuner->reporter,
                            "the limits of %s are not known; name a GPU with --arch",
                            tuner->arch ? tuner->arch : module->target);
    module->shares_callees = is_relocatable || has_option(module, "--device-debug") ||
                             has_option(module, "--extensible-whole-program");
    for (size_t i = 0; i < module->kernel_count; i++) {
        struct tuned_kernel *kernel = &module->kernels[i];
        kernel->caveats[CAVEAT_OPTIONS] = !has_all_options;
        /* The linker raises a kernel's registers to those of its callees. */
        kernel->caveats[CAVEAT_CALLEES] = is_relocatable && kernel->reach.makes_calls;
        kernel->author_chose_registers |= limits_registers && kernel->own_threads == 0;
    }
    return true;
}

/* ---- Candidates ---- */

/* .minnctapersm caps the registers at the most with which that many blocks of the bound's size fit.
 * Shared memory plays no part in that cap, but it does in the occupancy that follows. */
static void list_steps(const struct tuned_kernel *kernel, const struct sweep *sweep,
                       struct steps *steps)
{
    const struct lb_resources largest = {.size = sizeof largest, .threads = sweep->thread_bound};
    struct candidate capped = kernel->original;
    uint32_t *registers = &capped.measured.record.figures[LB_FIELD_REGISTERS];

    capped.kind = WITH_MIN_RESIDENT;
    *registers = 0;
    steps->most_blocks = record_at(&capped, sweep->config).figures[LB_FIELD_BLOCKS];
    for (uint32_t blocks = 1; blocks <= MOST_STEPS; blocks++) {
        *registers = lb_gpu_registers(kernel->module->gpu.name, &largest, blocks);
        if (*registers == 0)
            break;
        steps->list[steps->count++] = (struct step){
            blocks, record_at(&capped, sweep->config).figures[LB_FIELD_BLOCKS], *registers};
    }
}

/* ---- Running it ---- */

static void add_arguments(const struct variant *variant, struct words *argv)
{
    const struct module *module = variant->module;
    const char *arch = module->code_arch ? module->code_arch : module->gpu.name;
    struct buf entries = new_buf();

    words_add_all(argv, WORDS("-v", "-arch", arch, "/dev/stdin", "-o", "/dev/fd/3"));
    words_add_all(argv, module->options.list);
    /* This spares ptxas the other kernels. If the list is too long, it compiles them all. */
    FOR_EACH_ITEM (struct candidate *const, candidate, variant->candidates)
        lbi_buf_printf(&entries, "%s%s",
                       entries.length > 0 ? "," : "--entry=", (*candidate)->kernel->symbol);
    if (!module->shares_callees && entries.length < MOST_ENTRY_BYTES)
        words_add(argv, lbi_buf_string(&entries));
    lbi_buf_free(&entries);
}

static void finish_candidate(struct candidate *candidate)
{
    struct tuned_kernel *kernel = candidate->kernel;
    struct measurement *measured = &candidate->measured;
    uint32_t *registers = &measured->record.figures[LB_FIELD_REGISTERS];

    kernel->caveats[CAVEAT_BARRIERS] |= figure(candidate, LB_FIELD_BARRIERS) == LB_NOT_RECORDED;
    measured->spill_cost = measured->spill_stores;
    measured->spill_count = figure(candidate, LB_FIELD_SPILLS);
    /* Before CUDA 12.6 a cubin does not count its spills, but the log shows that it has some. */
    if (measured->spill_count == LB_NOT_RECORDED && measured->spill_stores > 0)
        measured->spill_count = 1;
    /* Where linked code has more registers than its kernel has alone, they are those of a callee,
     * which no bound on the kernel lowers. */
    if (candidate == &kernel->original && kernel->caveats[CAVEAT_CALLEES] &&
        kernel->built_registers > *registers)
        kernel->callee_registers = kernel->built_registers;
    if (candidate == &kernel->original && kernel->caveats[CAVEAT_CALLEES] && kernel->need.callee &&
        kernel->need.registers > larger(*registers, kernel->callee_registers))
        kernel->callee_registers = kernel->need.registers;
    *registers =
        (uint32_t)larger(larger(*registers, kernel->callee_registers), kernel->need.registers);
}

static void finish_measuring(const struct variant *variant, struct slice log)
{
    ptxas_log_read(variant, log);
    FOR_EACH_ITEM (struct candidate *const, candidate, variant->candidates)
        finish_candidate(*candidate);
}

/* ---- Showing it ---- */

static char *describe_bounds(const struct candidate *candidate)
{
    const char *directive = candidate->kernel->is_required ? ".reqntid" : ".maxntid";
    const uint32_t threads = candidate->sweep->thread_bound;

    if (raised_register_cap(candidate) > 0)
        return string_printf(".maxnreg %" PRIu32, raised_register_cap(candidate));
    if (min_resident_of(candidate) > 0)
        return string_printf("%s %" PRIu32 " .minnctapersm %" PRIu32, directive, threads,
                             min_resident_of(candidate));
    return string_printf("%s %" PRIu32 "%s", directive, threads,
                         strips_register_cap(candidate) ? ", no .maxnreg" : "");
}

static void add_cells(struct columns *columns, const struct candidate *candidate)
{
    char spills[48];

    (void)snprintf(spills, sizeof spills, "%" PRIu64 "/%" PRIu64, candidate->measured.spill_stores,
                   candidate->measured.spill_loads);
    columns_add_number(columns, figure(candidate, LB_FIELD_REGISTERS));
    columns_add(columns, spills);
    columns_add_number(columns, blocks_of(candidate));
}

static void add_fields(json_t *record, const struct candidate *candidate)
{
    record_set(record, "min_blocks",
               json_number_if(candidate->min_resident > 0, candidate->min_resident));
    record_set(record, "max_registers",
               json_number_if(raised_register_cap(candidate) > 0, raised_register_cap(candidate)));
    record_set(record, "refused", json_boolean(does_not_build(candidate)));
    record_set(record, "registers", json_count(figure(candidate, LB_FIELD_REGISTERS)));
    record_set(record, "spill_stores", json_count(candidate->measured.spill_stores));
    record_set(record, "spill_loads", json_count(candidate->measured.spill_loads));
    record_set(record, "shared_bytes", json_count(figure(candidate, LB_FIELD_SHARED_BYTES)));
    record_set(record, "blocks", json_count(blocks_of(candidate)));
    record_set(record, "warps", json_count(figure(candidate, LB_FIELD_WAVES)));
    record_set(record, "max_warps", json_count(figure(candidate, LB_FIELD_MAX_WAVES)));
}

static char *describe_change(const struct candidate *from, const struct candidate *to)
{
    return string_printf("registers %" PRIu32 " -> %" PRIu32 ", spill bytes %" PRIu64 " -> %" PRIu64
                         ", blocks per SM %" PRIu32 " -> %" PRIu32,
                         figure(from, LB_FIELD_REGISTERS), figure(to, LB_FIELD_REGISTERS),
                         from->measured.spill_stores + from->measured.spill_loads,
                         to->measured.spill_stores + to->measured.spill_loads, blocks_of(from),
                         blocks_of(to));
}

const struct back_end ptxas_back_end = {
    .vendor = LB_NVIDIA,
    .format = "ptx",
    .source =
        {"PTX",
         "build under launchbounds wrap --keep DIR, or with nvcc's -arch=sm_NN or code=compute_NN"},
    .author = AUTHOR_PTX_TUNE,
    .compiler = "ptxas",
    .how_to_find_compiler = "put the CUDA toolkit's bin directory on PATH, or use --ptxas",
    .min_resident_key = LB_MIN_BLOCKS,
    .spills_by_choice = true,
    .open_module = open_module,
    .list_steps = list_steps,
    .add_arguments = add_arguments,
    .finish_measuring = finish_measuring,
    .headings = WORDS("REGS", "SPILLS", "BLOCKS"),
    .legend = "Spills are bytes stored/loaded; blocks are per SM.",
    .lower_cost = "spill less",
    .add_cells = add_cells,
    .add_fields = add_fields,
    .describe_bounds = describe_bounds,
    .describe_change = describe_change,
};
