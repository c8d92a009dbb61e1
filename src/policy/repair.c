#include "policy/repair.h"

enum repair {
    LEAVE,
    REWRITE, /* one plain declaration, or none if there is no value */
};

static struct bound_string value_text(const struct setting *declaration)
{
    if (!form_has_value(declaration->form))
        return (struct bound_string){"an unknown value"};
    return lbi_bound_format(declaration->value);
}

static void refuse_disagreement(struct analysis *analysis, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct declarations *declared = &kernel->declared[key];

    begin_refusal(analysis, DIAG_CONFLICT, declared->last.place,
                  "%s of '%s' is given twice, as %s and as %s", kernel_key(kernel, key),
                  kernel_label(kernel), value_text(&declared->other).text,
                  value_text(&declared->last).text);
    lbi_diag_note(analysis->ctx, declared->other.place,
                  "the other one is here; set or strip the key to choose");
    lbi_diag_end(analysis->ctx);
}

static void refuse_invalid(struct analysis *analysis, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const bool is_one_number = lbi_key_width(key, kernel->module->dialect) == 1;
    const bool can_be_stripped = kernel_spelling(kernel, key)->default_value == 0;

    begin_refusal(analysis, DIAG_INVALID_VALUE, kernel_place(kernel, key),
                  "%s of '%s' is not %s from 1 to 4294967295; %s the key to replace it",
                  kernel_key(kernel, key), kernel_label(kernel),
                  is_one_number ? "a whole number" : "three whole numbers",
                  can_be_stripped ? "set or strip" : "set");
    lbi_diag_end(analysis->ctx);
}

/* Under the ISA that renamed a directive, ptxas ignores the old name, so a repair would change the
 * code. Later ISAs refuse it. */
static enum repair repair_old_name(const struct analysis *analysis, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct spelling *spelling = kernel_spelling(kernel, key);
    const uint32_t isa = kernel->module->isa;

    if (isa < spelling->renamed_isa)
        return LEAVE;
    if (isa == spelling->renamed_isa) {
        diag_report(analysis->ctx, AS_WARNING, DIAG_OLD_DIRECTIVE, kernel_place(kernel, key),
                    "under .version " ISA_FORMAT ", ptxas ignores %s of '%s'; change it to %s",
                    ISA_ARGS(isa), spelling->old_name, kernel_label(kernel), spelling->name);
        return LEAVE;
    }
    diag_report(analysis->ctx, AS_WARNING, DIAG_OLD_DIRECTIVE, kernel_place(kernel, key),
                "ptxas refuses %s of '%s'; renaming it to %s", spelling->old_name,
                kernel_label(kernel), spelling->name);
    return REWRITE;
}

static enum repair repair_form(struct analysis *analysis, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct setting *last = &kernel->declared[key].last;
    const char *name = kernel_key(kernel, key);

    switch (last->form) {
    case FORM_OLD_NAME:
        return repair_old_name(analysis, key);
    case FORM_SHORT:
        diag_report(analysis->ctx, AS_WARNING, DIAG_SHORT_SIZE, last->place,
                    "%s of '%s' needs three values; padding it to %" PRIu32 ",%" PRIu32 ",1", name,
                    kernel_label(kernel), last->value.dim[0], last->value.dim[1]);
        return REWRITE;
    case FORM_EMPTY:
        diag_report(analysis->ctx, AS_WARNING, DIAG_SHORT_SIZE, last->place,
                    "%s of '%s' is empty; removing it", name, kernel_label(kernel));
        return REWRITE;
    case FORM_MACRO:
        diag_report(analysis->ctx, AS_WARNING, DIAG_UNKNOWN_VALUE, last->place,
                    "%s of '%s' is not a number until it is assembled, so it is not checked", name,
                    kernel_label(kernel));
        return LEAVE;
    case FORM_INVALID:
        refuse_invalid(analysis, key);
        return LEAVE;
    case FORM_DROPPED:
        /* Asking for the value that it has rewrites it in a form that llc reads. */
        return analysis->request[key].verb == VERB_SET ? REWRITE : LEAVE;
    case FORM_PLAIN:
    case FORM_CONFLICTING:
        break;
    }
    return LEAVE;
}

static bool is_dropped_as_zero(const struct analysis *analysis, enum lb_key key)
{
    return analysis->vendor->drops_zero &&
           lbi_bound_product(analysis->kernel->declared[key].last.value) == 0;
}

/* If so, what is wrong with the declaration is about to go, and needs no message. */
static bool is_replaced_by_request(const struct analysis *analysis, enum lb_key key)
{
    const struct declarations *declared = &analysis->kernel->declared[key];
    const struct setting *request = &analysis->request[key];

    if (request->verb != VERB_SET)
        return request->verb == VERB_STRIP;
    return declared->disagree || declared->last.form == FORM_INVALID ||
           !bound_equal(request->value, declared->last.value);
}

static enum repair repair_key(struct analysis *analysis, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct declarations *declared = &kernel->declared[key];
    const bool is_repeated = declared->count > 1;

    if (is_replaced_by_request(analysis, key)) {
        const bool is_plain =
            declared->last.form == FORM_PLAIN && !is_repeated && !is_dropped_as_zero(analysis, key);
        return is_plain ? LEAVE : REWRITE;
    }
    if (declared->disagree) {
        refuse_disagreement(analysis, key);
        return LEAVE;
    }
    if (is_dropped_as_zero(analysis, key)) {
        diag_report(analysis->ctx, AS_WARNING, DIAG_ZERO_BOUND, declared->last.place,
                    "%s of '%s' has a value of 0; dropping it", kernel_key(kernel, key),
                    kernel_label(kernel));
        return REWRITE;
    }
    if (is_repeated)
        diag_report(analysis->ctx, AS_WARNING, DIAG_DUPLICATE, declared->last.place,
                    "%s of '%s' is repeated; keeping one", kernel_key(kernel, key),
                    kernel_label(kernel));
    const enum repair repair = repair_form(analysis, key);
    return is_repeated ? REWRITE : repair;
}

void lbi_repair_declarations(struct analysis *analysis)
{
    const struct lb_kernel *kernel = analysis->kernel;

    FOR_EACH_KEY (key) {
        if (kernel->declared[key].count == 0)
            continue;
        analysis->needs_rewrite[key] = repair_key(analysis, key) == REWRITE;
        if (!is_dropped_as_zero(analysis, key))
            analysis->own[key] =
                setting_with_value(kernel->declared[key].last, kernel_before(kernel, key));
    }
}
