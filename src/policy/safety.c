/* A compiler folds thread and cluster bounds into the code, and leaves no mark where it did. Under
 * .maxntid 128 it may delete "if (threadIdx.x < 128)". So an edit is safe only if every launch that
 * it allows was allowed before.
 *
 * A maximum and its required form limit the same thing, so they are judged as a pair. The code was
 * compiled under the file's own bounds and under those that its IR states. Against those:
 *
 *   a required size  must equal any that there is, and fit the tightest maximum
 *   a maximum        must not exceed the tightest one. An option that does is refused. A rule or IR
 *                    speaks for many kernels, so there the tighter bound stays, with a warning
 *   either           must not fall below a minimum that the IR states
 *   a strip          is done, with a warning: it changes nothing until a launch uses the freedom.
 *                    It is refused if a stated launch may use it
 *
 * Except in optimised IR, LB_FORCE lifts all four and silences the strip's warning. A rule's force
 * does the same in IR that is not yet optimised, where nothing has been folded. Force
 * never allows a required size above a maximum that was asked for, since no launch could satisfy
 * both. tests/unit/policy.c has one row for each case. */
#include "policy/safety.h"

#include "policy/launches.h"

/* A maximum and its required form, and what the code was compiled under. */
struct pair {
    struct analysis *analysis;
    const struct lb_kernel *kernel;
    enum lb_key max, required;
    const struct setting *max_request, *required_request;
    const struct setting *tightest; /* of the file's maximum and the IR's */
    const struct setting *own_required, *ir_required;
    bool force; /* it is asked for, and has an effect on this input */
};

/* Compares the products. Nothing exceeds a limit that is not set. */
static bool exceeds(struct bound value, struct bound limit)
{
    return bound_is_set(limit) && lbi_bound_product(value) > lbi_bound_product(limit);
}

/* An optimiser copies a kernel's bounds to its callees, where a raised one would leave the old one
 * to delete a barrier. Unlike a binary, IR can always be had again from before that. */
static bool can_force(const struct analysis *analysis)
{
    return !analysis->kernel->module->is_optimised_ir;
}

static bool is_unoptimised_ir(const struct module *module)
{
    return module_is_ir(module) && !module->is_optimised_ir;
}

static bool is_forced(const struct analysis *analysis)
{
    if (analysis->requests->has_force && is_unoptimised_ir(analysis->kernel->module))
        return true;
    return can_force(analysis) && analysis_has_flag(analysis, LB_FORCE);
}

/* For a rule that a kernel's own bound has defeated. */
static void note_force_in_rule(const struct pair *pair, const struct setting *request)
{
    if (request->source != SOURCE_RULE)
        return;
    if (is_unoptimised_ir(pair->kernel->module))
        lbi_diag_note(pair->analysis->ctx, request->place,
                      "this IR is not yet optimised, so 'force: true' in the rule would change the "
                      "bound just as an edit of the source does");
    else if (pair->analysis->requests->has_force)
        lbi_diag_note(pair->analysis->ctx, request->place,
                      "'force: true' acts only on LLVM IR that is not yet optimised; change the "
                      "bound in the source");
}

static const char *hazard(const struct pair *pair)
{
    if (lbi_key(pair->max)->of_cluster)
        return "the compiler may have folded the cluster's size into the code";
    return pair->analysis->vendor->thread_hazard;
}

/* Ends the refusal of `request`, which would break the bound `broken`. */
static void explain_refusal(const struct pair *pair, const struct setting *request,
                            const struct setting *broken)
{
    struct lb_ctx *ctx = pair->analysis->ctx;

    if (can_force(pair->analysis)) {
        lbi_diag_note(ctx, broken->place, "%s; recompile", hazard(pair));
        lbi_diag_remedy(ctx, REMEDY_FORCE_EDIT, "");
    } else {
        lbi_diag_note(ctx, broken->place,
                      "%s, so in optimised IR this cannot be forced; change the source",
                      hazard(pair));
    }
    note_force_in_rule(pair, request);
    if (broken->source == SOURCE_INPUT && request->verb == VERB_SET)
        lbi_diag_note(
            ctx, broken->place,
            "if an earlier run set this bound, regenerate the file and edit the fresh one");
    end_finding(pair->analysis, request->place);
}

/* Each check_ function returns false if it refused the edit. */

