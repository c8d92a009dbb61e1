/* Ranks what IR, rules and options ask of one kernel, and drops what does not apply to it. */
#include "policy/decision.h"

static struct wish wish_from(const struct request *request, enum origin origin, const char *file)
{
    return (struct wish){request->verb,
                         request->value,
                         origin,
                         {.file = file, .line = request->line, .column = request->column}};
}

static void take_from_ir(struct decision *decision, enum lb_key key, struct wish wish)
{
    struct wish *held = &decision->ir[key];

    if (wish.verb == VERB_NONE)
        return;
    if (held->verb == VERB_SET && key_is_maximum(key) &&
        lbi_bound_product(held->value) <= lbi_bound_product(wish.value))
        return;
    if (held->verb == VERB_SET && key_is_maximum(lbi_key_partner(key)) &&
        !bound_equal(held->value, wish.value)) {
        decision_error(decision, DIAG_CONFLICT, decision->kernel->place,
                       "the IR files give '%s' two values of %s", kernel_label(decision->kernel),
                       lb_key_name(key));
        lbi_diag_note(decision->ctx, held->place, "%s is stated here", BOUND_TEXT(held->value));
        lbi_diag_note(decision->ctx, wish.place, "%s is stated here", BOUND_TEXT(wish.value));
        lbi_diag_end(decision->ctx);
    }
    *held = wish;
}

static void narrow_box(struct wish *held, struct wish box)
{
    for (size_t axis = 0; axis < 3 && held->verb == VERB_SET; axis++)
        box.value.dim[axis] = (uint32_t)smaller(box.value.dim[axis], held->value.dim[axis]);
    if (box.verb == VERB_SET)
        *held = box;
}

static void gather_ir(struct decision *decision)
{
    const struct lb_rules *rules = decision->run->rules;

    for (size_t i = 0; i < BUF_COUNT(rules->ir_sources, struct ir_source); i++) {
        const struct ir_source *source = &BUF_ITEMS(rules->ir_sources, struct ir_source)[i];
        const size_t index =
            lbi_table_get(&source->by_symbol, buf_slice(&decision->kernel->names->symbol));
        if (index == NO_INDEX)
            continue;
        decision->run->ir_shared[i] = true;
        const struct ir_kernel *stated = &BUF_ITEMS(source->kernels, struct ir_kernel)[index];
        narrow_box(&decision->ir_box, wish_from(&stated->box, FROM_IR, source->file));
        FOR_EACH_KEY (key)
            if (decision->kernel->selected)
                take_from_ir(decision, key, wish_from(&stated->bounds[key], FROM_IR, source->file));
    }
}

/* Lowers a wish to the kernel's format, which may have no place for it. */
static struct wish lowered(const struct lb_kernel *kernel, enum lb_key key, struct wish wish)
{
    const struct wish nothing = {0};

    if (wish.verb == VERB_NONE || !kernel_key(kernel, key))
        return nothing;
    if (kernel_vendor(kernel) == LB_AMD && key == LB_MAX_THREADS) {
        wish.value = bound_count(lbi_bound_product(wish.value));
        return wish.verb == VERB_SET ? wish : nothing;
    }
    /* A cubin records neither of these, only the register cap that they led to. */
    if (kernel->module->format == FORMAT_CUBIN &&
        (key == LB_MIN_BLOCKS ||
         (key == LB_MAX_REGISTERS && kernel->register_cap <= wish.value.dim[0])))
        return nothing;
    return wish;
}

static bool counts_as_bound(const struct lb_kernel *kernel, enum lb_key key, struct bound value)
{
    const bool is_flat_limit = kernel_vendor(kernel) == LB_AMD && key == LB_MAX_THREADS;
    return lbi_bound_product(value) > 0 &&
           !(is_flat_limit && lbi_bound_product(value) >= MAX_BLOCK_THREADS);
}

/* Judged after the run's strips: otherwise a second run would set what the first did not. */
static bool keeps_own(const struct decision *decision, enum lb_key key)
{
    const struct lb_kernel *kernel = decision->kernel;
    const bool unknown = kernel->declared[key].last.form == FORM_UNKNOWN && key != LB_MAX_THREADS;

    return decision->wishes[key].verb != VERB_STRIP &&
           (unknown || counts_as_bound(kernel, key, kernel_before(kernel, key)) ||
            counts_as_bound(kernel, key, decision->ir[key].value));
}

static bool has_own_of_kind(const struct decision *decision, enum lb_key key)
{
    const bool partner_counts =
        kernel_vendor(decision->kernel) == LB_NVIDIA || key != LB_REQUIRED_THREADS;
    return keeps_own(decision, key) ||
           (partner_counts && keeps_own(decision, lbi_key_partner(key)));
}

static struct wish wish_of_rule(const struct decision *decision, const struct rule *rule,
                                enum lb_key key)
{
    if (!rule)
        return (struct wish){0};
    return lowered(decision->kernel, key,
                   wish_from(&rule->requests[key], FROM_RULE, rule->place.file));
}

static void add_defaults(struct decision *decision, const struct rule *const rules[KEY_COUNT])
{
    bool taken[KEY_COUNT];

    /* Strips first, since they decide what the kernel keeps. */
    FOR_EACH_KEY (key) {
        const struct wish wish = wish_of_rule(decision, rules[key], key);
        if (wish.verb == VERB_STRIP && decision->wishes[key].verb == VERB_NONE &&
            decision->ir[key].verb == VERB_NONE)
            decision->wishes[key] = wish;
    }
    FOR_EACH_KEY (key)
        taken[key] = decision->wishes[key].verb != VERB_NONE ||
                     decision->wishes[lbi_key_partner(key)].verb == VERB_SET;
    FOR_EACH_KEY (key) {
        const struct wish wish = wish_of_rule(decision, rules[key], key);
        if (wish.verb == VERB_SET && !taken[key] && !has_own_of_kind(decision, key))
            decision->wishes[key] = wish;
    }
}

void lbi_wishes_gather(struct decision *decision)
{
    struct lb_kernel *kernel = decision->kernel;
    struct run *run = decision->run;
    struct matches matches;

    gather_ir(decision);
    if (!kernel->selected)
        return;
    run->rules->saw_nvidia |= kernel_vendor(kernel) == LB_NVIDIA;
    run->rules->saw_amd |= kernel_vendor(kernel) == LB_AMD;
    lbi_rules_match(run->rules, kernel->names, kernel->module->arch, &run->scratch, &matches);
    FOR_EACH_KEY (key) {
        const struct wish option =
            lowered(kernel, key, wish_from(&run->rules->options[key], FROM_OPTION, NULL));
        decision->ir[key] = lowered(kernel, key, decision->ir[key]);
        decision->wishes[key] =
            option.verb != VERB_NONE ? option : wish_of_rule(decision, matches.by_key[0][key], key);
    }
    add_defaults(decision, matches.by_key[1]);
    FOR_EACH_KEY (key) {
        struct wish *wish = &decision->wishes[key];
        if (wish->verb == VERB_NONE ||
            (wish->verb == VERB_SET && decision_has_flag(decision, LB_IF_UNSET) &&
             has_own_of_kind(decision, key)))
            *wish = decision->ir[key];
    }
}
