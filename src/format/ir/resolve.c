/* Gives each kernel one value per key, from its own statements and those of all that it calls.
 *
 * A kernel only needs the extremes of what reaches it: the tightest maximum, and the least
 * and greatest required size, which differ exactly when there is a conflict. So statements
 * are taken in order, and each floods the callers that none has reached yet. That visits
 * every call once per extreme, through recursion too. */
#include "format/ir/read.h"

#include <stdlib.h>

#include "rules/match.h"

/* The extremes, by number: the least and the greatest value of each key, the narrowest limit on
 * each of x, y and z, the highest minimum of threads, and any statement that the grid counts
 * clusters. */
enum {
    LEAST = 0,
    GREATEST = LEAST + KEY_COUNT,
    NARROWEST = GREATEST + KEY_COUNT,
    HIGHEST_MINIMUM = NARROWEST + 3,
    BLOCKS_ARE_CLUSTERS,
    EXTREME_COUNT
};

struct ranked {
    uint64_t rank[2];
    size_t statement;
};

struct resolver {
    struct ir_module *module;
    const struct ir_statement *statements;
    size_t function_count;
    size_t *first_caller, *callers; /* of f: callers[first_caller[f]] up to first_caller[f + 1] */
    size_t *stack;
    bool *flooded;
    const struct ir_statement **reached[EXTREME_COUNT]; /* by function; NULL if nothing states it */
    struct buf order;
    struct table reported;
};

static bool index_callers(struct resolver *resolver)
{
    struct ir_module *module = resolver->module;
    const struct ir_call *calls = BUF_ITEMS(module->calls, struct ir_call);
    const size_t count = BUF_COUNT(module->calls, struct ir_call);

    resolver->first_caller =
        lbi_ctx_allocate(module->ctx, resolver->function_count + 1, sizeof(size_t));
    resolver->callers = lbi_ctx_allocate(module->ctx, count, sizeof(size_t));
    resolver->stack = lbi_ctx_allocate(module->ctx, resolver->function_count, sizeof(size_t));
    resolver->flooded = lbi_ctx_allocate(module->ctx, resolver->function_count, sizeof(bool));
    if (!resolver->first_caller || !resolver->callers || !resolver->stack || !resolver->flooded)
        return false;
    for (size_t i = 0; i < count; i++)
        resolver->first_caller[calls[i].callee]++;
    for (size_t i = 0; i < resolver->function_count; i++)
        resolver->first_caller[i + 1] += resolver->first_caller[i];
    for (size_t i = 0; i < count; i++)
        resolver->callers[--resolver->first_caller[calls[i].callee]] = calls[i].caller;
    return true;
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;

    for (size_t part = 0; part < COUNT_OF(a->rank); part++)
        if (a->rank[part] != b->rank[part])
            return compare_numbers(a->rank[part], b->rank[part]);
    return compare_numbers(a->statement, b->statement);
}

static bool is_axis(size_t extreme)
{
    return extreme >= NARROWEST && extreme < NARROWEST + 3;
}

static bool competes_for(const struct setting *setting, size_t extreme)
{
    switch (setting->aspect) {
    case ASPECT_VALUE:
        return extreme == LEAST + setting->key || extreme == GREATEST + setting->key;
    case ASPECT_EACH_DIMENSION:
        return is_axis(extreme);
    case ASPECT_LEAST:
        return extreme == HIGHEST_MINIMUM;
    case ASPECT_BLOCKS_ARE_CLUSTERS:
        return extreme == BLOCKS_ARE_CLUSTERS;
    }
    return false;
}

/* The most extreme statement gets the lowest rank. Sizes of one product are told apart by shape. */
static struct ranked rank_for(const struct setting *setting, size_t statement, size_t extreme)
{
    const struct bound value = setting->value;
    const uint64_t product = lbi_bound_product(value);
    const uint64_t shape = (uint64_t)value.dim[0] << 32 | value.dim[1];

    if (is_axis(extreme))
        return (struct ranked){{value.dim[extreme - NARROWEST], 0}, statement};
    if (extreme == LEAST + setting->key)
        return (struct ranked){{product, shape}, statement};
    return (struct ranked){{UINT64_MAX - product, UINT64_MAX - shape}, statement};
}

