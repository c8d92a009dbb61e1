#include "programs/tune/collect.h"

#include "programs/tune/options.h"
#include "programs/tune/rules_file.h"
#include "programs/tune/versions.h"
#include "programs/tune/whole_file.h"

struct collector {
    struct tuner *tuner;
    struct lb_member member; /* the one that is being read, if `in_container` */
    bool in_container;
    bool has_module;        /* one has been added for what is being read */
    bool is_for_other_gpu;  /* the member cannot be compiled for --arch */
    size_t other_gpu_count; /* of kernels in such members */
    bool has_error, has_unknown_format;
    struct buf compiled; /* of struct compiled_kernel */
};

/* Empty when out of memory, which put_in_order notices before any such text is used. */
static const char *copy_string(struct tuner *tuner, struct slice text)
{
    const char *copy = lbi_arena_copy(&tuner->strings, text);
    return copy ? copy : "";
}

/* ---- Reading the input ---- */

/* Faults of the machine code that lies beside the source are what tuning is meant to cure. */
static void take_diag(void *user, const struct lb_diag *diag)
{
    struct collector *collector = user;

    if (strcmp(diag->id, "cannot-launch") == 0 || strcmp(diag->id, "over-budget") == 0)
        return;
    if (collector->in_container && diag->severity == LB_ERROR &&
        strcmp(diag->id, "arch-mismatch") == 0) {
        collector->is_for_other_gpu = true;
        return;
    }
    /* The first variant that meets it says so. */
    if (strcmp(diag->id, "callees") == 0)
        return;
    if (diag->severity == LB_ERROR)
        collector->has_error = true;
    if (strcmp(diag->id, "wrong-format") == 0 && !diag->remedy)
        collector->has_unknown_format = true;
    report_diag(collector->tuner->reporter, diag);
}

static void take_member(void *user, const struct lb_member *member)
{
    struct collector *collector = user;

    collector->member = *member;
    collector->in_container = true;
    collector->has_module = false;
    collector->is_for_other_gpu = false;
}

static bool add_module(struct collector *collector, const struct lb_kernel *first)
{
    struct tuner *tuner = collector->tuner;
    const struct lb_member *member = &collector->member;
    struct module module = {.text = buf_new(tuner->memory),
                            .stored_options = "",
                            .target = copy_string(tuner, slice_of(lb_kernel_arch(first))),
                            .by_symbol = {.ctx = tuner->memory},
                            .neighbours = buf_new(tuner->memory),
                            .neighbour_by_symbol = {.ctx = tuner->memory},
                            .graph = call_graph_new(tuner->memory),
                            .options = buf_new(tuner->memory)};

    if (!lbi_buf_reserve(&tuner->modules, sizeof module))
        return false;
    if (collector->in_container) {
        struct slice text = slice_make(member->bytes.data, member->bytes.length);
        while (text.length > 0 && text.data[text.length - 1] == '\0')
            text.length--;
        lbi_buf_append_slice(&module.text, text);
        module.member = copy_string(tuner, slice_of(lb_kernel_location(first)->member));
        module.stored_options =
            copy_string(tuner, slice_make(member->options.data, member->options.length));
    }
    return lbi_buf_append(&tuner->modules, &module, sizeof module);
}

/* The key's first number, or 0. */
static uint32_t count_of(const struct lb_kernel *kernel, enum lb_key key)
{
    uint32_t value[3];
    return lb_kernel_bound(kernel, LB_AFTER, key, value) == LB_PRESENT ? value[0] : 0;
}

static uint32_t threads_of(const struct lb_kernel *kernel, enum lb_key key)
{
    uint32_t size[3];
    uint64_t threads = 1;

    if (lb_kernel_bound(kernel, LB_AFTER, key, size) != LB_PRESENT)
        return 0;
    for (size_t i = 0; i < COUNT_OF(size); i++)
        threads = smaller(threads * size[i], MOST_BLOCK_THREADS);
    return (uint32_t)threads;
}

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a + smaller(b, UINT64_MAX - a);
}

static void read_launches(const struct lb_kernel *kernel, struct tuned_kernel *tuned)
{
    struct lb_launch launch = {.size = sizeof launch};

    for (size_t i = 0; lb_kernel_launch(kernel, i, &launch) == LB_OK; i++) {
        tuned->ns = add_saturating(tuned->ns, launch.ns);
        tuned->launch_count = add_saturating(tuned->launch_count, launch.count);
        if (launch.threads == 0)
            tuned->has_unknown_launch = true;
        else
            lbi_buf_append(&tuned->stated, &launch, sizeof launch);
    }
}

