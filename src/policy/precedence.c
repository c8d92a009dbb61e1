/* Key by key, the strongest source wins:
 *
 *   1. an option
 *   2. the last rule that names the key
 *   3. IR
 *   4. the last if_unset rule, where the kernel has no bound of that kind
 *
 * A maximum and its required form are of one kind. Under LB_IF_UNSET, options and rules also yield
 * to a bound of their kind. IR is more than a request: the code was compiled under it, so it counts
 * as the kernel's own even where something overrides it. */
#include "policy/precedence.h"

/* A cubin shows only the cap that ptxas worked under, and ptxas raises one that is too low. */
static bool is_cap_met(const struct lb_kernel *kernel, uint32_t max_registers)
{
    const struct nvidia_limits *gpu = kernel->module->target.limits;

    return kernel->register_cap <= larger(max_registers, gpu ? gpu->min_regs : 0);
}

static bool says_anything(const struct setting *setting)
{
    return setting && setting->verb != VERB_NONE;
}

/* The setting as the kernel's format would store it; none if the format has no place for it. Most
 * settings are absent, and making an empty one takes longer than all else here, so callers ask
 * says_anything first. */
static struct setting for_format(const struct lb_kernel *kernel, const struct setting *setting)
{
    const struct spelling *spelling = kernel_spelling(kernel, setting->key);

    if (!spelling->name)
        return setting_none();
    /* A key that has a default value cannot be stripped. */
    if (setting->verb == VERB_STRIP)
        return spelling->default_value > 0 ? setting_none() : *setting;
    if (spelling->conditions & AS_PRODUCT)
        return setting_with_value(*setting, bound_count(lbi_bound_product(setting->value)));
    /* A cubin whose cap is at or below the request needs no edit. See also cubin_audit.c. */
    if ((spelling->conditions & AS_REGISTER_CAP) && is_cap_met(kernel, setting->value.dim[0]))
        return setting_none();
    return *setting;
}

static void refuse_two_ir_values(struct analysis *analysis, const struct setting *earlier,
                                 const struct setting *later)
{
    begin_refusal(analysis, DIAG_CONFLICT, analysis->kernel->place,
                  "the IR files give '%s' two values of %s", kernel_label(analysis->kernel),
                  lb_key_name(later->key));
    lbi_diag_note(analysis->ctx, earlier->place, "%s is stated here", BOUND_TEXT(earlier->value));
    lbi_diag_note(analysis->ctx, later->place, "%s is stated here", BOUND_TEXT(later->value));
    lbi_diag_end(analysis->ctx);
}

/* Of two maxima the tighter holds, two required sizes must agree, and otherwise the later wins. */
static struct setting merge_ir(struct analysis *analysis, struct setting earlier,
                               struct setting later)
{
    const enum key_role role = lbi_key(later.key)->role;

    if (earlier.verb == VERB_NONE)
        return later;
    if (role == ROLE_MAXIMUM && lbi_bound_product(earlier.value) <= lbi_bound_product(later.value))
        return earlier;
    if (role == ROLE_REQUIRED && !bound_equal(earlier.value, later.value))
        refuse_two_ir_values(analysis, &earlier, &later);
    return later;
}

static struct setting merge_dimensions(struct setting earlier, struct setting later)
{
    if (earlier.verb == VERB_NONE)
        return later;
    for (size_t axis = 0; axis < 3; axis++)
        later.value.dim[axis] = (uint32_t)smaller(later.value.dim[axis], earlier.value.dim[axis]);
    return later;
}

/* A maximum above the hardware's, such as SYCL's 1024,1024,64, bounds nothing, and in PTX it would
 * make ptxas ignore .minnctapersm. For clusters only UINT32_MAX counts as that; format/ir stores
 * any larger maximum as this value. */
static bool is_beyond_hardware(struct setting stated)
{
    const struct key_row *row = lbi_key(stated.key);
    const uint64_t product = lbi_bound_product(stated.value);

    if (row->role != ROLE_MAXIMUM)
        return false;
    return row->of_cluster ? product >= UINT32_MAX : product > MAX_BLOCK_THREADS;
}

static void take_from_ir(struct analysis *analysis, struct setting stated)
{
    switch (stated.aspect) {
    case ASPECT_VALUE:
        if (!is_beyond_hardware(stated))
            analysis->ir[stated.key] = merge_ir(analysis, analysis->ir[stated.key], stated);
        break;
    case ASPECT_EACH_DIMENSION:
        analysis->ir_dimensions = merge_dimensions(analysis->ir_dimensions, stated);
        break;
    case ASPECT_LEAST:
        if (stated.value.dim[0] > analysis->ir_least.value.dim[0])
            analysis->ir_least = stated;
        break;
    case ASPECT_BLOCKS_ARE_CLUSTERS:
        analysis->ir_blocks_are_clusters = stated;
        break;
    }
}