static bool check_values_are_known(const struct pair *pair)
{
    const struct lb_kernel *kernel = pair->kernel;
    const struct setting *request =
        pair->required_request->verb == VERB_SET ? pair->required_request : pair->max_request;
    const enum lb_key unknown =
        kernel_has_unknown(kernel, pair->required) ? pair->required : pair->max;

    if (request->verb != VERB_SET || !kernel_has_unknown(kernel, unknown))
        return true;
    begin_refusal(pair->analysis, DIAG_UNKNOWN_VALUE, kernel_place(kernel, unknown),
                  "cannot set %s of '%s': that depends on %s, which is not a number until it is "
                  "assembled; patch the object instead",
                  kernel_key(kernel, request->key), kernel_label(kernel),
                  kernel_key(kernel, unknown));
    end_finding(pair->analysis, request->place);
    return false;
}

static bool check_same_required(const struct pair *pair, const struct setting *compiled_for)
{
    const struct lb_kernel *kernel = pair->kernel;
    const struct bound wanted = pair->required_request->value;

    if (!bound_is_set(compiled_for->value) || bound_equal(compiled_for->value, wanted))
        return true;
    begin_refusal(pair->analysis, DIAG_LOOSEN, kernel_place(kernel, pair->required),
                  "changing %s of '%s' from %s to %s is unsafe", kernel_key(kernel, pair->required),
                  kernel_label(kernel), BOUND_TEXT(compiled_for->value), BOUND_TEXT(wanted));
    explain_refusal(pair, pair->required_request, compiled_for);
    return false;
}

static bool check_required_request(const struct pair *pair)
{
    const struct lb_kernel *kernel = pair->kernel;
    const struct bound wanted = pair->required_request->value;

    if (pair->required_request->verb != VERB_SET || pair->force)
        return true;
    if (!check_same_required(pair, pair->own_required) ||
        !check_same_required(pair, pair->ir_required))
        return false;
    /* A size that the file already has is no edit. If it does not fit, that is a conflict. */
    if (bound_is_set(pair->own_required->value) || !exceeds(wanted, pair->tightest->value))
        return true;
    begin_refusal(pair->analysis, DIAG_LOOSEN, kernel_place(kernel, pair->max),
                  "setting %s of '%s' to %s is unsafe: %" PRIu64 " is above its %s of %s",
                  kernel_key(kernel, pair->required), kernel_label(kernel), BOUND_TEXT(wanted),
                  lbi_bound_product(wanted), kernel_key(kernel, pair->max),
                  BOUND_TEXT(pair->tightest->value));
    explain_refusal(pair, pair->required_request, pair->tightest);
    return false;
}

/* SYCL's maximum limits each dimension, which neither vendor's formats can say. */
static bool check_dimensions(const struct pair *pair, struct bound required)
{
    const struct lb_kernel *kernel = pair->kernel;
    const struct setting *limit = &pair->analysis->ir_dimensions;

    if (limit->verb != VERB_SET || limit->key != pair->max || pair->force)
        return true;
    for (size_t axis = 0; axis < 3; axis++) {
        if (required.dim[axis] <= limit->value.dim[axis])
            continue;
        begin_refusal(pair->analysis, DIAG_CONFLICT, kernel_place(kernel, pair->required),
                      "%s %s of '%s' is above its maximum of %s in %c",
                      kernel_key(kernel, pair->required), BOUND_TEXT(required),
                      kernel_label(kernel), BOUND_TEXT(limit->value), "xyz"[axis]);
        lbi_diag_note(pair->analysis->ctx, limit->place, "the maximum is stated here");
        end_finding(pair->analysis, pair->required_request->place);
        return false;
    }
    return true;
}

/* AMDGPU IR also states the fewest threads that the code was compiled for. No note records that. */
static bool check_minimum(const struct pair *pair, const struct setting *request)
{
    const struct lb_kernel *kernel = pair->kernel;
    const struct setting *least = &pair->analysis->ir_least;

    if (least->verb != VERB_SET || least->key != pair->max || request->verb != VERB_SET ||
        pair->force || !exceeds(least->value, request->value))
        return true;
    begin_refusal(pair->analysis, DIAG_LOOSEN, kernel_place(kernel, request->key),
                  "setting %s of '%s' to %s is unsafe: it was compiled for at least %s threads",
                  kernel_key(kernel, request->key), kernel_label(kernel),
                  BOUND_TEXT(request->value), BOUND_TEXT(least->value));
    explain_refusal(pair, request, least);
    return false;
}

static bool check_strip(const struct pair *pair, const struct setting *request,
                        const struct setting *old)
{
    if (request->verb != VERB_STRIP || pair->force || !bound_is_set(old->value) ||
        !lbi_launches_begin_strip_refusal(pair->analysis, request->key, old->value))
        return true;
    explain_refusal(pair, request, old);
    return false;
}