static uint32_t limit_of(const struct lb_kernel *kernel, enum lb_budget_kind kind,
                         uint32_t otherwise)
{
    uint32_t limit = 0;
    return lb_kernel_budget(kernel, kind, &limit) == LB_OK ? limit : otherwise;
}

/* A rule that yields to the kernel's own bound yields to the tuner's too. */
static bool is_settled(const struct lb_kernel *kernel, enum lb_key key)
{
    struct lb_request request = {.size = sizeof request};
    return lb_kernel_request(kernel, key, &request) == LB_OK && !request.if_unset;
}

/* Takes the bounds as the policy made them, so that one which it clamped or set aside stays so. */
static void read_given_settings(const struct lb_kernel *kernel, struct tuned_kernel *tuned)
{
    for (enum lb_key key = 0; lb_key_name(key) && tuned->given_count < MOST_GIVEN_SETTINGS; key++) {
        struct lb_request request = {.size = sizeof request};
        struct lb_setting after = {.key = key};
        uint32_t before[3];

        lb_kernel_bound(kernel, LB_BEFORE, key, before);
        after.strip = lb_kernel_bound(kernel, LB_AFTER, key, after.value) == LB_ABSENT;
        if (lb_kernel_request(kernel, key, &request) == LB_OK &&
            memcmp(before, after.value, sizeof before) != 0)
            tuned->given[tuned->given_count++] = after;
    }
}

static void read_rules_for(const struct tuner *tuner, const struct lb_kernel *kernel,
                           struct tuned_kernel *tuned)
{
    read_launches(kernel, tuned);
    read_given_settings(kernel, tuned);
    tuned->keeps_threads =
        is_settled(kernel, LB_MAX_THREADS) || is_settled(kernel, LB_REQUIRED_THREADS);
    tuned->keeps_budget = is_settled(kernel, tuner->back_end->budget_key) ||
                          (tuned->has_register_cap && is_settled(kernel, LB_MAX_REGISTERS));
    tuned->limits.max_spills = limit_of(kernel, LB_MAX_SPILLS, UINT32_MAX);
    tuned->limits.max_stack_bytes = limit_of(kernel, LB_MAX_STACK_BYTES, UINT32_MAX);
    tuned->limits.min_occupancy = limit_of(kernel, LB_MIN_OCCUPANCY, 0);
}

static struct module *last_module(const struct tuner *tuner)
{
    struct module *modules = BUF_ITEMS(tuner->modules, struct module);

    return &modules[BUF_COUNT(tuner->modules, struct module) - 1];
}

static void add_kernel(struct tuner *tuner, struct lb_kernel *kernel)
{
    uint32_t waves[3];
    const uint32_t required = threads_of(kernel, LB_REQUIRED_THREADS);
    const uint32_t maximum = threads_of(kernel, LB_MAX_THREADS);
    struct tuned_kernel tuned = {.symbol = copy_string(tuner, slice_of(lb_kernel_symbol(kernel))),
                                 .own_threads = required,
                                 .own_budget = count_of(kernel, tuner->back_end->budget_key),
                                 .is_required = required > 0,
                                 .has_register_cap = count_of(kernel, LB_MAX_REGISTERS) > 0,
                                 .stated = buf_new(tuner->memory),
                                 .launches = buf_new(tuner->memory)};

    if (!lbi_buf_reserve(&tuner->kernels, sizeof tuned))
        return;
    tuned.name = copy_string(tuner, slice_of(lb_kernel_name(kernel)));
    tuned.signature = copy_string(tuner, slice_of(lb_kernel_signature(kernel)));
    if (required == 0 && maximum != tuner->back_end->default_threads)
        tuned.own_threads = maximum;
    if (lb_kernel_bound(kernel, LB_AFTER, LB_WAVES_PER_EU, waves) == LB_PRESENT &&
        waves[1] != LB_NO_MAXIMUM)
        tuned.own_most_waves = waves[1];
    tuned.has_authors_budget = tuned.own_budget > 0 || tuned.has_register_cap;
    read_rules_for(tuner, kernel, &tuned);
    lbi_buf_append(&tuner->kernels, &tuned, sizeof tuned);
    last_module(tuner)->kernel_count++;
}

