/* Decides whether an edit of a thread or cluster bound is safe. Compilers fold these
 * bounds into the code, so an edit may only allow launches that were allowed before. */
#include "policy/decision.h"

/* A bound that the code may have been compiled under. */
struct promise {
    struct bound value;
    struct lb_location place;
    bool from_ir;
};

struct pair {
    struct decision *decision;
    struct lb_kernel *kernel;
    enum lb_key max, required;
    const struct wish *max_wish, *required_wish;
    struct promise ceiling;        /* the tighter of the file's maximum and the IR's */
    struct promise in_file, in_ir; /* the required sizes */
    bool force;
};

static struct promise promise_of_ir(const struct decision *decision, enum lb_key key)
{
    return (struct promise){decision->ir[key].value, decision->ir[key].place, true};
}

static struct promise promise_of_file(const struct decision *decision, enum lb_key key)
{
    return (struct promise){decision->kernel->after[key], kernel_place(decision->kernel, key),
                            false};
}

static bool exceeds(struct bound value, struct bound limit)
{
    return bound_is_set(limit) && lbi_bound_product(value) > lbi_bound_product(limit);
}

static const char *danger(const struct pair *pair)
{
    if (pair->max == LB_MAX_CLUSTER_BLOCKS)
        return "the compiler may have folded the cluster's size into the code";
    if (kernel_vendor(pair->kernel) == LB_AMD)
        return "the compiler may have removed barriers and folded work-item ids";
    return "the compiler may have removed range checks on %tid";
}

static void end_refusal(const struct pair *pair, enum lb_key key, const struct promise *broken)
{
    struct lb_ctx *ctx = pair->decision->ctx;

    lbi_diag_note(ctx, broken->place, "%s; recompile, or pass --force", danger(pair));
    if (!broken->from_ir)
        lbi_diag_note(
            ctx, broken->place,
            "if an earlier run set this bound, regenerate the file and edit the fresh one");
    decision_end(pair->decision, key);
}

static void refuse_unknown(const struct pair *pair)
{
    const struct lb_kernel *kernel = pair->kernel;
    const enum lb_key asked = pair->required_wish->verb == VERB_SET ? pair->required : pair->max;
    const bool required_unknown = kernel->declared[pair->required].last.form == FORM_UNKNOWN;
    const enum lb_key unknown = required_unknown ? pair->required : pair->max;

    if (pair->decision->wishes[asked].verb != VERB_SET ||
        kernel->declared[unknown].last.form != FORM_UNKNOWN)
        return;
    decision_error(pair->decision, DIAG_UNKNOWN_VALUE, kernel_place(kernel, unknown),
                   "cannot set %s of '%s': that depends on %s, which is not a number until it is "
                   "assembled; patch the object instead",
                   kernel_key(kernel, asked), kernel_label(kernel), kernel_key(kernel, unknown));
    decision_end(pair->decision, asked);
}

static void judge_required(const struct pair *pair)
{
    const struct lb_kernel *kernel = pair->kernel;
    const struct bound wanted = pair->required_wish->value;
    const struct promise *promises[] = {&pair->in_file, &pair->in_ir};

    if (pair->required_wish->verb != VERB_SET || pair->force)
        return;
    for (size_t i = 0; i < COUNT_OF(promises); i++) {
        if (!bound_is_set(promises[i]->value) || bound_equal(promises[i]->value, wanted))
            continue;
        decision_error(pair->decision, DIAG_LOOSEN, kernel_place(kernel, pair->required),
                       "changing %s of '%s' from %s to %s is unsafe",
                       kernel_key(kernel, pair->required), kernel_label(kernel),
                       BOUND_TEXT(promises[i]->value), BOUND_TEXT(wanted));
        end_refusal(pair, pair->required, promises[i]);
        return;
    }
    if (!bound_is_set(pair->in_file.value) && exceeds(wanted, pair->ceiling.value)) {
        decision_error(pair->decision, DIAG_LOOSEN, kernel_place(kernel, pair->max),
                       "setting %s of '%s' to %s is unsafe: %" PRIu64 " is above its %s of %s",
                       kernel_key(kernel, pair->required), kernel_label(kernel), BOUND_TEXT(wanted),
                       lbi_bound_product(wanted), kernel_key(kernel, pair->max),
                       BOUND_TEXT(pair->ceiling.value));
        end_refusal(pair, pair->required, &pair->ceiling);
    }
}

