/* A launch is a fact about the program, so no force excuses a bound that breaks one. The bounds are
 * judged as they will be, whether or not this run edits them. One finding is enough for a kernel.
 */
#include "policy/launches.h"

#include <stdio.h>

#include "model/shape.h"

struct launch_words {
    char text[sizeof(struct bound_string) + 32];
};

/* Continues "its launch ...". */
static struct launch_words describe(const struct launch *launch, enum lb_key key)
{
    const bool of_cluster = lbi_key(key)->of_cluster;
    const struct bound shape = launch_shape(launch, key);
    struct launch_words words;

    if (launch_size(launch, key) == 0)
        (void)snprintf(words.text, sizeof words.text, "%s",
                       of_cluster ? "that states no cluster" : "of unknown size");
    else
        (void)snprintf(
            words.text, sizeof words.text, "with %s %s",
            BOUND_TEXT(bound_is_set(shape) ? shape : bound_count(launch_size(launch, key))),
            of_cluster ? "blocks per cluster" : "threads");
    return words;
}

static void note_launch(const struct analysis *analysis, const struct launch *launch,
                        enum lb_key key)
{
    note_where_stated(analysis, launch->place, "launch");
    if (key == LB_REQUIRED_THREADS && analysis->vendor->wrong_size_hazard)
        lbi_diag_note(analysis->ctx, kernel_place(analysis->kernel, key), "%s",
                      analysis->vendor->wrong_size_hazard);
}

static void refuse_broken(struct analysis *analysis, const struct decision *decision,
                          const struct launch *launch, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const bool is_new = !bound_equal(decision->after[key], kernel_before(kernel, key));

    begin_refusal(analysis, DIAG_BREAKS_LAUNCH, kernel_place(kernel, key),
                  "%s %s of '%s' %s its launch %s", kernel_key(kernel, key),
                  BOUND_TEXT(decision->after[key]), kernel_label(kernel),
                  is_new ? "would break" : "breaks", describe(launch, key).text);
    note_launch(analysis, launch, key);
    end_finding(analysis, decision->asked_at[key]);
}

/* The largest, so that a bound which is raised to it does not fail again for the next. */
static const struct launch *largest_broken(const struct lb_kernel *kernel, enum lb_key key,
                                           struct bound bound)
{
    const struct launch *largest = NULL;

    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        if (!lbi_shape_breaks_launch(key, bound, launch))
            continue;
        if (!largest || launch_size(launch, key) > launch_size(largest, key))
            largest = launch;
    }
    return largest;
}

/* A block of one thread has only one shape. */
static bool has_unknown_shape(const struct launch *launch)
{
    return !bound_is_set(launch->block) && launch->threads != 1;
}

/* Any required size may differ from that of such a launch, and HIP would not even say so. A size
 * that IR states is no news to the program. */
static void check_new_required_size(struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const enum lb_key key = LB_REQUIRED_THREADS;
    const struct bound size = decision->after[key];

    if (!bound_is_set(size) || bound_equal(size, kernel_before(kernel, key)) ||
        bound_equal(size, analysis->ir[key].value) || analysis_has_flag(analysis, LB_FORCE))
        return;
    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        if (!has_unknown_shape(launch))
            continue;
        begin_refusal(analysis, DIAG_BREAKS_LAUNCH, kernel_place(kernel, key),
                      "%s %s of '%s' may break its launch of unknown %s; state that launch's block",
                      kernel_key(kernel, key), BOUND_TEXT(size), kernel_label(kernel),
                      launch->threads > 0 ? "shape" : "size");
        lbi_diag_remedy(analysis->ctx, REMEDY_FORCE_EDIT, "");
        note_launch(analysis, launch, key);
        end_finding(analysis, decision->asked_at[key]);
        return;
    }
}

void lbi_launches_check(struct analysis *analysis, const struct decision *decision)
{
    FOR_EACH_KEY (key) {
        const struct launch *launch = largest_broken(analysis->kernel, key, decision->after[key]);
        if (launch) {
            refuse_broken(analysis, decision, launch, key);
            return;
        }
    }
    check_new_required_size(analysis, decision);
}

/* A launch that states no cluster gets the required one, and otherwise has none. */
static bool may_lie_outside(enum lb_key key, struct bound bound, const struct launch *launch)
{
    if (launch_size(launch, key) > 0)
        return lbi_shape_breaks_launch(key, bound, launch);
    return launch->threads == 0 || lbi_key(key)->role == ROLE_REQUIRED;
}

bool lbi_launches_begin_strip_refusal(struct analysis *analysis, enum lb_key key, struct bound old)
{
    const struct lb_kernel *kernel = analysis->kernel;

    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        if (!may_lie_outside(key, old, launch))
            continue;
        begin_refusal(analysis, DIAG_LOOSEN, kernel_place(kernel, key),
                      "stripping %s %s from '%s' is unsafe: its launch %s %s outside that bound",
                      kernel_key(kernel, key), BOUND_TEXT(old), kernel_label(kernel),
                      describe(launch, key).text, launch_size(launch, key) > 0 ? "is" : "may be");
        note_where_stated(analysis, launch->place, "launch");
        return true;
    }
    return false;
}