static void flood(struct resolver *resolver, const struct ir_statement *statement,
                  const struct ir_statement **reached)
{
    size_t depth = 0;

    if (!reached[statement->function])
        reached[statement->function] = statement;
    if (!(statement->form->traits & IR_REACHES_CALLERS) || resolver->flooded[statement->function])
        return;
    resolver->flooded[statement->function] = true;
    resolver->stack[depth++] = statement->function;
    while (depth > 0) {
        const size_t function = resolver->stack[--depth];
        if (!reached[function])
            reached[function] = statement;
        for (size_t i = resolver->first_caller[function]; i < resolver->first_caller[function + 1];
             i++) {
            const size_t caller = resolver->callers[i];
            if (!resolver->flooded[caller])
                resolver->stack[depth++] = caller;
            resolver->flooded[caller] = true;
        }
    }
}

static bool spread(struct resolver *resolver, size_t extreme)
{
    resolver->order.length = 0;
    for (size_t i = 0; i < BUF_COUNT(resolver->module->statements, struct ir_statement); i++) {
        const struct setting *setting = &resolver->statements[i].setting;
        if (!competes_for(setting, extreme))
            continue;
        const struct ranked ranked = rank_for(setting, i, extreme);
        if (!lbi_buf_append(&resolver->order, &ranked, sizeof ranked))
            return false;
    }
    const size_t count = BUF_COUNT(resolver->order, struct ranked);
    if (count == 0)
        return true;
    const struct ir_statement **reached = (const struct ir_statement **)lbi_ctx_allocate(
        resolver->module->ctx, resolver->function_count, sizeof *reached);
    resolver->reached[extreme] = reached;
    if (!reached)
        return false;
    lbi_buf_sort(&resolver->order, sizeof(struct ranked), compare_ranked);
    memset(resolver->flooded, 0, resolver->function_count * sizeof(bool));
    const struct ranked *order = BUF_ITEMS(resolver->order, struct ranked);
    const bool is_hint = extreme < GREATEST && lbi_key((enum lb_key)extreme)->role == ROLE_HINT;
    /* Hints cannot conflict: a function's own comes first. */
    for (size_t i = 0; i < count && is_hint; i++)
        reached[resolver->statements[order[i].statement].function] =
            &resolver->statements[order[i].statement];
    for (size_t i = 0; i < count; i++)
        flood(resolver, &resolver->statements[order[i].statement], reached);
    return true;
}

static const struct ir_statement *extreme_of(const struct resolver *resolver, size_t function,
                                             size_t extreme)
{
    return resolver->reached[extreme] ? resolver->reached[extreme][function] : NULL;
}

/* The first two statements that cannot both hold. */
static bool find_conflict(const struct resolver *resolver, size_t function,
                          const struct ir_statement *pair[2])
{
    FOR_EACH_KEY (key) {
        pair[0] = extreme_of(resolver, function, LEAST + key);
        pair[1] = extreme_of(resolver, function, GREATEST + key);
        if (pair[0] && pair[1] && lbi_key(key)->role != ROLE_MAXIMUM &&
            lbi_key(key)->role != ROLE_HINT &&
            !bound_equal(pair[0]->setting.value, pair[1]->setting.value))
            return true;
    }
    FOR_EACH_KEY (key) {
        pair[0] = extreme_of(resolver, function, LEAST + lbi_key(key)->partner);
        pair[1] = extreme_of(resolver, function, LEAST + key);
        if (pair[0] && pair[1] && lbi_key(key)->role == ROLE_MAXIMUM &&
            lbi_bound_product(pair[0]->setting.value) > lbi_bound_product(pair[1]->setting.value))
            return true;
    }
    for (size_t axis = 0; axis < 3; axis++) {
        pair[0] = extreme_of(resolver, function, LEAST + LB_REQUIRED_THREADS);
        pair[1] = extreme_of(resolver, function, NARROWEST + axis);
        if (pair[0] && pair[1] &&
            pair[0]->setting.value.dim[axis] > pair[1]->setting.value.dim[axis])
            return true;
    }
    return false;
}

static void report_conflict(struct resolver *resolver, const struct ir_function *kernel,
                            struct names *names, const struct ir_statement *pair[2])
{
    struct ir_module *module = resolver->module;
    const uint64_t places[] = {pair[0]->setting.place.line, pair[0]->setting.place.column,
                               pair[1]->setting.place.line, pair[1]->setting.place.column};
    const struct slice identity = slice_make(places, sizeof places);

