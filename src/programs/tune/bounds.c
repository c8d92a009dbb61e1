/* Reads one kernel's bounds, and the launches and budgets of its rules. */
#include "programs/tune/tuner.h"

/* The key's first number, or 0. */
static uint32_t count_of(const struct lb_kernel *kernel, enum lb_key key)
{
    uint32_t value[3];
    return lb_kernel_bound(kernel, LB_AFTER, key, value) == LB_PRESENT ? value[0] : 0;
}

static uint32_t threads_of(const struct lb_kernel *kernel, enum lb_key key)
{
    uint32_t size[3];
    uint64_t threads = 1;

    if (lb_kernel_bound(kernel, LB_AFTER, key, size) != LB_PRESENT)
        return 0;
    for (size_t i = 0; i < COUNT_OF(size); i++)
        threads = smaller(threads * size[i], MOST_BLOCK_THREADS);
    return (uint32_t)threads;
}

static void read_own_bounds(struct tuned_kernel *tuned, const struct lb_kernel *kernel)
{
    const struct back_end *back_end = tuned->module->back_end;
    const uint32_t maximum = threads_of(kernel, LB_MAX_THREADS);
    uint32_t waves[3];

    tuned->own_threads = threads_of(kernel, LB_REQUIRED_THREADS);
    tuned->is_required = tuned->own_threads > 0;
    if (!tuned->is_required && maximum != back_end->default_threads)
        tuned->own_threads = maximum;
    tuned->own_min_resident = count_of(kernel, back_end->min_resident_key);
    if (lb_kernel_bound(kernel, LB_AFTER, LB_WAVES_PER_EU, waves) == LB_PRESENT &&
        waves[1] != LB_NO_MAXIMUM)
        tuned->own_max_resident = waves[1];
    tuned->own_register_cap = count_of(kernel, LB_MAX_REGISTERS);
    tuned->has_register_cap = tuned->own_register_cap > 0;
    tuned->own_cluster_blocks = count_of(kernel, LB_MAX_CLUSTER_BLOCKS);
    tuned->author_chose_registers = tuned->own_min_resident > 0 || tuned->has_register_cap;
}

static void read_launches(struct tuned_kernel *tuned, const struct lb_kernel *kernel)
{
    struct lb_launch launch = {.size = sizeof launch};

    tuned->hottest = launch;
    lb_kernel_hottest_launch(kernel, &tuned->hottest);
    for (size_t i = 0; lb_kernel_launch(kernel, i, &launch) == LB_OK; i++) {
        tuned->ns += smaller(launch.ns, UINT64_MAX - tuned->ns);
        tuned->launch_count += smaller(launch.count, UINT64_MAX - tuned->launch_count);
        if (launch.threads == 0)
            tuned->has_unknown_launch = true;
        else
            lbi_buf_append(&tuned->stated, &launch, sizeof launch);
    }
    tuned->knows_launches = tuned->stated.length > 0 && !tuned->has_unknown_launch;
}

/* Takes the bounds as the policy made them, so that one which it clamped or set aside stays so. */
static void read_given_settings(struct tuned_kernel *tuned, const struct lb_kernel *kernel)
{
    for (enum lb_key key = 0; lb_key_name(key); key++) {
        struct lb_request request = {.size = sizeof request};
        struct lb_setting after = {.key = key};
        uint32_t before[3];

        lb_kernel_bound(kernel, LB_BEFORE, key, before);
        lb_kernel_bound(kernel, LB_AFTER, key, after.value);
        if (lb_kernel_request(kernel, key, &request) == LB_OK &&
            memcmp(before, after.value, sizeof before) != 0)
            settings_put(&tuned->given, after);
    }
}

/* A rule that yields to the kernel's own bound yields to the tuner's too. */
static bool is_settled(const struct lb_kernel *kernel, enum lb_key key)
{
    struct lb_request request = {.size = sizeof request};
    return lb_kernel_request(kernel, key, &request) == LB_OK && !request.if_unset;
}

static uint32_t budget_of(const struct lb_kernel *kernel, enum lb_budget_kind kind, uint32_t none)
{
    uint32_t limit = 0;
    return lb_kernel_budget(kernel, kind, &limit) == LB_OK ? limit : none;
}

void bounds_read(struct tuned_kernel *tuned, const struct lb_kernel *kernel)
{
    read_own_bounds(tuned, kernel);
    read_launches(tuned, kernel);
    read_given_settings(tuned, kernel);
    tuned->keeps_threads =
        is_settled(kernel, LB_MAX_THREADS) || is_settled(kernel, LB_REQUIRED_THREADS);
    tuned->keeps_min_resident = is_settled(kernel, tuned->module->back_end->min_resident_key) ||
                                (tuned->has_register_cap && is_settled(kernel, LB_MAX_REGISTERS));
    tuned->max_spills = budget_of(kernel, LB_MAX_SPILLS, UINT32_MAX);
    tuned->max_stack_bytes = budget_of(kernel, LB_MAX_STACK_BYTES, UINT32_MAX);
    tuned->min_occupancy = budget_of(kernel, LB_MIN_OCCUPANCY, 0);
}
