/* Mends how a bound is written, where that keeps every legal launch, and reports what cannot be
 * mended. */
#include "policy/decision.h"

enum { ISA_IGNORES_OLD_NAME = 200, ISA_REFUSES_OLD_NAME = 201 };

static struct bound_string value_text(const struct declaration *declaration)
{
    return form_has_value(declaration->form) ? lbi_bound_format(declaration->value)
                                             : (struct bound_string){"an unknown value"};
}

static void report_dispute(struct decision *decision, enum lb_key key)
{
    const struct lb_kernel *kernel = decision->kernel;
    const struct declared *declared = &kernel->declared[key];

    decision_error(decision, DIAG_CONFLICT, declared->last.place,
                   "%s of '%s' is given twice, as %s and as %s", kernel_key(kernel, key),
                   kernel_label(kernel), value_text(&declared->other).text,
                   value_text(&declared->last).text);
    lbi_diag_note(decision->ctx, declared->other.place,
                  "the other one is here; set or strip the key to choose");
    lbi_diag_end(decision->ctx);
}

static void report_invalid(struct decision *decision, enum lb_key key)
{
    const struct lb_kernel *kernel = decision->kernel;
    const bool is_size = key != LB_MAX_THREADS;

    decision_error(decision, DIAG_INVALID_VALUE, kernel_place(kernel, key),
                   "%s of '%s' is not %s; set%s the key to replace it", kernel_key(kernel, key),
                   kernel_label(kernel),
                   is_size ? "three whole numbers from 1 to 4294967295"
                           : "a whole number from 1 to 4294967295",
                   is_size ? " or strip" : "");
    lbi_diag_end(decision->ctx);
}

/* Returns whether the declaration has to be written again, or removed. */
static bool repair_form(struct decision *decision, enum lb_key key)
{
    const struct lb_kernel *kernel = decision->kernel;
    const struct declaration *last = &kernel->declared[key].last;
    const char *name = kernel_key(kernel, key);
    struct lb_ctx *ctx = decision->ctx;

    switch (last->form) {
    case FORM_OLD_NAME:
        if (kernel->module->isa >= ISA_IGNORES_OLD_NAME)
            diag_report(ctx, AS_WARNING, DIAG_OLD_DIRECTIVE, last->place,
                        "%s .maxnctapersm of '%s'; %s it to .minnctapersm",
                        kernel->module->isa >= ISA_REFUSES_OLD_NAME
                            ? "ptxas refuses"
                            : "under .version 2.0, ptxas ignores",
                        kernel_label(kernel),
                        kernel->module->isa >= ISA_REFUSES_OLD_NAME ? "renaming" : "change");
        return kernel->module->isa >= ISA_REFUSES_OLD_NAME;
    case FORM_SHORT:
        diag_report(ctx, AS_WARNING, DIAG_SHORT_SIZE, last->place,
                    "%s of '%s' needs three values; padding it to %" PRIu32 ",%" PRIu32 ",1", name,
                    kernel_label(kernel), last->value.dim[0], last->value.dim[1]);
        return true;
    case FORM_EMPTY:
        diag_report(ctx, AS_WARNING, DIAG_SHORT_SIZE, last->place,
                    "%s of '%s' is empty; removing it", name, kernel_label(kernel));
        return true;
    case FORM_UNKNOWN:
        /* In IR the cause is a conflict, which has been reported. */
        if (kernel->module->format != FORMAT_IR)
            diag_report(ctx, AS_WARNING, DIAG_UNKNOWN_VALUE, last->place,
                        "%s of '%s' is not a number until it is assembled, so it is not checked",
                        name, kernel_label(kernel));
        return false;
    case FORM_INVALID:
        report_invalid(decision, key);
        return false;
    default:
        return false;
    }
}

/* Whether the run's own request does away with what is wrong. */
static bool is_replaced(const struct decision *decision, enum lb_key key)
{
    const struct declared *declared = &decision->kernel->declared[key];
    const struct wish *wish = &decision->wishes[key];

    return wish->verb != VERB_NONE &&
           (declared->disputed || declared->last.form == FORM_INVALID ||
            !bound_equal(wish->value, declared->last.value) || wish->verb == VERB_STRIP);
}

static bool repair_key(struct decision *decision, enum lb_key key)
{
    struct lb_kernel *kernel = decision->kernel;
    const struct declared *declared = &kernel->declared[key];
    const bool is_zero =
        kernel_vendor(kernel) == LB_NVIDIA && lbi_bound_product(declared->last.value) == 0;

    if (is_zero)
        kernel->after[key] = bound_none();
    if (is_replaced(decision, key))
        return is_zero || declared->count > 1 || declared->last.form != FORM_PLAIN;
    if (declared->disputed) {
        report_dispute(decision, key);
        return false;
    }
    if (is_zero) {
        diag_report(decision->ctx, AS_WARNING, DIAG_ZERO_BOUND, declared->last.place,
                    "%s of '%s' has a value of 0; dropping it", kernel_key(kernel, key),
                    kernel_label(kernel));
        return true;
    }
    if (declared->count > 1)
        diag_report(decision->ctx, AS_WARNING, DIAG_DUPLICATE, declared->last.place,
                    "%s of '%s' is repeated; keeping one", kernel_key(kernel, key),
                    kernel_label(kernel));
    return repair_form(decision, key) || declared->count > 1;
}

void lbi_repair_declarations(struct decision *decision)
{
    struct lb_kernel *kernel = decision->kernel;

    FOR_EACH_KEY (key) {
        kernel->after[key] = kernel_before(kernel, key);
        decision->repaired[key] = kernel->declared[key].count > 0 && repair_key(decision, key);
    }
}