static void add_compiled_kernel(struct collector *collector, struct lb_kernel *kernel)
{
    struct tuner *tuner = collector->tuner;
    struct lb_figures figures = {.size = sizeof figures};
    struct lb_launch launch = {.size = sizeof launch};
    struct compiled_kernel compiled = {
        .signature = copy_string(tuner, slice_of(lb_kernel_signature(kernel))),
        .arch = copy_string(tuner, slice_of(lb_kernel_arch(kernel))),
        .source = copy_string(tuner, slice_of(lb_kernel_rule_arch(kernel)))};

    if (lb_kernel_figures(kernel, LB_BEFORE, &figures) != LB_OK)
        return;
    compiled.registers = figures.registers != LB_NOT_RECORDED ? figures.registers : 0;
    compiled.spills = figures.spills != LB_NOT_RECORDED && figures.spills > 0;
    for (size_t i = 0; lb_kernel_launch(kernel, i, &launch) == LB_OK; i++)
        if (launch.threads > figures.launchable_threads)
            compiled.breaks_launch = true;
    lbi_buf_append(&collector->compiled, &compiled, sizeof compiled);
}

static void take_kernel(void *user, struct lb_kernel *kernel)
{
    struct collector *collector = user;
    struct tuner *tuner = collector->tuner;

    if (strcmp(lb_kernel_format(kernel), tuner->back_end->format) != 0) {
        add_compiled_kernel(collector, kernel);
        return;
    }
    if (collector->is_for_other_gpu) {
        collector->other_gpu_count++;
        return;
    }
    if (!collector->has_module)
        collector->has_module = add_module(collector, kernel);
    if (collector->has_module)
        add_kernel(tuner, kernel);
}

static enum exit_status build_request(struct tuner *tuner, struct lb_rules *rules)
{
    const char *arch = arguments_first(&tuner->arguments, OPTION_ARCH);

    if (!options_select_kernels(tuner, rules))
        return EXIT_TROUBLE;
    if (arch && arch[0] != '\0' && !tuner->back_end->take_arch(tuner, rules, arch))
        return EXIT_TROUBLE;
    return rules_file_read_given(tuner, rules);
}

static enum exit_status read_input(struct collector *collector, struct lb_rules *rules)
{
    struct tuner *tuner = collector->tuner;
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = tuner->back_end->vendor,
                                       .on_kernel = take_kernel,
                                       .on_member = take_member,
                                       .user = collector};
    const struct lb_input input = input_for_library(&tuner->input);
    enum lb_status status = lb_process(rules, &input, NULL, &options, NULL);

    if (collector->has_unknown_format)
        report(tuner->reporter, LB_NOTE, "wrong-format", tuner->input.name,
               "only %s can be tuned; %s", tuner->back_end->source_name,
               tuner->back_end->how_to_get_one);
    if (status == LB_ERR_FINDING && !collector->has_error)
        status = LB_OK;
    if (status == LB_OK && collector->has_module && !collector->in_container) {
        struct buf *text = &last_module(tuner)->text;
        if (!whole_file_read(tuner->reporter, tuner->input.name, tuner->input.fd, text))
            return EXIT_TROUBLE;
    }
    return exit_status_of(input_confirm(&tuner->input, status));
}

static bool find_known_launches(const struct collector *collector, struct lb_ctx *ctx)
{
    struct tuner *tuner = collector->tuner;
    struct lb_rules *exact = NULL;
    const bool ok = options_select_exact(tuner, ctx, &exact);

    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels) {
        if (kernel_has_launches(kernel))
            kernel->knows_launches = !kernel->has_unknown_launch;
        else
            kernel->knows_launches = ok && lb_rules_selects(exact, kernel->symbol);
    }
    lb_rules_free(exact);
    return ok && !collector->has_error;
}

/* ---- Putting it in order ---- */

static bool report_nothing_to_tune(const struct collector *collector)
{
    const struct tuner *tuner = collector->tuner;
    const struct back_end *back_end = tuner->back_end;

    if (tuner->modules.length > 0)
        return report_usage(
            tuner->reporter, "%s would run code that was not compiled from the %s in '%s'; %s",
            tuner->arch, back_end->source_name, tuner->input.name, back_end->how_to_get_one);
    if (collector->other_gpu_count > 0)
        return report_usage(tuner->reporter, "'%s' holds no %s that can be compiled for %s",
                            tuner->input.name, back_end->source_name, tuner->arch);
    if (collector->compiled.length > 0)
        return report_usage(tuner->reporter, "'%s' holds no %s, and only that can be tuned; %s",
                            tuner->input.name, back_end->source_name, back_end->how_to_get_one);
    return report_usage(tuner->reporter, "'%s' has no kernels", tuner->input.name);
}