    if (lbi_table_get(&resolver->reported, identity) != NO_INDEX)
        return;
    const char *copy = lbi_arena_copy(&module->strings, identity);
    if (!copy || !lbi_table_put(&resolver->reported, slice_make(copy, identity.length), 0))
        return;
    lbi_diag_begin(
        module->ctx, AS_ERROR, DIAG_CONFLICT, at_line(module->file, kernel->line, kernel->column),
        "'%s' cannot have both %s %s and %s %s", lbi_names_label(names),
        lb_key_name(pair[0]->setting.key), VALUE_TEXT(pair[0]->setting.key, pair[0]->setting.value),
        lb_key_name(pair[1]->setting.key),
        VALUE_TEXT(pair[1]->setting.key, pair[1]->setting.value));
    for (size_t i = 0; i < 2; i++) {
        lbi_names_set(names, ir_function_at(module, pair[i]->function)->name);
        lbi_diag_note(module->ctx, pair[i]->setting.place, "%s is stated here, on '%s'",
                      VALUE_TEXT(pair[i]->setting.key, pair[i]->setting.value),
                      lbi_names_label(names));
    }
    lbi_diag_end(module->ctx);
}

static struct setting setting_of(const struct ir_statement *statement)
{
    return statement ? statement->setting : setting_none();
}

/* The least limit on each dimension, if the function has any. */
static struct setting narrowest_of(const struct resolver *resolver, size_t function)
{
    struct setting narrowest = setting_of(extreme_of(resolver, function, NARROWEST));

    for (size_t axis = 1; axis < 3; axis++)
        narrowest.value.dim[axis] =
            setting_of(extreme_of(resolver, function, NARROWEST + axis)).value.dim[axis];
    return narrowest;
}

static void add_setting(const struct resolver *resolver, struct setting setting,
                        struct ir_kernel *kernel)
{
    if (setting.verb == VERB_NONE)
        return;
    if (lbi_buf_append(&resolver->module->settings, &setting, sizeof setting))
        kernel->settings.count++;
}

static void choose_bounds(const struct resolver *resolver, size_t function,
                          struct ir_kernel *kernel)
{
    const struct setting narrowest = narrowest_of(resolver, function);

    kernel->settings.first = BUF_COUNT(resolver->module->settings, struct setting);
    add_setting(resolver, narrowest, kernel);
    add_setting(resolver, setting_of(extreme_of(resolver, function, HIGHEST_MINIMUM)), kernel);
    add_setting(resolver, setting_of(extreme_of(resolver, function, BLOCKS_ARE_CLUSTERS)), kernel);
    FOR_EACH_KEY (key) {
        struct setting least = setting_of(extreme_of(resolver, function, LEAST + key));
        /* Limits on the dimensions also limit their product. */
        if (narrowest.verb == VERB_SET && narrowest.key == key &&
            (least.verb == VERB_NONE ||
             lbi_bound_product(narrowest.value) < lbi_bound_product(least.value)))
            least = setting_make(key, narrowest.value, SOURCE_IR, narrowest.place);
        add_setting(resolver, least, kernel);
    }
}

bool lbi_ir_resolve(struct ir_module *module, const struct lb_rules *rules)
{
    struct resolver resolver = {.module = module,
                                .statements = BUF_ITEMS(module->statements, struct ir_statement),
                                .function_count = BUF_COUNT(module->functions, struct ir_function),
                                .order = buf_new(module->ctx),
                                .reported = {.ctx = module->ctx}};
    struct names names = lbi_names_new(module->ctx);

    bool ok = index_callers(&resolver);
    for (size_t extreme = 0; ok && extreme < EXTREME_COUNT; extreme++)
        ok = spread(&resolver, extreme);
    for (size_t i = 0; ok && i < resolver.function_count; i++) {
        struct ir_function *function = ir_function_at(module, i);
        const struct ir_statement *pair[2];
        struct ir_kernel kernel = {0};
        if (!ir_is_defined_kernel(function))
            continue;
        function->kernel = BUF_COUNT(module->kernels, struct ir_kernel);
        kernel.has_conflict = find_conflict(&resolver, i, pair);
        if (!kernel.has_conflict)
            choose_bounds(&resolver, i, &kernel);
        else if (rules && lbi_names_set(&names, function->name) && lbi_rules_select(rules, &names))
            report_conflict(&resolver, function, &names, pair);
        ok = lbi_buf_append(&module->kernels, &kernel, sizeof kernel);
    }
    for (size_t extreme = 0; extreme < EXTREME_COUNT; extreme++)
        free((void *)resolver.reached[extreme]);
    free(resolver.first_caller);
    free(resolver.callers);
    free(resolver.stack);
    free(resolver.flooded);
    lbi_buf_free(&resolver.order);
    lbi_table_free(&resolver.reported);
    lbi_names_free(&names);
    return ctx_can_go_on(module->ctx);
}