static void judge_dimensions(const struct pair *pair)
{
    const struct lb_kernel *kernel = pair->kernel;
    const struct wish *box = &pair->decision->ir_box;
    const struct bound required = kernel->after[pair->required];

    if (pair->required != LB_REQUIRED_THREADS || box->verb != VERB_SET || pair->force)
        return;
    for (size_t axis = 0; axis < 3; axis++) {
        if (required.dim[axis] <= box->value.dim[axis])
            continue;
        decision_error(pair->decision, DIAG_CONFLICT, kernel_place(kernel, pair->required),
                       "%s %s of '%s' is above its maximum of %s in %c",
                       kernel_key(kernel, pair->required), BOUND_TEXT(required),
                       kernel_label(kernel), BOUND_TEXT(box->value), "xyz"[axis]);
        lbi_diag_note(pair->decision->ctx, box->place, "the maximum is stated here");
        decision_end(pair->decision, pair->required);
        return;
    }
}

static void judge_maximum(const struct pair *pair)
{
    struct lb_kernel *kernel = pair->kernel;
    const struct bound wanted = pair->max_wish->value;
    const struct bound required = kernel->after[pair->required];
    const struct lb_location at = kernel_place(kernel, pair->max);

    if (pair->max_wish->verb != VERB_SET || !exceeds(wanted, pair->ceiling.value))
        return;
    /* Beside a required size that the old maximum allows, a larger one allows nothing new. */
    const bool pointless = bound_is_set(required) && !exceeds(required, pair->ceiling.value);
    if (pair->force) {
        const struct bound present = kernel_before(kernel, pair->max);
        if (pointless && bound_equal(required, pair->in_file.value) && exceeds(wanted, present))
            kernel->after[pair->max] = present;
        return;
    }
    kernel->after[pair->max] = pair->ceiling.value;
    if (pointless)
        return;
    if (pair->max_wish->origin == FROM_OPTION) {
        decision_error(pair->decision, DIAG_LOOSEN, at,
                       "raising %s of '%s' from %s to %s is unsafe", kernel_key(kernel, pair->max),
                       kernel_label(kernel), BOUND_TEXT(pair->ceiling.value), BOUND_TEXT(wanted));
        end_refusal(pair, pair->max, &pair->ceiling);
        return;
    }
    lbi_diag_begin(pair->decision->ctx, AS_WARNING, DIAG_KEPT_TIGHTER, at,
                   "keeping %s of '%s' at %s, which is tighter than %s; --force would raise it",
                   kernel_key(kernel, pair->max), kernel_label(kernel),
                   BOUND_TEXT(pair->ceiling.value), BOUND_TEXT(wanted));
    decision_end(pair->decision, pair->max);
    kernel->origin[pair->max] = pair->ceiling.from_ir ? pair->ceiling.place : at_nowhere();
}

static void judge_strips(const struct pair *pair)
{
    const struct lb_kernel *kernel = pair->kernel;
    const bool had_required = bound_is_set(pair->in_file.value) ||
                              bound_is_set(pair->in_ir.value) ||
                              kernel->declared[pair->required].last.form == FORM_UNKNOWN;
    const enum lb_key lost = had_required ? pair->required : pair->max;

    if (pair->force || pair->decision->wishes[lost].verb != VERB_STRIP ||
        bound_is_set(kernel->after[pair->required]) ||
        !(had_required || bound_is_set(pair->ceiling.value)))
        return;
    lbi_diag_begin(pair->decision->ctx, AS_WARNING, DIAG_LOOSEN, kernel_place(kernel, lost),
                   "stripping %s from '%s' allows launches that its code may not handle",
                   kernel_key(kernel, lost), kernel_label(kernel));
    lbi_diag_note(pair->decision->ctx, kernel_place(kernel, lost), "%s; --force silences this",
                  danger(pair));
    decision_end(pair->decision, lost);
}