static bool check_strips(const struct pair *pair, struct bound required)
{
    const struct setting *old_required =
        bound_is_set(pair->own_required->value) ? pair->own_required : pair->ir_required;

    if (!check_strip(pair, pair->required_request, old_required))
        return false;
    /* A required size lies within the old maximum, and so lets no new launch in. */
    return bound_is_set(required) || check_strip(pair, pair->max_request, pair->tightest);
}

/* The maximum that results from a request above the tightest one. Only force raises it. */
static struct setting answer_looser_maximum(const struct pair *pair, struct bound required)
{
    const struct lb_kernel *kernel = pair->kernel;
    const struct setting *request = pair->max_request;
    const struct bound tightest = pair->tightest->value;
    const struct bound present = kernel_before(kernel, pair->max);
    /* Beside a required size that the old maximum allows, a larger one allows nothing new. */
    const bool has_no_effect = bound_is_set(required) && !exceeds(required, tightest);

    if (pair->force) {
        /* Under the required size that the file already has, a higher maximum is a useless edit. */
        if (has_no_effect && bound_equal(required, pair->own_required->value) &&
            exceeds(request->value, present))
            return setting_with_value(*request, present);
        return *request;
    }
    if (has_no_effect)
        return setting_with_value(*request, tightest);
    if (request->source == SOURCE_OPTION) {
        begin_refusal(pair->analysis, DIAG_LOOSEN, kernel_place(kernel, pair->max),
                      "raising %s of '%s' from %s to %s is unsafe", kernel_key(kernel, pair->max),
                      kernel_label(kernel), BOUND_TEXT(tightest), BOUND_TEXT(request->value));
        explain_refusal(pair, request, pair->tightest);
    } else if (analysis_has_flag(pair->analysis, LB_AUDIT)) {
        lbi_diag_begin(pair->analysis->ctx, AS_ERROR, DIAG_KEPT_TIGHTER,
                       kernel_place(kernel, pair->max),
                       "%s of '%s' is %s, which is tighter than the %s asked for",
                       kernel_key(kernel, pair->max), kernel_label(kernel), BOUND_TEXT(tightest),
                       BOUND_TEXT(request->value));
        lbi_diag_note(pair->analysis->ctx, kernel_place(kernel, pair->max),
                      "rebuild it if the rule has changed; if the source has that bound, make the "
                      "rule if_unset");
        end_finding(pair->analysis, request->place);
    } else {
        begin_warning(pair->analysis, DIAG_KEPT_TIGHTER, kernel_place(kernel, pair->max),
                      "keeping %s of '%s' at %s, which is tighter than %s",
                      kernel_key(kernel, pair->max), kernel_label(kernel), BOUND_TEXT(tightest),
                      BOUND_TEXT(request->value));
        if (can_force(pair->analysis))
            lbi_diag_remedy(pair->analysis->ctx, REMEDY_FORCE_RAISE, "");
        note_force_in_rule(pair, request);
        end_finding(pair->analysis, request->place);
    }
    return *pair->tightest;
}

static struct setting choose_maximum(const struct pair *pair, struct bound required)
{
    const struct setting wanted = analysis_wanted(pair->analysis, pair->max);

    if (pair->max_request->verb == VERB_SET && exceeds(wanted.value, pair->tightest->value))
        return answer_looser_maximum(pair, required);
    return wanted;
}

static void refuse_conflict(const struct pair *pair, struct bound_pair chosen)
{
    const struct lb_kernel *kernel = pair->kernel;
    const bool blames_maximum = pair->max_request->verb == VERB_SET;
    const struct setting blamed = blames_maximum ? chosen.maximum : chosen.required;
    const struct setting other = blames_maximum ? chosen.required : chosen.maximum;

    begin_refusal(pair->analysis, DIAG_CONFLICT, kernel_place(kernel, blamed.key),
                  "%s of '%s' is %s, below the %" PRIu64 " of its %s %s",
                  kernel_key(kernel, pair->max), kernel_label(kernel),
                  BOUND_TEXT(chosen.maximum.value), lbi_bound_product(chosen.required.value),
                  kernel_key(kernel, pair->required), BOUND_TEXT(chosen.required.value));
    if (other.source != SOURCE_OPTION || kernel->declared[other.key].count > 0)
        lbi_diag_note(pair->analysis->ctx,
                      other.place.file ? other.place : kernel_place(kernel, other.key),
                      "%s is given here", kernel_key(kernel, other.key));
    end_finding(pair->analysis, setting_asked_at(blamed));
}

