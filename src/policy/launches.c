/* A launch is a fact about the program, so no force excuses a bound that breaks one. The bounds are
 * judged as they will be, whether or not this run edits them. One finding is enough for a kernel.
 */
#include "policy/launches.h"

static void refuse(struct analysis *analysis, const struct decision *decision,
                   const struct launch *launch, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const bool of_cluster = lbi_key(key)->of_cluster;
    const struct bound block =
        bound_is_set(launch->block) ? launch->block : bound_count(launch->threads);
    const bool is_new = !bound_equal(decision->after[key], kernel_before(kernel, key));

    begin_refusal(analysis, DIAG_BREAKS_LAUNCH, kernel_place(kernel, key),
                  "%s %s of '%s' %s its launch with %s %s", kernel_key(kernel, key),
                  BOUND_TEXT(decision->after[key]), kernel_label(kernel),
                  is_new ? "would break" : "breaks",
                  BOUND_TEXT(of_cluster ? launch->cluster : block),
                  of_cluster ? "blocks per cluster" : "threads");
    note_where_stated(analysis, launch->place, "launch");
    if (key == LB_REQUIRED_THREADS && analysis->vendor->wrong_size_hazard)
        lbi_diag_note(analysis->ctx, kernel_place(kernel, key), "%s",
                      analysis->vendor->wrong_size_hazard);
    end_finding(analysis, decision->asked_at[key]);
}

/* `shape` is none where only its product is known. */
static bool breaks(enum lb_key key, struct bound bound, struct bound shape, uint64_t product)
{
    if (!bound_is_set(bound) || product == 0)
        return false;
    if (lbi_key(key)->role == ROLE_MAXIMUM)
        return product > lbi_bound_product(bound);
    return bound_is_set(shape) ? !bound_equal(shape, bound) : product != lbi_bound_product(bound);
}

/* What the key limits: blocks per cluster, or threads per block. */
static uint64_t launch_size(const struct launch *launch, enum lb_key key)
{
    return lbi_key(key)->of_cluster ? lbi_bound_product(launch->cluster) : launch->threads;
}

static bool breaks_launch(enum lb_key key, struct bound bound, const struct launch *launch)
{
    if (!key_has_partner(key))
        return false;
    const struct bound shape = lbi_key(key)->of_cluster ? launch->cluster : launch->block;
    return breaks(key, bound, shape, launch_size(launch, key));
}

/* The largest, so that a bound which is raised to it does not fail again for the next. */
static const struct launch *largest_broken(const struct lb_kernel *kernel, enum lb_key key,
                                           struct bound bound)
{
    const struct launch *largest = NULL;

    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        if (!breaks_launch(key, bound, launch))
            continue;
        if (!largest || launch_size(launch, key) > launch_size(largest, key))
            largest = launch;
    }
    return largest;
}

void lbi_launches_check(struct analysis *analysis, const struct decision *decision)
{
    FOR_EACH_KEY (key) {
        const struct launch *launch = largest_broken(analysis->kernel, key, decision->after[key]);
        if (launch) {
            refuse(analysis, decision, launch, key);
            return;
        }
    }
}
