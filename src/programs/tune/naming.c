/* A rule must name its kernel so that it reaches no other, and holds in another checkout. Each name
 * that it could have becomes a rule that asks for nothing, and the library says which of those
 * reach each kernel of the inputs, be it tuned or not. */
#include "programs/tune/saving.h"

/* What one name reaches. */
struct reached {
    struct namesakes *namesakes;
    enum name_form form;
    size_t sources; /* its own kernels, tuned or not, in a form that can be tuned */
    bool has_other_kernel;
};

struct namer {
    struct tuner *tuner;
    struct buf groups;
    struct table by_key; /* from a target and a signature, to their group */
    struct buf key;
    struct lb_rules *names;
    struct buf reached; /* one for each rule in `names` */
};

/* ---- Namesakes ---- */

/* NULL if there are none. It leaves their key in the namer. */
static struct namesakes *find_group(struct namer *namer, const char *target, const char *signature)
{
    namer->key.length = 0;
    lbi_buf_printf(&namer->key, "%s %s", target, signature);
    const size_t index = lbi_table_get(&namer->by_key, buf_slice(&namer->key));
    return index == NO_INDEX ? NULL : &BUF_ITEMS(namer->groups, struct namesakes)[index];
}

/* Keeps the trials that the kernel has too, under the same numbers. */
static void share_trials(struct namesakes *namesakes, const struct tuned_kernel *kernel)
{
    size_t count = 0;

    while (count < smaller(namesakes->trial_count, kernel->trial_count) &&
           have_same_rule(namesakes->first->trials[count], kernel->trials[count]))
        count++;
    namesakes->trial_count = count;
}

static void add_to_group(struct namer *namer, const struct tuned_kernel *kernel)
{
    struct tuner *tuner = namer->tuner;
    struct namesakes *known = find_group(namer, kernel->module->target, kernel->signature);
    const bool is_source = !kernel->module->is_clone;

    if (known) {
        known->count += is_source;
        known->disagree |= !have_same_rule(known->first->best, kernel->best);
        share_trials(known, kernel);
        /* The rule's mark should show the figures that it is written for. */
        if (known->first->follows_twin && !kernel->follows_twin)
            known->first = kernel;
        return;
    }
    struct lb_name *name = must(lb_name_read(kernel->symbol));
    const struct namesakes added = {.first = kernel,
                                    .count = is_source,
                                    .trial_count = kernel->trial_count,
                                    .names = {[FORM_SIGNATURE] = tuner_keep(tuner, name->pattern),
                                              [FORM_SYMBOL] = kernel->symbol,
                                              [FORM_BARE] = tuner_keep(tuner, name->name_pattern)}};
    lbi_table_put(&namer->by_key, slice_of(tuner_keep(tuner, lbi_buf_string(&namer->key))),
                  BUF_COUNT(namer->groups, struct namesakes));
    lbi_buf_append(&namer->groups, &added, sizeof added);
    lb_free(name);
}

/* ---- Names ---- */

static bool can_be_written(const struct namesakes *namesakes, enum name_form form)
{
    const char *name = namesakes->names[form];

    if (name[0] == '\0' || !rules_can_hold(name))
        return false;
    /* A C kernel's signature is its bare name, which as a pattern also selects C++ kernels. */
    if (form == FORM_SIGNATURE)
        return !strstr(namesakes->first->symbol, namesakes->first->signature);
    return form != FORM_SYMBOL || !lb_symbol_depends_on_checkout(name);
}

/* Fails for a name or a target that no rule can have. */
static bool add_name(struct namer *namer, struct namesakes *namesakes, enum name_form form)
{
    const struct reached reached = {.namesakes = namesakes, .form = form};
    const struct lb_rule rule = {.size = sizeof rule,
                                 .pattern = form == FORM_SYMBOL ? NULL : namesakes->names[form],
                                 .symbol = form == FORM_SYMBOL ? namesakes->names[form] : NULL,
                                 .arch = namesakes->first->module->target};

    lbi_buf_append(&namer->reached, &reached, sizeof reached);
    return lb_rules_add(namer->names, &rule) == LB_OK;
}

/* As sm_90a is for sm_90. */
static bool is_for_target_with_suffix(const struct version *version, const char *target)
{
    return version->gpu.suffix != 0 && strlen(version->arch) == strlen(target) + 1 &&
           slice_starts(slice_of(version->arch), target);
}

/* The code that a build made of this very kernel would have the registers that were measured. */
static bool may_be_another_kernel(const struct version *code, const struct tuned_kernel *kernel)
{
    return code->is_compiled && code->lacks_source && kernel->reach.may_be_local &&
           strcmp(code->gpu.name, kernel->module->gpu.name) == 0 &&
           code->registers != figure(&kernel->original, LB_FIELD_REGISTERS);
}

static void note_reach(struct namer *namer, struct reached *reached, const struct version *version)
{
    struct namesakes *namesakes = reached->namesakes;
    const struct tuned_kernel *first = namesakes->first;

    if (strcmp(version->signature, first->signature) != 0) {
        reached->has_other_kernel = true;
    } else if (is_for_target_with_suffix(version, first->module->target)) {
        const struct namesakes *other = find_group(namer, version->arch, first->signature);
        if (!other || other->disagree || !have_same_rule(first->best, other->first->best))
            namesakes->has_unlike_version = true;
        namesakes->trial_count = smaller(namesakes->trial_count, other ? other->trial_count : 0);
        if (other)
            share_trials(namesakes, other->first);
    } else if (version->is_source && strcmp(version->arch, first->module->target) == 0) {
        reached->sources += !version->is_copy;
    } else if (may_be_another_kernel(version, first)) {
        namesakes->has_unlike_code = true;
    }
}

/* If the library refuses one name, it takes no others, and no name is exact. */
static void find_exact_names(struct namer *namer)
{
    struct buf numbers = new_buf();

    FOR_EACH_ITEM (struct namesakes, namesakes, namer->groups)
        for (enum name_form form = FORM_SIGNATURE; form < FORM_COUNT; form++)
            if (can_be_written(namesakes, form) && !add_name(namer, namesakes, form))
                return;
    if (!namer->reached.data)
        return;
    FOR_EACH_ITEM (const struct version, version, namer->tuner->versions) {
        numbers.length = 0;
        rules_find_numbers(namer->names, version->symbol, version->target, &numbers);
        FOR_EACH_ITEM (const size_t, number, numbers)
            note_reach(namer, &BUF_ITEMS(namer->reached, struct reached)[*number], version);
    }
    FOR_EACH_ITEM (const struct reached, reached, namer->reached)
        reached->namesakes->is_exact[reached->form] =
            !reached->has_other_kernel && reached->sources == reached->namesakes->count;
    lbi_buf_free(&numbers);
}

struct buf naming_group_kernels(struct tuner *tuner)
{
    struct namer namer = {.tuner = tuner,
                          .groups = new_buf(),
                          .by_key = {.ctx = program_memory()},
                          .key = new_buf(),
                          .names = must(lb_rules_new(tuner->quiet)),
                          .reached = new_buf()};

    FOR_EACH_ITEM (struct tuned_kernel *const, kernel, tuner->by_time)
        add_to_group(&namer, *kernel);
    find_exact_names(&namer);
    lb_rules_free(namer.names);
    lbi_table_free(&namer.by_key);
    lbi_buf_free(&namer.key);
    lbi_buf_free(&namer.reached);
    return namer.groups;
}