static struct lb_location source_of(const struct lb_kernel *kernel, enum lb_key key)
{
    return kernel->origin[key].file ? kernel->origin[key] : kernel_place(kernel, key);
}

static void report_conflict(const struct pair *pair)
{
    const struct lb_kernel *kernel = pair->kernel;
    const enum lb_key blamed = pair->max_wish->verb == VERB_SET ? pair->max : pair->required;
    const enum lb_key other = lbi_key_partner(blamed);

    decision_error(pair->decision, DIAG_CONFLICT, kernel_place(kernel, blamed),
                   "%s of '%s' is %s, below the %" PRIu64 " of its %s %s",
                   kernel_key(kernel, pair->max), kernel_label(kernel),
                   BOUND_TEXT(kernel->after[pair->max]),
                   lbi_bound_product(kernel->after[pair->required]),
                   kernel_key(kernel, pair->required), BOUND_TEXT(kernel->after[pair->required]));
    if (pair->decision->wishes[other].origin != FROM_OPTION || kernel->declared[other].count > 0)
        lbi_diag_note(pair->decision->ctx, source_of(kernel, other), "%s is given here",
                      kernel_key(kernel, other));
    decision_end(pair->decision, blamed);
}

/* Settles a maximum and a required size that stand together. */
static void reconcile(const struct pair *pair)
{
    struct lb_kernel *kernel = pair->kernel;
    struct bound *maximum = &kernel->after[pair->max];
    const struct bound required = kernel->after[pair->required];

    if (!bound_is_set(required) || !bound_is_set(*maximum))
        return;
    if (exceeds(required, *maximum)) {
        const bool maximum_asked =
            pair->max_wish->verb == VERB_SET && pair->max_wish->origin != FROM_IR;
        if (!pair->force || pair->required_wish->verb != VERB_SET || maximum_asked) {
            report_conflict(pair);
            return;
        }
        *maximum = bound_count(lbi_bound_product(required));
    }
    if (kernel_vendor(kernel) == LB_AMD)
        return;
    if (bound_is_set(pair->in_file.value) && bound_is_set(kernel_before(kernel, pair->max)))
        diag_report(pair->decision->ctx, AS_WARNING, DIAG_REDUNDANT_MAX,
                    kernel_place(kernel, pair->max),
                    "ptxas refuses %s beside %s in '%s'; dropping the maximum, which the required "
                    "size satisfies",
                    kernel_key(kernel, pair->max), kernel_key(kernel, pair->required),
                    kernel_label(kernel));
    *maximum = bound_none();
    kernel->origin[pair->max] = kernel->origin[pair->required];
}

void lbi_safety_apply(struct decision *decision, enum lb_key maximum)
{
    static void (*const steps[])(const struct pair *) = {
        refuse_unknown, judge_required, judge_dimensions, judge_maximum, reconcile, judge_strips};
    const enum lb_key required = lbi_key_partner(maximum);
    struct lb_kernel *kernel = decision->kernel;
    struct pair pair = {decision,
                        kernel,
                        maximum,
                        required,
                        &decision->wishes[maximum],
                        &decision->wishes[required],
                        promise_of_file(decision, maximum),
                        promise_of_file(decision, required),
                        promise_of_ir(decision, required),
                        decision_has_flag(decision, LB_FORCE)};

    if (bound_is_set(decision->ir[maximum].value) &&
        (!bound_is_set(pair.ceiling.value) ||
         exceeds(pair.ceiling.value, decision->ir[maximum].value)))
        pair.ceiling = promise_of_ir(decision, maximum);
    if (pair.max_wish->verb != VERB_NONE)
        kernel->after[maximum] = pair.max_wish->value;
    if (pair.required_wish->verb != VERB_NONE)
        kernel->after[required] = pair.required_wish->value;
    /* No --force helps a block that cannot launch, so validation has the better message. */
    if (required == LB_REQUIRED_THREADS &&
        lbi_bound_product(kernel->after[required]) > MAX_BLOCK_THREADS)
        return;
    for (size_t i = 0; i < COUNT_OF(steps) && !decision->failed; i++)
        steps[i](&pair);
}