static void link_kernels_to_modules(struct tuner *tuner)
{
    struct tuned_kernel *next = BUF_ITEMS(tuner->kernels, struct tuned_kernel);

    FOR_EACH_ITEM (struct module, module, tuner->modules) {
        module->kernels = next;
        for (size_t i = 0; i < module->kernel_count; i++)
            module->kernels[i].module = module;
        next += module->kernel_count;
    }
}

static void label_kernels(const struct tuner *tuner)
{
    const struct tuned_kernel *kernels = BUF_ITEMS(tuner->kernels, struct tuned_kernel);
    struct table first_by_name = {.ctx = tuner->memory};
    struct table overloaded = {.ctx = tuner->memory};

    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels) {
        const struct slice name = slice_of(kernel->name);
        const size_t first = lbi_table_get(&first_by_name, name);
        if (first == NO_INDEX)
            lbi_table_put(&first_by_name, name, (size_t)(kernel - kernels));
        else if (strcmp(kernels[first].signature, kernel->signature) != 0)
            lbi_table_put(&overloaded, name, 0);
    }
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels) {
        const bool is_overloaded = lbi_table_get(&overloaded, slice_of(kernel->name)) != NO_INDEX;
        kernel->label = is_overloaded ? kernel->signature : kernel->name;
    }
    lbi_table_free(&first_by_name);
    lbi_table_free(&overloaded);
}

static bool open_module(struct tuner *tuner, struct module *module)
{
    for (size_t i = 0; i < module->kernel_count; i++)
        lbi_table_put(&module->by_symbol, slice_of(module->kernels[i].symbol), i);
    if (!tuner->back_end->open_module(tuner, module) || !tuner_has_memory(tuner))
        return false;
    for (size_t i = 0; i < module->kernel_count; i++) {
        struct tuned_kernel *kernel = &module->kernels[i];
        const struct buf *reached = call_graph_reach(&module->graph, slice_of(kernel->symbol));
        FOR_EACH_ITEM (const size_t, index, *reached)
            if (call_graph_symbol(&module->graph, *index)->kind == SYMBOL_DYNAMIC_SHARED)
                kernel->uses_dynamic_shared = true;
        if (kernel->guesses[GUESS_CALLEES])
            report(tuner->reporter, LB_WARNING, "relocatable", tuner->input.name,
                   "the figures of '%.200s' leave out functions that it calls, which are known "
                   "only once it is linked",
                   kernel->label);
    }
    return true;
}

/* By time, then by count, then as the input has them. */
static int compare_by_time(const void *left, const void *right)
{
    const struct tuned_kernel *a = *(struct tuned_kernel *const *)left;
    const struct tuned_kernel *b = *(struct tuned_kernel *const *)right;

    if (a->ns != b->ns)
        return compare_numbers(b->ns, a->ns);
    if (a->launch_count != b->launch_count)
        return compare_numbers(b->launch_count, a->launch_count);
    if (kernel_has_launches(a) != kernel_has_launches(b))
        return kernel_has_launches(a) ? -1 : 1;
    return compare_numbers((uintptr_t)a, (uintptr_t)b);
}

static bool put_in_order(struct collector *collector)
{
    struct tuner *tuner = collector->tuner;

    if (!tuner_has_memory(tuner))
        return false;
    if (tuner->kernels.length > 0) {
        link_kernels_to_modules(tuner);
        versions_choose(tuner, &collector->compiled);
    }
    if (tuner->kernels.length == 0)
        return report_nothing_to_tune(collector);
    link_kernels_to_modules(tuner);
    label_kernels(tuner);
    FOR_EACH_ITEM (struct module, module, tuner->modules)
        if (module->kernel_count > 0 && !open_module(tuner, module))
            return false;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        lbi_buf_append(&tuner->by_time, (const void *)&kernel, sizeof(struct tuned_kernel *));
    lbi_buf_sort(&tuner->by_time, sizeof(struct tuned_kernel *), compare_by_time);
    return tuner_has_memory(tuner);
}

enum exit_status collect_kernels(struct tuner *tuner)
{
    struct collector collector = {.tuner = tuner, .compiled = buf_new(tuner->memory)};
    struct lb_ctx *ctx = lb_ctx_new(take_diag, &collector);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum exit_status status = EXIT_TROUBLE;

    if (rules)
        status = build_request(tuner, rules);
    else
        report_no_memory(tuner->reporter);
    if (status == EXIT_CLEAN)
        status = read_input(&collector, rules);
    if (status == EXIT_CLEAN && !find_known_launches(&collector, ctx))
        status = EXIT_TROUBLE;
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    if (status == EXIT_CLEAN && !put_in_order(&collector))
        status = EXIT_TROUBLE;
    lbi_buf_free(&collector.compiled);
    return status;
}
