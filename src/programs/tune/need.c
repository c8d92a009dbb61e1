/* Most shortages of registers are met by spilling. Two are not: one instruction, such as a wide
 * wgmma, has all its operands in registers at once; and a function that is compiled apart keeps the
 * registers that it was given. ptxas or nvlink then refuses a kernel whose cap is lower.
 *
 * Such a kernel has no code as it stands. It is compiled with its cap lifted to the need, which
 * proves that number and gives its other figures, and then counts as unable to launch. */
#include "base/text.h"
#include "programs/cli/ptxas_options.h"
#include "programs/tune/tuner.h"

enum { WARP_THREADS = 32, MOST_REGISTERS = 255 };

/* ---- Caps ---- */

/* 0 if that many blocks never fit. */
static uint32_t registers_for(const struct module *module, uint32_t threads, uint32_t blocks)
{
    const struct lb_resources resources = {.size = sizeof resources, .threads = threads};

    return lb_gpu_registers(module->gpu.name, &resources, blocks);
}

uint32_t need_largest_block(const struct tuned_kernel *kernel)
{
    uint32_t threads = MOST_BLOCK_THREADS;

    while (threads > WARP_THREADS &&
           registers_for(kernel->module, threads, 1) < kernel->need.registers)
        threads -= WARP_THREADS;
    return threads;
}

/* .maxnreg takes the place of a thread bound's cap, and either takes that of -maxrregcount. */
static uint32_t cap_of(const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = candidate->kernel;
    const struct module *module = kernel->module;
    const uint32_t threads =
        candidate->kind == AS_IT_STANDS ? kernel->own_threads : candidate->sweep->thread_bound;
    const uint32_t blocks = threads > 0 ? min_resident_of(candidate) : 0;
    const uint32_t for_blocks = blocks > 0 ? registers_for(module, threads, blocks) : 0;
    const char *option = ptxas_option_value(module->options.list, "--maxrregcount");
    uint64_t cap = MOST_REGISTERS;

    if (raised_register_cap(candidate) > 0)
        return raised_register_cap(candidate);
    if (kernel->has_register_cap && !strips_register_cap(candidate))
        cap = kernel->own_register_cap;
    else if (threads > 0)
        cap = registers_for(module, threads, 1);
    else if (!option || !lbi_text_integer(slice_of(option), &cap) || cap == 0)
        cap = MOST_REGISTERS;
    return (uint32_t)smaller(cap, for_blocks > 0 ? for_blocks : MOST_REGISTERS);
}

bool need_rules_out(const struct candidate *candidate)
{
    const uint32_t registers = candidate->kernel->need.registers;

    return registers > 0 && cap_of(candidate) < registers;
}

bool need_rules_out_own_size(const struct tuned_kernel *kernel)
{
    return kernel->need.registers > 0 && kernel->own_threads > need_largest_block(kernel);
}

/* ---- What ptxas refuses ---- */

/* One of ptxas's two complaints, which CUDA 12.9 to 13.2 word alike:
 *
 *   Insufficient registers (64) to compile instruction at line 12 in function f. Try to compile
 *   with register target of 154 or higher.
 *   Entry function 'k' with max regcount of 64 calls function 'f' with regcount of 254 */
struct complaint {
    struct slice function; /* a kernel, or in the first form any function */
    struct slice callee;   /* empty in the first form */
    uint32_t allowed, needed;
};

/* Empty if either is missing. */
static struct slice between(struct slice line, const char *before, const char *after)
{
    const struct slice rest = lbi_text_after(line, before);
    const size_t end = lbi_text_search(rest, 0, after);

    return slice_head(rest, end < rest.length ? end : 0);
}

/* 0 if there is none, or it is no count of registers. */
static uint32_t count_after(struct slice line, const char *words)
{
    const uint64_t count = lbi_text_leading_number(lbi_text_after(line, words));

    return count <= MOST_REGISTERS ? (uint32_t)count : 0;
}

static struct complaint read_complaint(struct slice line)
{
    if (lbi_text_contains(line, "Insufficient registers ("))
        return (struct complaint){between(line, " in function ", ". Try"), slice_of(""),
                                  count_after(line, "Insufficient registers ("),
                                  count_after(line, "register target of ")};
    return (struct complaint){
        between(line, "Entry function '", "'"), between(line, "calls function '", "'"),
        count_after(line, "with max regcount of "), count_after(line, "' with regcount of ")};
}

/* Each of these two returns whether the complaint is news. */

