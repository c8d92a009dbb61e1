/* Writes a variant for the compiler, and reads the machine code that comes back. */
#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/tune/tuner.h"

static int compare_with_kernel(const void *kernel, const void *item)
{
    const struct candidate *candidate = *(struct candidate *const *)item;
    return compare_numbers((uintptr_t)kernel, (uintptr_t)candidate->kernel);
}

struct candidate *variant_find(const struct variant *variant, struct slice symbol)
{
    const struct tuned_kernel *kernel = module_find(variant->module, symbol);
    struct candidate *const *found =
        kernel
            ? (struct candidate *const *)bsearch(kernel, variant->candidates.data,
                                                 BUF_COUNT(variant->candidates, struct candidate *),
                                                 sizeof *found, compare_with_kernel)
            : NULL;

    return found ? *found : NULL;
}

/* ---- Writing ---- */

struct variant_writer {
    struct tuner *tuner;
    const struct variant *variant;
    bool has_refused, has_warned;
    const char *error; /* the latest */
};

static struct settings settings_of(const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = candidate->kernel;
    const enum lb_key key = kernel->module->back_end->min_resident_key;
    const uint32_t maximum = lb_key_dimensions(key) == 2 ? LB_NO_MAXIMUM : 1;
    struct settings settings = kernel->given;

    if (sets_thread_bound(candidate))
        settings_put(&settings,
                     (struct lb_setting){.key = LB_MAX_THREADS,
                                         .value = {candidate->sweep->thread_bound, 1, 1}});
    if (candidate->kind == WITH_MIN_RESIDENT || strips_min_resident(candidate))
        settings_put(&settings, (struct lb_setting){
                                    .key = key, .value = {candidate->min_resident, maximum, 1}});
    if (strips_register_cap(candidate))
        settings_put(&settings, (struct lb_setting){.key = LB_MAX_REGISTERS});
    if (raised_register_cap(candidate) > 0 || candidate->kind == AS_IT_STANDS)
        need_lift_cap(&kernel->need, !need_rules_out_own_size(kernel), &settings);
    return settings;
}

static void add_rule(struct lb_rules *rules, const char *symbol, struct settings settings,
                     unsigned flags)
{
    const struct lb_rule rule = {.size = sizeof rule,
                                 .symbol = symbol,
                                 .settings = settings.list,
                                 .setting_count = settings.count,
                                 .flags = flags};

    if (rule.setting_count > 0)
        lb_rules_add(rules, &rule);
}

/* A kernel with no candidate has the user's own bounds too, since they reach shared callees. */
static void add_rules(const struct variant *variant, struct lb_rules *rules)
{
    for (size_t i = 0; i < variant->module->kernel_count; i++) {
        const struct tuned_kernel *kernel = &variant->module->kernels[i];
        const struct candidate *candidate = variant_find(variant, slice_of(kernel->symbol));
        /* A given bound that is a raise has been allowed already. */
        add_rule(rules, kernel->symbol, settings_of(candidate ? candidate : &kernel->original),
                 kernel->given.count > 0 ? LB_RULE_FORCE : 0);
    }
    for (const struct bystander *other = variant->module->bystanders; other; other = other->next) {
        struct settings settings = {0};
        need_lift_cap(&other->need, false, &settings);
        add_rule(rules, other->symbol, settings, 0);
    }
}

static void refuse(struct variant_writer *writer, struct candidate *candidate)
{
    candidate->state = REFUSED;
    writer->has_refused = true;
}

/* The policy may give a kernel no new thread bound, as it does those of OpenMP. */
static void check_thread_bound(struct variant_writer *writer, struct lb_kernel *kernel,
                               const char *reason)
{
    struct candidate *candidate = variant_find(writer->variant, slice_of(lb_kernel_symbol(kernel)));
    uint32_t size[3];

    lb_kernel_bound(kernel, LB_AFTER, LB_MAX_THREADS, size);
    if (!candidate || !sets_thread_bound(candidate) || size[0] == candidate->sweep->thread_bound)
        return;
    if (candidate->kind == THREAD_BOUND_ALONE && candidate->state != REFUSED)
        candidate->kernel->bound_refusal = tuner_keep(writer->tuner, reason);
    refuse(writer, candidate);
}

static void take_edited_kernel(void *writer, struct lb_kernel *kernel)
{
    check_thread_bound(writer, kernel, "its own bound is kept");
}

static void take_refusal(void *user, struct lb_kernel *kernel, const char *reason)
{
    struct variant_writer *writer = user;
    struct candidate *candidate = variant_find(writer->variant, slice_of(lb_kernel_symbol(kernel)));

    check_thread_bound(writer, kernel, reason);
    if (candidate && candidate->kind != AS_IT_STANDS)
        refuse(writer, candidate);
}

static void take_edit_diag(void *user, const struct lb_diag *diag)
{
    struct variant_writer *writer = user;

    if (diag->severity == LB_ERROR)
        writer->error = tuner_keep(writer->tuner, diag->message);
    if (diag->severity == LB_WARNING && !writer->variant->module->has_warned) {
        report_diag(&writer->tuner->reporter, diag);
        writer->has_warned = true;
    }
}

enum variant_outcome variant_write(struct tuner *tuner, const struct variant *variant, int fd)
{
    struct module *module = variant->module;
    struct variant_writer writer = {.tuner = tuner, .variant = variant, .error = ""};
    const struct lb_input input = {.size = sizeof input,
                                   .name = module->file,
                                   .data = module->text.data,
                                   .length = module->text.length};
    const struct lb_output output = scratch_output(&fd);
    const struct lb_options options = {.size = sizeof options,
                                       .on_kernel = take_edited_kernel,
                                       .on_refusal = take_refusal,
                                       .user = &writer};
    struct lb_ctx *ctx = must(lb_ctx_new(take_edit_diag, &writer));
    struct lb_rules *rules = must(lb_rules_new(ctx));