/* A forced required size takes the maximum up with it, unless the user asked for that maximum. */
static bool may_raise_for_required(const struct pair *pair)
{
    const bool user_set_maximum =
        pair->max_request->verb == VERB_SET && pair->max_request->source != SOURCE_IR;
    return pair->force && pair->required_request->verb == VERB_SET && !user_set_maximum;
}

static void warn_if_both_were_declared(const struct pair *pair)
{
    const struct lb_kernel *kernel = pair->kernel;

    if (bound_is_set(pair->own_required->value) && bound_is_set(kernel_before(kernel, pair->max)))
        diag_report(pair->analysis->ctx, AS_WARNING, DIAG_REDUNDANT_MAX,
                    kernel_place(kernel, pair->max),
                    "ptxas refuses %s beside %s in '%s'; dropping the maximum, which the required "
                    "size satisfies",
                    kernel_key(kernel, pair->max), kernel_key(kernel, pair->required),
                    kernel_label(kernel));
}

/* What becomes of a maximum that stands beside a required size. */
static struct setting reconcile(const struct pair *pair, struct bound_pair chosen)
{
    const bool fits = !exceeds(chosen.required.value, chosen.maximum.value);

    if (!fits && !may_raise_for_required(pair)) {
        refuse_conflict(pair, chosen);
        return chosen.maximum;
    }
    if (pair->analysis->vendor->required_replaces_maximum) {
        warn_if_both_were_declared(pair);
        return setting_strip(pair->max, chosen.required.source, chosen.required.place);
    }
    if (fits)
        return chosen.maximum;
    return setting_with_value(chosen.maximum,
                              bound_count(lbi_bound_product(chosen.required.value)));
}

/* For a kernel that ends up with no required size. Warns if a strip took that size away or, where
 * there was none, the maximum. */
static void warn_of_strip(const struct pair *pair)
{
    const struct lb_kernel *kernel = pair->kernel;
    const bool had_required = bound_is_set(pair->own_required->value) ||
                              bound_is_set(pair->ir_required->value) ||
                              kernel_has_unknown(kernel, pair->required);
    const bool had_bound = had_required || bound_is_set(pair->tightest->value);
    const struct setting *request = had_required ? pair->required_request : pair->max_request;

    if (pair->force || !had_bound || request->verb != VERB_STRIP)
        return;
    const struct lb_location at = kernel_place(kernel, request->key);
    begin_warning(pair->analysis, DIAG_LOOSEN, at,
                  "stripping %s from '%s' allows launches that its code may not handle",
                  kernel_key(kernel, request->key), kernel_label(kernel));
    lbi_diag_note(pair->analysis->ctx, at, "%s", hazard(pair));
    if (can_force(pair->analysis))
        lbi_diag_remedy(pair->analysis->ctx, REMEDY_FORCE_STRIP, "");
    end_finding(pair->analysis, request->place);
}

static const struct setting *tighter_of(const struct setting *own, const struct setting *ir)
{
    return !bound_is_set(own->value) || exceeds(own->value, ir->value) ? ir : own;
}

struct bound_pair lbi_safety_choose(struct analysis *analysis, enum lb_key maximum)
{
    const enum lb_key required = lbi_key(maximum)->partner;
    const struct pair pair = {.analysis = analysis,
                              .kernel = analysis->kernel,
                              .max = maximum,
                              .required = required,
                              .max_request = &analysis->request[maximum],
                              .required_request = &analysis->request[required],
                              .tightest =
                                  tighter_of(&analysis->own[maximum], &analysis->ir[maximum]),
                              .own_required = &analysis->own[required],
                              .ir_required = &analysis->ir[required],
                              .force = is_forced(analysis)};
    const struct bound_pair wanted = {analysis_wanted(analysis, maximum),
                                      analysis_wanted(analysis, required)};
    const struct bound size = wanted.required.value;
    /* No force helps a block that can never launch, so checks.c has the better message. */
    const bool can_never_launch =
        !lbi_key(required)->of_cluster && lbi_bound_product(size) > MAX_BLOCK_THREADS;

    if (analysis->refused || can_never_launch)
        return wanted;
    if (!check_values_are_known(&pair) || !check_required_request(&pair) ||
        !check_dimensions(&pair, size) || !check_minimum(&pair, pair.required_request) ||
        !check_minimum(&pair, pair.max_request) || !check_strips(&pair, size))
        return wanted;

    const struct bound_pair chosen = {choose_maximum(&pair, size), wanted.required};
    if (analysis->refused)
        return chosen;
    if (!bound_is_set(size))
        warn_of_strip(&pair);
    else if (bound_is_set(chosen.maximum.value))
        return (struct bound_pair){reconcile(&pair, chosen), chosen.required};
    return chosen;
}