static bool blame(struct tuner *tuner, struct register_need *need, struct complaint complaint)
{
    if (need->refuser && complaint.needed <= need->registers)
        return false;
    if (!need->refuser) {
        need->refuser = ptxas_back_end.compiler;
        need->allowed = complaint.allowed;
    }
    if (complaint.needed > need->registers) {
        need->registers = complaint.needed;
        need->callee =
            complaint.callee.length > 0 ? lbi_arena_copy(&tuner->strings, complaint.callee) : NULL;
    }
    return true;
}

/* Where callees are shared, ptxas also compiles the kernels that are not tuned. */
static bool blame_bystander(struct tuner *tuner, struct module *module, struct complaint complaint)
{
    struct bystander **last = &module->bystanders;

    while (*last && !slice_is(complaint.function, (*last)->symbol))
        last = &(*last)->next;
    if (!*last) {
        *last = allocate(1, sizeof **last);
        (*last)->symbol = lbi_arena_copy(&tuner->strings, complaint.function);
    }
    return blame(tuner, &(*last)->need, complaint);
}

static bool calls(const struct tuned_kernel *kernel, struct slice function)
{
    struct lb_reach reach = {.size = sizeof reach};

    lb_calls_reach(kernel->module->calls, kernel->symbol, &reach);
    for (size_t i = 0; i < reach.callee_count; i++)
        if (slice_is(function, reach.callees[i]))
            return true;
    return false;
}

static bool take_complaint(struct tuner *tuner, const struct variant *variant,
                           struct complaint complaint)
{
    struct tuned_kernel *named = module_find(variant->module, complaint.function);
    bool is_called = false;
    bool is_news = false;

    if (named)
        return blame(tuner, &named->need, complaint);
    FOR_EACH_ITEM (struct candidate *const, candidate, variant->candidates) {
        struct tuned_kernel *kernel = (*candidate)->kernel;
        const struct complaint inherited = {complaint.function, complaint.function,
                                            cap_of(*candidate), complaint.needed};
        if (!calls(kernel, complaint.function))
            continue;
        is_called = true;
        if (inherited.allowed < inherited.needed)
            is_news |= blame(tuner, &kernel->need, inherited);
    }
    return is_called ? is_news : blame_bystander(tuner, variant->module, complaint);
}

bool need_take_refusal(struct tuner *tuner, const struct variant *variant, struct slice log)
{
    bool is_news = false;
    struct slice line;

    while (variant->module->back_end == &ptxas_back_end && lbi_text_next_item(&log, '\n', &line)) {
        const struct complaint complaint = read_complaint(line);
        if (complaint.function.length > 0 && complaint.needed > complaint.allowed)
            is_news |= take_complaint(tuner, variant, complaint);
    }
    return is_news;
}

void need_lift_cap(const struct register_need *need, bool keeps_size, struct settings *settings)
{
    if (!need->refuser)
        return;
    /* The library takes no cap with which a required size cannot launch. */
    if (!keeps_size)
        settings_put(settings, (struct lb_setting){.key = LB_REQUIRED_THREADS});
    settings_put(settings, (struct lb_setting){.key = LB_MIN_BLOCKS});
    settings_put(settings,
                 (struct lb_setting){.key = LB_MAX_REGISTERS, .value = {need->registers, 1, 1}});
}

/* ---- What nvlink would refuse ---- */

/* Unlinked code may be there twice, as in an object and its archive. */
static void take_link(void *user, const struct lb_link *link)
{
    struct tuner *tuner = user;

    for (const struct module *module = tuner->modules; module; module = module->next) {
        struct tuned_kernel *kernel = module_find(module, slice_of(link->symbol));
        struct lb_gpu code = module->gpu;

        if (!kernel || module->back_end != &ptxas_back_end || !kernel->caveats[CAVEAT_CALLEES])
            continue;
        if (module->code_arch)
            lb_gpu_describe(module->code_arch, &code);
        if (code.number != link->sm)
            continue;
        kernel->need.knows_callees |= link->is_whole != 0;
        if (link->registers <= kernel->need.registers)
            continue;
        kernel->need.registers = link->registers;
        kernel->need.callee = tuner_keep(tuner, link->callee);
        kernel->need.allowed = cap_of(&kernel->original);
        kernel->need.refuser = need_rules_out(&kernel->original) ? "nvlink" : NULL;
    }
}

void need_read_links(struct tuner *tuner, struct lb_rules *rules)
{
    if (lb_rules_list_links(rules, take_link, tuner) == LB_ERR_MEMORY)
        out_of_memory();
}

/* ---- Reporting ---- */