    /* The module's own warnings were shown when it was read. This one needs a new bound. */
    lb_ctx_set_warning(ctx, "no-all");
    lb_ctx_set_warning(ctx, "callees");
    /* A kernel that is not being tuned must not stop the others. */
    lb_rules_set_flags(rules, LB_IN_BUILD);
    add_rules(variant, rules);
    const enum lb_status status = lb_process(rules, &input, &output, &options, NULL);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    lseek(fd, 0, SEEK_SET);
    module->has_warned |= writer.has_warned;
    if (status == LB_ERR_MEMORY)
        out_of_memory();
    if (status != LB_OK && status != LB_ERR_FINDING) {
        report(&tuner->reporter, LB_ERROR, "io", module->file, "cannot write a variant: %s",
               writer.error);
        return VARIANT_FAILED;
    }
    if (writer.has_refused)
        return VARIANT_THINNED;
    return status == LB_OK ? VARIANT_WRITTEN : VARIANT_REFUSED;
}

/* ---- Reading the machine code ---- */

struct reader {
    struct tuner *tuner;
    const struct variant *variant;
    size_t old_neighbours; /* that an earlier run has measured */
};

static void take_neighbour(struct tuner *tuner, struct module *module, struct lb_kernel *compiled)
{
    const char *symbol = lb_kernel_symbol(compiled);
    const size_t known = lbi_table_get(&module->neighbour_by_symbol, slice_of(symbol));
    struct lb_figures figures = {.size = sizeof figures};

    if (lb_kernel_figures(compiled, LB_BEFORE, &figures) != LB_OK)
        return;
    if (known != NO_INDEX) {
        BUF_ITEMS(module->neighbours, struct neighbour)[known].now = figures;
        return;
    }
    const struct neighbour added = {tuner_keep(tuner, symbol),
                                    tuner_keep(tuner, lb_kernel_name(compiled)), figures, figures};
    lbi_table_put(&module->neighbour_by_symbol, slice_of(added.symbol),
                  BUF_COUNT(module->neighbours, struct neighbour));
    lbi_buf_append(&module->neighbours, &added, sizeof added);
}

static void take_compiled(void *user, struct lb_kernel *compiled)
{
    const struct reader *reader = user;
    struct module *module = reader->variant->module;
    struct candidate *candidate =
        variant_find(reader->variant, slice_of(lb_kernel_symbol(compiled)));
    struct lb_record record = {.size = sizeof record};

    if (module->shares_callees)
        take_neighbour(reader->tuner, module, compiled);
    if (candidate && lb_kernel_record(compiled, LB_BEFORE, &record) == LB_OK)
        memcpy(candidate->measured.record.figures, record.figures, sizeof record.figures);
}

static void raise_to(uint32_t *registers, uint32_t least)
{
    *registers = (uint32_t)larger(*registers, least);
}

/* In unlinked code a kernel's count leaves out even the callees of its own module. */
static void take_compiled_link(void *user, const struct lb_link *link)
{
    const struct reader *reader = user;
    const struct module *module = reader->variant->module;
    struct candidate *candidate = variant_find(reader->variant, slice_of(link->symbol));
    const size_t index = lbi_table_get(&module->neighbour_by_symbol, slice_of(link->symbol));

    if (candidate)
        raise_to(&candidate->measured.record.figures[LB_FIELD_REGISTERS], link->all_registers);
    if (index == NO_INDEX)
        return;
    struct neighbour *neighbour = &BUF_ITEMS(module->neighbours, struct neighbour)[index];
    raise_to(&neighbour->now.registers, link->all_registers);
    if (index >= reader->old_neighbours)
        neighbour->before = neighbour->now;
}

bool variant_measure(struct tuner *tuner, const struct variant *variant, struct slice log,
                     struct slice object)
{
    const struct module *module = variant->module;
    struct reader reader = {tuner, variant, BUF_COUNT(module->neighbours, struct neighbour)};
    const struct lb_input input = {
        .size = sizeof input, .data = object.data, .length = object.length};
    const struct lb_options options = {.size = sizeof options,
                                       .flags = LB_FOR_TUNING,
                                       .on_kernel = take_compiled,
                                       .user = &reader};
    struct lb_rules *no_rules = must(lb_rules_new(tuner->quiet));
    struct measurement blank = {.record = {.size = sizeof blank.record}};

    lb_record_clear(&blank.record);
    blank.record.arch = module->gpu.name;
    blank.record.vendor = module->gpu.vendor;
    FOR_EACH_ITEM (struct candidate *const, candidate, variant->candidates)
        (*candidate)->measured = blank;
    /* Code that cannot launch is a result like any other, and what cannot be read has no figures.
     */
    lb_process(no_rules, &input, NULL, &options, NULL);
    module->back_end->finish_measuring(variant, log);
    lb_rules_list_links(no_rules, take_compiled_link, &reader);
    lb_rules_free(no_rules);
    FOR_EACH_ITEM (struct candidate *const, candidate, variant->candidates) {
        if (figure(*candidate, LB_FIELD_REGISTERS) == LB_NOT_RECORDED) {
            report(&tuner->reporter, LB_ERROR, "tool", module->file,
                   "%s gave no register count for '%.200s'; is it really %s?", module->compiler,
                   kernel_title((*candidate)->kernel), module->back_end->compiler);
            return false;
        }
        (*candidate)->state = MEASURED;
    }
    return true;
}