static void gather_ir(struct analysis *analysis)
{
    const struct requests *requests = analysis->requests;

    /* The kernel has these two where the input itself is IR. */
    analysis->ir_least = analysis->kernel->least_threads;
    analysis->ir_dimensions = analysis->kernel->each_dimension;
    for (size_t i = 0; i < requests->ir_count; i++)
        take_from_ir(analysis, requests->ir[i]);
    FOR_EACH_KEY (key)
        if (says_anything(&analysis->ir[key]))
            analysis->ir[key] = for_format(analysis->kernel, &analysis->ir[key]);
}

static bool bounds_anything(const struct spelling *spelling, struct bound value)
{
    const uint64_t product = lbi_bound_product(value);
    return product > 0 && (spelling->default_value == 0 || product < spelling->default_value);
}

/* Whether the kernel has a bound for `key`, in the input or in IR, that outlasts this run. One that
 * the run strips or drops does not count: otherwise a second run would set what the first did not.
 */
static bool keeps_own(const struct analysis *analysis, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct spelling *spelling = kernel_spelling(kernel, key);

    if (analysis->request[key].verb == VERB_STRIP || analysis_target_lacks(analysis, key))
        return false;
    /* A macro argument is a bound, unless it may be the default that every kernel has. */
    if (kernel_has_unknown(kernel, key) && spelling->default_value == 0)
        return true;
    return bounds_anything(spelling, kernel_before(kernel, key)) ||
           bounds_anything(spelling, analysis->ir[key].value);
}

static bool keeps_own_of_kind(const struct analysis *analysis, enum lb_key key)
{
    if (keeps_own(analysis, key))
        return true;
    if (!key_has_partner(key))
        return false;
    /* Where the two stand together, a required size takes nothing from the maximum. */
    if (lbi_key(key)->role == ROLE_REQUIRED && !analysis->vendor->required_replaces_maximum)
        return false;
    return keeps_own(analysis, lbi_key(key)->partner);
}

static bool is_kind_requested(const struct analysis *analysis, enum lb_key key)
{
    return analysis->request[key].verb != VERB_NONE ||
           (key_has_partner(key) && analysis->request[lbi_key(key)->partner].verb == VERB_SET);
}

static void add_fallbacks(struct analysis *analysis)
{
    const struct requests *requests = analysis->requests;
    bool is_taken[KEY_COUNT];

    /* Strips go first, since they decide what the kernel keeps. */
    FOR_EACH_KEY (key) {
        if (!says_anything(requests->fallback[key]))
            continue;
        const struct setting fallback = for_format(analysis->kernel, requests->fallback[key]);
        if (fallback.verb == VERB_STRIP && analysis->request[key].verb == VERB_NONE &&
            analysis->ir[key].verb == VERB_NONE)
            analysis->request[key] = fallback;
    }
    /* Settled beforehand, so that one rule may give both a maximum and its required form. */
    FOR_EACH_KEY (key)
        is_taken[key] = is_kind_requested(analysis, key);
    FOR_EACH_KEY (key) {
        if (!says_anything(requests->fallback[key]))
            continue;
        const struct setting fallback = for_format(analysis->kernel, requests->fallback[key]);
        if (fallback.verb == VERB_SET && !is_taken[key] && !keeps_own_of_kind(analysis, key))
            analysis->request[key] = fallback;
    }
}

static bool yields_to_own(const struct analysis *analysis, enum lb_key key)
{
    return analysis_has_flag(analysis, LB_IF_UNSET) && analysis->request[key].verb == VERB_SET &&
           keeps_own_of_kind(analysis, key);
}

static void report_impossible_strip(const struct analysis *analysis, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct spelling *spelling = kernel_spelling(kernel, key);
    const struct setting *asked = requests_firm(analysis->requests, key);

    if (!asked || asked->verb != VERB_STRIP || asked->is_of_all || spelling->default_value == 0 ||
        !bounds_anything(spelling, kernel_before(kernel, key)))
        return;
    lbi_diag_begin(
        analysis->ctx, analysis_mismatch_level(analysis), DIAG_READ_ONLY, kernel_place(kernel, key),
        "%s of '%s' stays at %s: every kernel has one, so it cannot be stripped",
        kernel_key(kernel, key), kernel_label(kernel), BOUND_TEXT(kernel_before(kernel, key)));
    lbi_diag_note(analysis->ctx, asked->place,
                  "to lift it, ask for %s %" PRIu32 " with force, before the code is optimised",
                  lb_key_name(key), spelling->default_value);
    lbi_diag_end(analysis->ctx);
}

void lbi_precedence_apply(struct analysis *analysis)
{
    const struct requests *requests = analysis->requests;

    gather_ir(analysis);
    FOR_EACH_KEY (key) {
        report_impossible_strip(analysis, key);
        if (says_anything(requests->option[key]))
            analysis->request[key] = for_format(analysis->kernel, requests->option[key]);
        if (analysis->request[key].verb == VERB_NONE && says_anything(requests->rule[key]))
            analysis->request[key] = for_format(analysis->kernel, requests->rule[key]);
    }
    add_fallbacks(analysis);
    FOR_EACH_KEY (key)
        if (says_anything(&analysis->request[key]) ? yields_to_own(analysis, key)
                                                   : says_anything(&analysis->ir[key]))
            analysis->request[key] = analysis->ir[key];
}