static void append_name(struct buf *text, const char *symbol)
{
    char name[200];

    lbi_buf_printf(text, "'%.200s'",
                   lb_symbol_name(symbol, false, name, sizeof name) > 0 ? name : symbol);
}

static void append_cause(struct buf *text, const struct register_need *need)
{
    if (need->callee) {
        lbi_buf_append_text(text, "its callee ");
        append_name(text, need->callee);
    } else {
        lbi_buf_append_text(text, "one instruction");
    }
    lbi_buf_printf(text, " needs %" PRIu32 " registers", need->registers);
    if (need->refuser)
        lbi_buf_printf(text, ", and the kernel may have %" PRIu32, need->allowed);
}

/* The largest block that it is known to run with, or else its own bound. */
static uint32_t wanted_threads(const struct tuned_kernel *kernel)
{
    uint32_t threads = kernel->own_threads;

    if (kernel->is_required || kernel->keeps_threads || !kernel->knows_launches)
        return threads;
    threads = kernel->sweeps[0].config.threads;
    FOR_EACH_ITEM (const struct launch_config, launch, kernel->launches)
        threads = launch->threads;
    return threads;
}

/* verdict.c says why. */
static bool has_withheld_cure(const struct tuned_kernel *kernel)
{
    return kernel_withdrawn(kernel) || kernel_find(kernel, fails_only_a_budget);
}

/* Why no rule cures it, and what would. */
static void append_advice(struct buf *text, const struct tuned_kernel *kernel)
{
    const uint32_t threads = wanted_threads(kernel);

    if (threads <= need_largest_block(kernel)) {
        if (kernel->keeps_min_resident)
            lbi_buf_append_text(text, "; its rules set too tight a register budget");
        else if (!has_withheld_cure(kernel))
            lbi_buf_append_text(text, "; no rule can safely raise its cap, so change the source");
        return;
    }
    if (kernel->is_required)
        lbi_buf_printf(text,
                       "; it requires %" PRIu32 ", which no rule may change, so change the source",
                       threads);
    else if (kernel->keeps_threads)
        lbi_buf_printf(text, "; its rules set a bound of %" PRIu32, threads);
    else if (kernel->knows_launches)
        lbi_buf_printf(text, "; it is launched with %" PRIu32 ", so use smaller blocks", threads);
    else
        lbi_buf_append_text(text, "; a lower bound would break a larger launch, so state all its "
                                  "launches with --rules, or with -k and one --threads size");
    if (kernel->need.callee && kernel->caveats[CAVEAT_CALLEES])
        lbi_buf_printf(text, "; or compile the callee and the kernel with -maxrregcount=%" PRIu32,
                       registers_for(kernel->module, threads, 1));
}

bool need_report(struct tuner *tuner, const struct tuned_kernel *kernel)
{
    const struct register_need *need = &kernel->need;
    const bool is_error = !kernel->best;

    if (!need->refuser && !(is_error && kernel->knows_launches && need->registers > 0 &&
                            wanted_threads(kernel) > need_largest_block(kernel)))
        return false;
    struct buf text = new_buf();
    append_cause(&text, need);
    lbi_buf_printf(&text, "; the largest block that %s has %" PRIu32 " threads",
                   need->refuser ? "compiles" : "runs", need_largest_block(kernel));
    if (is_error)
        append_advice(&text, kernel);
    report(&tuner->reporter, is_error ? LB_ERROR : LB_WARNING,
           need->refuser ? "too-few-registers" : "cannot-launch", kernel->module->file,
           "%s %s '%.200s' on %s as it stands: %s", need->refuser ? need->refuser : "the GPU",
           need->refuser ? "refuses" : "cannot launch", kernel_title(kernel),
           kernel->module->gpu.name, lbi_buf_string(&text));
    lbi_buf_free(&text);
    tuner->has_finding |= is_error;
    return is_error && !has_withheld_cure(kernel);
}

void need_warn_of_bystanders(struct tuner *tuner)
{
    for (const struct module *module = tuner->modules; module; module = module->next) {
        for (const struct bystander *kernel = module->bystanders; kernel; kernel = kernel->next) {
            struct buf text = new_buf();
            append_name(&text, kernel->symbol);
            lbi_buf_append_text(&text, ", which is not tuned: ");
            append_cause(&text, &kernel->need);
            report(&tuner->reporter, LB_WARNING, "too-few-registers", module->file,
                   "ptxas refuses %s", lbi_buf_string(&text));
            lbi_buf_free(&text);
        }
    }
}
